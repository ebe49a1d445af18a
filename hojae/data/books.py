"""Order books and their trades: our columns, Tardis snapshots or a Binance stream in, fixed columns out."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from lzma import LZMAError
from pathlib import Path

import numpy as np
import pandas as pd

from hojae.data.book_tables import one_market, read_levels, read_trades
from hojae.data.depth import FOLLOWS_GAP, TRADED, Depth, is_stream, level_columns, replay
from hojae.data.errors import InputError
from hojae.data.files import read_bytes, read_text, text_blocks
from hojae.data.formats import Source, open_blocks
from hojae.data.storage import as_path

PARTS = "book-*.parquet"  # in the folder of a recording

_STREAM_LEVELS = 10
_BYTES_AT_ONCE, _CHARACTERS_AT_ONCE = 2**24, 2**20  # of a table, and of a stream
_FAULTS = {
    "crossed": "crossed books (a bid at or above the ask) were left out",
    "empty": "empty books (no bid, or no ask) were left out",
    "gaps": "gaps were found in the sequence of updates",
    "unused_updates": "updates were left out, since no snapshot leads to them",
}
_WHAT_A_STREAM_NEEDS = "A stream needs Binance's depth updates and a snapshot, or its top levels with times of receipt."


def read_book(path: Source, tz: str | None = None, *, trades: Source | bool = False) -> pd.DataFrame:
    """A book as time, then ask_price_1, ask_size_1, bid_price_1, bid_size_1 and so on by level, oldest first.

    Crossed and empty books are left out. A warning names them and any gaps, and `attrs["faults"]` counts them.
    `trades` adds `bought` and `sold`, the takers' volume since the row before: from that file, or if True the book's.
    """
    book = Book(path, tz, None if isinstance(trades, bool) else trades)
    rows = book.whole()
    if trades is True and not rows.filter(TRADED).any(axis=None):
        raise InputError(f"{book.name} holds no trades; name their file, as in trades='trades.csv'")
    for note in book.notes():
        warnings.warn(f"{book.name}: {note}", stacklevel=2)
    rows = rows.drop(columns=[FOLLOWS_GAP, *TRADED * (trades is False)], errors="ignore")
    rows = rows.copy()  # until here the columns are the source's own, and read-only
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
        self._trades_used = 0

    @property
    def faults(self) -> dict[str, int]:
        return {fault: self._counts[fault] for fault in _FAULTS}

    def notes(self) -> list[str]:
        return [f"{self._counts[fault]:,} {_FAULTS[fault]}{where}." for fault, where in self._first.items()]

    def whole(self) -> pd.DataFrame:
        rows = pd.concat(self._sound(None), ignore_index=True)
        if not rows.time.is_monotonic_increasing:
            step = -1 if rows.time.is_monotonic_decreasing else 1  # so that ticks of one moment keep their order
            rows = rows[::step].sort_values("time", kind="stable", ignore_index=True)
        rows = self._with_trades(rows, rows.time.iloc[0])
        self._check_trades_met()
        return rows

    def blocks(self) -> Iterator[pd.DataFrame]:
        """As `whole`, in parts. Both have `follows_gap`, and the traded volumes if they are known."""
        last = None
        for rows in self._sound(_BYTES_AT_ONCE):
            if not rows.time.is_monotonic_increasing or (last is not None and rows.time.iloc[0] < last):
                raise DisorderError(f"{self.name} is not in the order of time; sort it")
            yield self._with_trades(rows, rows.time.iloc[0] if last is None else last)
            last = rows.time.iloc[-1]
        self._check_trades_met()

    def _sound(self, block: int | None) -> Iterator[pd.DataFrame]:
        """The rows that are neither crossed nor empty. The gaps and trades of the others pass to the next."""
        self._counts, self._first, self._trades_used = Counter(), {}, 0
        has_rows, owed = False, Counter[str]()
        for rows in self._all(block):
            ask, ask_size, bid, bid_size = (rows[name].to_numpy() for name in level_columns(1))
            empty = ~((ask > 0) & (ask_size > 0) & (bid > 0) & (bid_size > 0))
            crossed = ~empty & (bid >= ask)
            for fault, found in (("empty", empty), ("crossed", crossed)):
                if found.any():
                    self._count(fault, int(found.sum()), f", the first at {rows.time.iloc[found.argmax()]}")

            sound = ~(empty | crossed)
            kept, heirs = rows if sound.all() else rows[sound], sound.cumsum() - sound
            for name in rows.columns.intersection([*TRADED, FOLLOWS_GAP]):
                totals = np.bincount(heirs, rows[name], len(kept) + 1)
                totals[0] += owed[name]
                kept[name], owed[name] = totals[:-1].astype(bool if name == FOLLOWS_GAP else float), totals[-1]
            if len(kept):
                has_rows = True
                yield kept
        if not has_rows:
            raise InputError(f"{self.name} holds no usable book. {' '.join(self.notes()) or _WHAT_A_STREAM_NEEDS}")

    def _all(self, block: int | None) -> Iterator[pd.DataFrame]:
        sources = [self._source]
        if not isinstance(self._source, pd.DataFrame):
            path = as_path(self._source)
            if path.is_dir() and not any(path.glob(PARTS)):
                raise InputError(f"{path} holds no recording from `hojae download book`; name one, or a file")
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
            symbols = one_market(table, symbols)
            rows = read_levels(table, self._tz, is_first=not number)
            later = rows.iloc[0 if number else 1 :]  # a recording's first row follows nothing
            if len(broken := later.time[later[FOLLOWS_GAP]]):
                self._count("gaps", len(broken), f", the first at {broken.iloc[0]}")
            yield rows

    def _rebuilt(self, path: Path) -> Iterator[pd.DataFrame]:
        depth = Depth(_STREAM_LEVELS)
        lines = (line for text in text_blocks(path, _CHARACTERS_AT_ONCE) for line in text.splitlines(keepends=True))
        is_one_reply = re.match(rb"\s*\{\s*\n", read_bytes(path, 64))  # laid out over many lines
        yield from replay(self.name, [read_text(path) + "\n"] if is_one_reply else lines, depth)
        if depth.gaps:
            self._count("gaps", len(depth.gaps), f", the first at {pd.Timestamp(depth.gaps[0], unit='us', tz='UTC')}")
        if depth.unused:
            self._count("unused_updates", depth.unused, "; record a REST snapshot at the start and after each gap")

    def _check_trades_met(self) -> None:
        if self._trades is not None and not self._trades_used:
            first, last = self._trades.time.iloc[[0, -1]]
            raise InputError(
                f"the trades run from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, and none falls within "
                f"{self.name}; check the files and their zones"
            )

    def _count(self, fault: str, count: int, where: str) -> None:
        self._counts[fault] += count
        self._first.setdefault(fault, where)

    def _with_trades(self, rows: pd.DataFrame, after: pd.Timestamp) -> pd.DataFrame:
        if (trades := self._trades) is None:
            return rows
        between = trades.iloc[slice(*trades.time.searchsorted([after, rows.time.iloc[-1]], side="right"))]
        self._trades_used += len(between)
        places = rows.time.searchsorted(between.time)
        return rows.assign(**{name: np.bincount(places, between[name], len(rows)).astype(float) for name in TRADED})
