"""Order books and their trades: our columns, Tardis snapshots or a Binance stream in, fixed columns out."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from lzma import LZMAError
from pathlib import Path

import numpy as np
import pandas as pd

from hojae.data.depth import FOLLOWS_GAP, LEVEL_FIELDS, TRADED, Depth, is_stream, level_columns, replay
from hojae.data.errors import InputError
from hojae.data.files import open_bytes, read_bytes
from hojae.data.formats import Source, open_blocks, open_table
from hojae.data.numbers import read_numbers
from hojae.data.storage import as_path
from hojae.data.table import Table, as_text, header_key
from hojae.data.times import read_times, time_cells

PARTS = "book-*.parquet"  # in the folder of a recording

_STREAM_LEVELS = 10
_BYTES_AT_ONCE, _ROWS_AT_ONCE = 2**24, 50_000
_SIZES = ("size", "amount", "qty", "quantity", "volume", "vol", "sz")
_FIELD = "|".join(("price", "px", *_SIZES))
_LEVEL = re.compile(rf"(ask|bid)s?({_FIELD})?(\d+)({_FIELD})?")  # ask_price_1, asks[0].price, bid1_size, bid1
_BUYS = {"buy": True, "b": True, "bid": True, "매수": True, "sell": False, "s": False, "ask": False, "매도": False}
_BUYS_IF_MAKER = {"false": True, "0": True, "true": False, "1": False}
_FAULTS = {
    "crossed": "crossed books (a bid at or above the ask) were left out",
    "empty": "empty books (no bid, or no ask) were left out",
    "gaps": "gaps were found in the sequence of updates",
    "unused_updates": "updates were left out, since no snapshot leads to them",
}


def read_book(path: Source, tz: str | None = None, *, trades: Source | bool = False) -> pd.DataFrame:
    """A book as time, then ask_price_1, ask_size_1, bid_price_1, bid_size_1 and so on by level, oldest first.

    Crossed and empty books are left out. A warning names them and any gaps, and `attrs["faults"]` counts them.
    `trades` adds `bought` and `sold`, the takers' volume since the row before: from that file, or if True the book's.
    """
    book = Book(path, tz, None if isinstance(trades, bool) else trades)
    rows = book.whole()
    if trades is True and TRADED[0] not in rows:
        raise InputError(f"{book.name} holds no trades; name their file, as in trades='trades.csv'")
    for note in book.notes():
        warnings.warn(f"{book.name}: {note}", stacklevel=2)
    rows = rows.drop(columns=[FOLLOWS_GAP, *TRADED * (trades is False)], errors="ignore")
    rows.attrs["faults"] = book.faults
    return rows


class DisorderError(InputError):
    """The rows are not oldest first, so they cannot be taken block by block."""


class Book:
    """A book to be read, perhaps in blocks: ten million ticks are 3 GB as one table."""

    def __init__(self, source: Source, tz: str | None = None, trades: Source | None = None) -> None:
        self.name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
        self._source, self._tz = source, tz
        self._trades = None if trades is None else read_trades(trades, tz)
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    @property
    def faults(self) -> dict[str, int]:
        return {fault: self._counts[fault] for fault in _FAULTS}

    def notes(self) -> list[str]:
        return [f"{self._counts[fault]:,} {_FAULTS[fault]}{where}." for fault, where in self._first.items()]

    def whole(self) -> pd.DataFrame:
        rows = pd.concat(self._sound(None)).sort_values("time", kind="stable", ignore_index=True)
        return self._with_trades(rows, rows.time.iloc[0])

    def blocks(self) -> Iterator[pd.DataFrame]:
        """As `whole`, in parts. Both have `follows_gap`, and the traded volumes if they are known."""
        last = None
        for rows in self._sound(_BYTES_AT_ONCE):
            if not rows.time.is_monotonic_increasing or (last is not None and rows.time.iloc[0] < last):
                raise DisorderError(f"{self.name} is not in the order of time; sort it")
            yield self._with_trades(rows, rows.time.iloc[0] if last is None else last)
            last = rows.time.iloc[-1]

    def _sound(self, block: int | None) -> Iterator[pd.DataFrame]:
        self._counts, self._first = Counter(), {}
        kept, gaps = 0, 0
        for rows in self._all(block):
            empty = ~(rows[level_columns(1)] > 0).all(axis=1)
            crossed = ~empty & (rows.bid_price_1 >= rows.ask_price_1)
            for fault, found in (("empty", empty), ("crossed", crossed)):
                if found.any():
                    self._count(fault, int(found.sum()), f", the first at {rows.time[found].iloc[0]}")
            # A gap before a row that is left out passes to the next row.
            so_far = rows[FOLLOWS_GAP].to_numpy().cumsum() + gaps
            sound = ~(empty | crossed).to_numpy()
            gaps = so_far[-1] - so_far[sound].max(initial=0)
            if sound.any():
                kept += sound.sum()
                yield rows[sound].assign(**{FOLLOWS_GAP: np.diff(so_far[sound], prepend=0) > 0})
        if not kept:
            swapped = "; check that bids and asks are not swapped" * bool(self._counts["crossed"])
            raise InputError(f"{self.name} holds no usable book{swapped}. {' '.join(self.notes())}")

    def _all(self, block: int | None) -> Iterator[pd.DataFrame]:
        sources = [self._source]
        if not isinstance(self._source, pd.DataFrame):
            path = as_path(self._source)
            try:
                if path.is_file() and is_stream(read_bytes(path, 4096).decode("utf-8-sig", "replace")):
                    yield from self._rebuilt(path)
                    return
            except (OSError, EOFError, LZMAError) as error:
                raise InputError(f"{path} cannot be read ({error}); save it again") from None
            sources = sorted(path.glob(PARTS)) or sources  # type: ignore[assignment]
        symbols: set[str] = set()
        tables = (table for source in sources for table in open_blocks(source, ["time"], block))
        for number, table in enumerate(tables):
            if (named := table.find("symbol")) is not None:
                symbols |= {symbol.upper() for symbol in as_text(named).unique() if symbol}
            if len(symbols) > 1:
                raise InputError(f"{table.name} holds {', '.join(sorted(symbols)[:5])}; keep one market")
            rows = _levels(table, self._tz)
            later = rows.iloc[0 if number else 1 :]  # a recording's first row follows nothing
            if len(broken := later.time[later[FOLLOWS_GAP]]):
                self._count("gaps", len(broken), f", the first at {broken.iloc[0]}")
            yield rows

    def _rebuilt(self, path: Path) -> Iterator[pd.DataFrame]:
        depth = Depth(_STREAM_LEVELS)
        with io.TextIOWrapper(open_bytes(path), "utf-8-sig", "replace") as lines:
            yield from (depth.rows() for _ in replay(self.name, lines, depth) if len(depth) >= _ROWS_AT_ONCE)
        if depth.gaps:
            self._count("gaps", len(depth.gaps), f", the first at {pd.Timestamp(depth.gaps[0], unit='us', tz='UTC')}")
        if depth.unused:
            self._count("unused_updates", depth.unused, "; record a REST snapshot at the start and after each gap")
        if len(depth):
            yield depth.rows()

    def _count(self, fault: str, count: int, where: str) -> None:
        self._counts[fault] += count
        self._first.setdefault(fault, where)

    def _with_trades(self, rows: pd.DataFrame, after: pd.Timestamp) -> pd.DataFrame:
        if (trades := self._trades) is None:
            return rows
        between = trades.iloc[slice(*trades.time.searchsorted([after, rows.time.iloc[-1]], side="right"))]
        places = rows.time.searchsorted(between.time)
        return rows.assign(**{name: np.bincount(places, between[name], len(rows)).astype(float) for name in TRADED})


def read_trades(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Trades as time, and the size under `bought` or `sold`, by what the taker did."""
    table = open_table(path, ["time"])
    named = _by_key(table)
    size = next((named[key] for key in _SIZES if key in named), None)
    side, meanings = (named["side"], _BUYS) if "side" in named else (named.get("isbuyermaker"), _BUYS_IF_MAKER)
    if size is None or side is None:
        raise InputError(f"{table.name}: trades need the columns time, size and side (the taker's); name them so")
    buys = as_text(side).str.casefold().map(meanings)
    table.refuse(side, buys.isna(), "is no side; write buy or sell")
    sizes, bought = read_numbers(table, {"size": size})["size"], buys.astype(bool)
    table.refuse(size, sizes < 0, "is negative; give the direction under side")
    trades = pd.DataFrame({"time": _times(table, tz), "bought": sizes * bought, "sold": sizes * ~bought})
    return trades.sort_values("time", kind="stable", ignore_index=True)


