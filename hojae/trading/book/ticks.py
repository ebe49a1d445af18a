"""A whole book as one table of single-precision features, and which of its ticks may be used."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hojae.data.books import Book, DisorderError
from hojae.data.depth import FOLLOWS_GAP, TRADED, level_columns
from hojae.data.errors import InputError
from hojae.trading.bars import microseconds
from hojae.trading.book.features import Features, Layout
from hojae.trading.book.settings import BookSettings

_MOST_LEVELS = 10
_FEWEST = 50  # ticks in each split
ROWS_AT_ONCE = 2**15


class Splits(NamedTuple):
    """Places of ticks. No tick is read for two splits, in a window or in a label."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Ticks:
    layout: Layout
    rows: np.ndarray
    times: np.ndarray  # microseconds
    mids: np.ndarray
    spreads: np.ndarray  # as a share of the mid
    starts: np.ndarray  # the first tick of each unbroken stretch
    has_trades: bool

    @classmethod
    def read(cls, book: Book, settings: BookSettings, news: tuple[str, ...], levels: int | None = None) -> Self:
        with suppress(DisorderError):  # block by block, which takes least memory, unless the book must be sorted
            return cls._of(book.blocks(), settings, news, levels)
        return cls._of([book.whole()], settings, news, levels)

    @classmethod
    def _of(
        cls, blocks: Iterable[pd.DataFrame], settings: BookSettings, news: tuple[str, ...], levels: int | None
    ) -> Self:
        # A bytearray grows in place, where joining blocks at the end would need the memory twice.
        kept = rows, times, mids, spreads, fresh = [bytearray() for _ in range(5)]
        last, features, has_trades = None, None, False
        for block in blocks:
            found = min(block.columns.str.startswith("ask_price").sum(), _MOST_LEVELS)
            if found < (levels := levels or int(found)):
                raise InputError(f"the book has {found} levels, and {levels} are needed; give a deeper one")
            layout = Layout(settings, levels, news)
            features = features or Features(layout)
            books, moments = np.array(block[level_columns(levels)], order="C"), microseconds(block.time)
            traded = np.array(block[TRADED], float, order="C") if TRADED[0] in block else np.zeros((len(block), 2))
            has_trades |= bool(traded.any())
            broken = block[FOLLOWS_GAP].to_numpy() | (np.diff(moments, prepend=last or 0) > settings.max_pause * 1e6)
            broken[0] |= last is None
            made, mid = np.full((len(block), len(layout.names)), np.nan, np.float32), (books[:, 0] + books[:, 2]) / 2
            features.fill(made, books, traded, broken)
            spread = ((books[:, 0] - books[:, 2]) / mid).astype(np.float32)
            for store, values in zip(kept, (made, moments, mid, spread, broken), strict=True):
                store += values.data
            last = moments[-1]
        return cls(
            layout,
            np.frombuffer(rows, np.float32).reshape(-1, len(layout.names)),
            np.frombuffer(times, np.int64),
            np.frombuffer(mids),
            np.frombuffer(spreads, np.float32),
            np.flatnonzero(np.frombuffer(fresh, bool)),
            has_trades,
        )

    def join(self, news: pd.DataFrame) -> None:
        """Give each tick the last row of `news` that was known by then."""
        news = news.sort_values("known_at", kind="stable")
        known, values = microseconds(news.known_at), news[list(self.layout.news)].to_numpy(np.float32)
        values = np.vstack([np.full(len(self.layout.news), np.nan, np.float32), values])  # before the first row
        columns = slice(self.layout.book, self.layout.book + values.shape[1])
        for first in range(0, len(self.times), ROWS_AT_ONCE):
            places = known.searchsorted(self.times[first : first + ROWS_AT_ONCE], "right")
            self.rows[first : first + ROWS_AT_ONCE, columns] = values[places]

    def windows(self, length: int) -> np.ndarray:
        """A view, whose entry n is the window that starts at tick n."""
        read = self.rows[:, : self.layout.read]
        return np.lib.stride_tricks.sliding_window_view(read, length, axis=0).transpose(0, 2, 1)

    def places(self, before: int, after: int, start: int = 0, stop: int | None = None) -> np.ndarray:
        """The ticks with so many others on each side, all unbroken and within the bounds."""
        edges = np.append(self.starts, len(self.times)).clip(start, stop)
        spans = zip(edges[:-1] + before, edges[1:] - after, strict=True)
        return np.concatenate([np.arange(first, last, dtype=np.int32) for first, last in spans])

    def splits(self) -> Splits:
        settings, count = self.layout.settings, len(self.times)
        borders = [round(count * share) for share in (0, 1 - settings.test - settings.validation, 1 - settings.test, 1)]
        before = max((settings.window, *self.layout.known)) - 1
        splits = Splits(*(self.places(before, settings.reach, *borders[part : part + 2]) for part in range(3)))
        if min(map(len, splits)) < _FEWEST:
            needed = (before + settings.reach + _FEWEST) / min(np.diff(borders).min() / count or 1, settings.validation)
            broken = f" in {len(self.starts):,} stretches" * (len(self.starts) > 1)
            raise InputError(
                f"the book has {count:,} ticks{broken}, and about {needed:,.0f} unbroken ones are needed; "
                f"give more, or lower --window and --horizons{', or raise --max-pause' * bool(broken)}"
            )
        return splits

    def moments(self, places: np.ndarray) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.times[places].view("datetime64[us]"), tz="UTC")


def spaced(places: np.ndarray, most: int) -> np.ndarray:
    return places[:: -(-len(places) // most)]


def batches_of(places: np.ndarray, size: int) -> list[np.ndarray]:
    return [places[first : first + size] for first in range(0, len(places), size)]
