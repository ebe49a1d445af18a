"""Where the table is in what was saved: under titles, above totals and notes, and perhaps with no plain header."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hojae.data.errors import InputError
from hojae.data.headers import OHLCV, columns_named, has_columns, is_unnamed
from hojae.data.limits import MOST_COLUMNS
from hojae.data.strings import strings_of, to_numpy
from hojae.data.table import Table, as_text, looks_like_time

NOTES_WITHIN = 50  # rows above the header, or below the data

# Candles as ccxt, Bybit, OKX and Binance list them. Kraken's have eight fields, with another in the volume's place.
_CANDLE_WIDTHS = (6, 7, 9, 12)
_NUMBER = re.compile(r"\s*[\d.,]+([eE][+-]?\d+)?\s*")
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|average|mean|count|합 ?계|총 ?계|소 ?계|총합|평 ?균|계):?")
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#+")  # of a spreadsheet's
_REMARK = re.compile(
    r"(?i)[#*※©ⓒ]|copyright\b|(downloaded|exported|generated) (from|on|at|by)\b|총 ?[\d,]+ ?건"
    r"|[(\[]?(source|notes?|total|highest|출처|자료|단위|주|참고|최고) ?[:)]"
)


class Header(NamedTuple):
    names: list[Any]  # pairs, if it has two rows
    above: int  # how many rows come before the first of data
    merit: tuple[int, ...]  # has every needed column; columns recognised; cells filled

    @property
    def fits(self) -> bool:
        return bool(self.merit[0])

    @property
    def is_sure(self) -> bool:
        """A title such as "Headline" may fit as well, but does not name two columns."""
        return self.fits and self.merit[1] > 1


def find_header(rows: Iterable[Sequence[str]], needed: Sequence[str]) -> Header:
    """The likeliest header among the first rows. If none fits, the nearest, so that an error can say what it lacks."""
    best, seen = Header([], 0, (0, 0, 0)), []
    for row in islice(rows, NOTES_WITHIN):
        seen.append(list(row[: MOST_COLUMNS + 1]))
        if not best.fits and (header := _unusual_header(seen, needed)):
            return header
        names = name_candles(seen[-1], needed)
        known, filled = sum(bool(columns_named(name)) for name in names), sum(bool(name.strip()) for name in names)
        merit = (has_columns(names, needed), known, filled if known else min(filled, 2))
        if merit > best.merit:
            best = Header(names, len(seen), merit)
        if best.is_sure:
            break
    return best


def _unusual_header(rows: list[list[str]], needed: Sequence[str]) -> Header | None:
    """A header that only the last of these rows gives away."""
    *above, row = rows
    sure = (1, len(row), len(row))
    if not row:
        return None
    if not looks_like_time(row[0]):
        # yfinance writes a row of fields, a row of tickers, and then the index's name by itself.
        levels, names_index = above[-2:], "time" in columns_named(row[0]) and not any(row[1:])
        if names_index and len(levels) == 2 and any(has_columns(level, OHLCV) for level in levels):
            return Header([(row[0], ""), *list(zip(*levels, strict=False))[1:]], len(rows), sure)
        return None
    if above and above[-1] and is_unnamed(above[-1][0]) and has_columns(names := ["time", *above[-1][1:]], needed):
        return Header(names, len(above), sure)
    # Under a full row that is not understood, the order of the columns is anybody's guess.
    if all(sum(map(bool, earlier)) < 6 for earlier in above) and (names := candle_names(row, needed)):
        return Header(names, len(above), sure)
    return None


def candle_names(row: Sequence[object], needed: Sequence[str]) -> list[str]:
    """Names for a row of an exchange's candles, which come without any; or none if the row is no such thing."""
    if "open" not in needed or len(row) not in _CANDLE_WIDTHS or not looks_like_time(row[0]):
        return []
    if len(row) > 6 and not _NUMBER.fullmatch(str(row[0])):  # a date's second column may be its clock
        return []
    return ["time", *OHLCV, *[""] * (len(row) - 6)] if all(_NUMBER.fullmatch(str(c)[:80]) for c in row[1:6]) else []


def name_candles(header: list[Any], needed: Sequence[str]) -> list[Any]:
    """Names for the columns 0, 1, 2 and so on of `DataFrame(exchange.fetch_ohlcv(...))`. Others stay as they are."""
    index = header[:1] if header and is_unnamed(header[0]) else []
    width = len(header) - len(index)
    if "open" in needed and width in _CANDLE_WIDTHS and [*map(str, header[len(index) :])] == [*map(str, range(width))]:
        return [*index, "time", *OHLCV, *[""] * (width - 6)]
    return header