def _by_key(table: Table) -> dict[str, pd.Series]:
    return {header_key(header): cells for header, cells in table.cells.items()}


def _times(table: Table, tz: str | None) -> pd.Series:
    """Tardis also says when a row was received, and only then could it be acted on."""
    cells = _by_key(table).get("localtimestamp", time_cells(table))
    cells = table.get("time") if cells is None else cells
    times = read_times(table, cells, tz).start
    table.refuse(cells, times.isna(), "is empty; fill it in or remove the row")
    return times


def _levels(table: Table, tz: str | None) -> pd.DataFrame:
    named, found = _by_key(table), {}
    for key, cells in named.items():
        if level := _LEVEL.fullmatch(key):
            found[f"{level[1]}_{'size' if (level[2] or level[4]) in _SIZES else 'price'}", int(level[3])] = cells
    first = min((number for _, number in found), default=1)
    cells_of = {f"{field}_{number - first + 1}": cells for (field, number), cells in found.items()}
    names = level_columns(max(1, -(-len(cells_of) // len(LEVEL_FIELDS))))
    if missing := [name for name in names if name not in cells_of]:
        raise InputError(
            f"{table.name}: no {missing[0]} column among [{', '.join(map(str, table.cells.columns[:8]))[:200]}]; "
            "name each level's columns as ask_price_1, ask_size_1, bid_price_1 and bid_size_1"
        )
    wanted = {name: cells_of[name] for name in names} | {name: named[name] for name in TRADED if {*TRADED} <= {*named}}
    rows = read_numbers(table, {name: _zero_if_blank(cells) for name, cells in wanted.items()})
    for name, cells in wanted.items():
        table.refuse(cells, rows[name].to_numpy() < 0, "is negative; mend the cell or remove the row")

    pairs = rows[names].to_numpy().reshape(len(rows), -1, 2)
    values = np.where(pairs[..., :1] > 0, pairs, np.nan).reshape(len(rows), -1)  # a thin book lacks its deep levels
    for place in range(len(LEVEL_FIELDS), len(names), 2):
        outwards = (values[:, place] - values[:, place - len(LEVEL_FIELDS)]) * (1 if "ask" in names[place] else -1)
        table.refuse(wanted[names[place]], outwards < 0, "is better than the level before it; put the best first")
    book = pd.DataFrame(values, rows.index, names).join(rows.drop(columns=names))
    book.insert(0, "time", _times(table, tz))
    flags = named.get(header_key(FOLLOWS_GAP))
    book[FOLLOWS_GAP] = False if flags is None else as_text(flags).str.casefold().isin(["true", "1"])
    return book


def _zero_if_blank(cells: pd.Series) -> pd.Series:
    return cells.fillna(0) if cells.dtype.kind in "fiu" else as_text(cells).replace(["", "nan", "NaN", "null"], "0")