def check_width(name: object, width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has over {MOST_COLUMNS:,} columns; check its line ends, or keep the ones needed")


def numbered(frame: pd.DataFrame, first_row: int = 1) -> pd.DataFrame:
    """The frame with row numbers for an index. An index that holds data becomes columns."""
    index = frame.index
    holds_times = (
        index.nlevels == 1 and len(index) and not isinstance(index, pd.RangeIndex) and looks_like_time(index[0])
    )
    if holds_times or any(index.names):
        frame = frame.rename_axis([name or "time" if holds_times else name for name in index.names])
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))


def is_note(row: Sequence[str], header: Sequence[object], needed: Sequence[str]) -> bool:
    """Whether a row is a total, a remark or a row of units. A row of data with a mistake in it is none of these."""
    filled = [(name, cell.strip()) for name, cell in zip(header, row, strict=False) if cell.strip()]
    asked = {*"|".join(needed).split("|")}
    if not filled or asked <= {"", "title", "body"}:  # where any text will do, no row can be told from data
        return False
    columns, first = columns_named(filled[0][0]), filled[0][1]
    if _ERROR.fullmatch(first) or any("time" in columns_named(name) and _has_digit(cell) for name, cell in filled[1:]):
        return False
    if _TOTAL.fullmatch(first) or _REMARK.match(first):
        return len(filled) == 1 or columns.isdisjoint(("title", "body", "symbol"))
    if len(filled) == 1 and "time" in columns:
        return not first[0].isdigit()
    return asked.isdisjoint(("title", "body")) and not any(_has_digit(cell) for _, cell in filled)


def _has_digit(cell: str) -> bool:
    return bool(re.search(r"\d", cell))


def data_of(table: Table, needed: Sequence[str]) -> Table:
    """The table without blank rows, repeats of its header, and notes at either end; and with one row of names."""
    check_width(table.name, table.cells.shape[1])
    if isinstance(table.cells.columns, pd.MultiIndex):
        table = replace(table, cells=_one_symbol_a_row(table.cells))
    cells = table.cells
    if not cells.size:
        return replace(table, cells=cells.iloc[:0])
    unwanted = _blank_or_header(table)
    lead = table.columns[0]
    if lead.dtype.kind == "O":
        places = np.flatnonzero(~unwanted)
        for end in (places[:NOTES_WITHIN], places[::-1][:NOTES_WITHIN]):
            for place in end.tolist():
                if str(lead.array[place])[:1].isdigit():
                    break
                row = ["" if pd.isna(cell := column.array[place]) is True else str(cell) for column in table.columns]
                if not is_note(row, [column.name for column in table.columns], needed):
                    break
                unwanted[place] = True
    return replace(table, cells=cells[~unwanted]) if unwanted.any() else table


def _blank_or_header(table: Table) -> np.ndarray:
    """Files joined end to end repeat the header."""
    lead, *others = table.columns
    if lead.dtype.kind != "O":
        suspects = np.asarray(pd.isna(lead.array))
    else:
        strings = strings_of(lead)
        lengths = to_numpy(pc.binary_length(strings))
        suspects = lengths == 0
        if (lengths == len(str(lead.name).encode(errors="replace"))).any():
            suspects |= to_numpy(pc.equal(strings, str(lead.name))) & bool(others)
        if lengths.min() < 10:
            suspects |= to_numpy(pc.utf8_is_space(strings))
    if not suspects.any():
        return np.zeros(len(lead), bool)
    places, unwanted = np.flatnonzero(suspects), np.zeros(len(lead), bool)
    for column in others:
        text = as_text(column.iloc[places])
        places = places[text.isin(["", str(column.name).strip()]).to_numpy()]
    unwanted[places] = True
    return unwanted


def _one_symbol_a_row(cells: pd.DataFrame) -> pd.DataFrame:
    """yfinance gives each ticker columns of its own, under two rows of names in either order."""
    levels = [cells.columns.get_level_values(level).astype(str) for level in range(cells.columns.nlevels)]
    if len(levels) != 2 or not any(has_columns(level[1:], OHLCV[:4]) for level in levels):
        return cells.set_axis([" ".join(names).strip() for names in zip(*levels, strict=True)], axis=1)
    # Excel merges the cells of the upper row.
    upper = pd.Series(levels[0][1:]).replace("", None).ffill().to_numpy()
    fields, symbols = (upper, levels[1][1:]) if has_columns(upper, OHLCV[:4]) else (levels[1][1:], upper)
    parts = []
    for symbol in dict.fromkeys(symbols):
        own = np.flatnonzero(symbols == symbol)
        parts.append(cells.iloc[:, [0, *own + 1]].set_axis([levels[0][0], *fields[own]], axis=1).assign(symbol=symbol))
    return pd.concat(parts)
