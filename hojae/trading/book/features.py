"""A row of features for each tick. One kernel makes them, for a day's file or for the tick that has just come."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from hojae.data.depth import level_columns
from hojae.trading.book.settings import BookSettings

BP = 1e4
_STATE = ("spread", "micro_price", "imbalance_1", "imbalance_3", "imbalance", "calm")
_FLOWS = ("voi", "ofi_deep", "ofi", "tfi", "move")
_HALF_LIVES = (5, 40)  # ticks, for the sums of the last three flows
_SUMS = tuple(f"{flow}_{life}" for flow in _FLOWS[2:] for life in _HALF_LIVES)
_DECAYS = 0.5 ** (1 / np.array(_HALF_LIVES))
_DERIVED = (*_STATE, *_FLOWS, *_SUMS)
_DERIVED_COUNT, _FIRST_SUM = len(_DERIVED), len(_STATE) + len(_FLOWS)


@dataclass(frozen=True)
class Layout:
    """The columns: the book, the news, what is derived, and the known half of each label. Networks read a prefix."""

    settings: BookSettings
    levels: int
    news: tuple[str, ...] = ()

    @cached_property
    def book(self) -> int:
        return 4 * self.levels + (self.settings.inputs == "raw")

    @cached_property
    def known(self) -> tuple[int, ...]:
        return self.settings.horizons * self.settings.classifies

    @cached_property
    def names(self) -> list[str]:
        book = [*level_columns(self.levels), "mid"][: self.book]
        return [*book, *self.news, *_DERIVED, *(f"known_{horizon}" for horizon in self.known)]

    @cached_property
    def read(self) -> int:
        if self.settings.inputs != "all":
            return self.book + len(self.news)
        return len(self.names) - len(self.known) * (not self.settings.known_half)

    @cached_property
    def unsquashed(self) -> int:
        """The raw values get plain z-scores, as published."""
        return self.book * (self.settings.inputs == "raw")


class Features:
    """Remembers what the next tick's row needs of the earlier ones."""

    def __init__(self, layout: Layout) -> None:
        self._fixed = layout.settings.inputs == "raw", np.array(layout.known, np.int64)
        self._memory = np.zeros((2, 4 * layout.levels)), np.zeros(max((1, *layout.known))), np.zeros(_DERIVED_COUNT)

    def fill(self, rows: np.ndarray, books: np.ndarray, traded: np.ndarray, fresh: np.ndarray) -> None:
        """Write all but the news into `rows`. A `fresh` tick, such as the first, has no past."""
        _fill(rows, books, traded, fresh, *self._fixed, *self._memory)


@njit(cache=True)
def _fill(
    rows: np.ndarray,
    books: np.ndarray,
    traded: np.ndarray,
    fresh: np.ndarray,
    raw: bool,
    horizons: np.ndarray,
    last_two: np.ndarray,
    mids: np.ndarray,
    derived: np.ndarray,
) -> None:
    book, before = last_two[0], last_two[1]
    size, first_known = len(book), rows.shape[1] - len(horizons)
    for tick in range(len(rows)):
        row = rows[tick]
        for place in range(0, size, 2):  # a missing level has no size, at the price of the one before
            is_there = books[tick, place] > 0
            price, amount = books[tick, place], books[tick, place + 1]
            before[place], before[place + 1] = book[place], book[place + 1]
            book[place] = price if is_there else book[place - 4]
            book[place + 1] = amount if is_there and amount > 0 else 0.0
        mid = (book[0] + book[2]) / 2
        if fresh[tick]:
            for place in range(size):
                before[place] = book[place]
            mids[:], derived[:] = mid, 0.0

        for place in range(0, size, 2):  # a cube root tames sizes, whatever their unit
            row[place] = book[place] if raw else (book[place] / mid - 1) * BP
            row[place + 1] = book[place + 1] if raw else np.cbrt(book[place + 1])
        if raw:
            row[size] = mid

        _derive(derived, book, before, 0.0 if fresh[tick] else traded[tick, 0] - traded[tick, 1])
        for place in range(_DERIVED_COUNT):
            row[first_known - _DERIVED_COUNT + place] = derived[place]

        # Sums of differences, so that a mid which has not moved gives exactly 0.
        newer, risen, done = mid, 0.0, 0
        for back in range(len(mids)):
            mids[back], newer = newer, mids[back]
            risen += mid - mids[back]
            if done < len(horizons) and back + 1 == horizons[done]:
                row[first_known + done] = risen / (horizons[done] * mid - risen) * BP
                done += 1


@njit(cache=True)
def _derive(derived: np.ndarray, book: np.ndarray, before: np.ndarray, taken: float) -> None:
    asks, bids, all_flow = 0.0, 0.0, 0.0
    for level in range(len(book) // 4):
        ask, ask_size, bid, bid_size = book[4 * level], book[4 * level + 1], book[4 * level + 2], book[4 * level + 3]
        ask_flow = _flow(before[4 * level] - ask, ask_size, before[4 * level + 1])
        bid_flow = _flow(bid - before[4 * level + 2], bid_size, before[4 * level + 3])
        asks, bids, all_flow = asks + ask_size, bids + bid_size, all_flow + bid_flow - ask_flow
        derived[4] = (bids - asks) / (bids + asks)
        if level < 3:
            derived[3] = derived[4]
        if level == 0:
            derived[2], derived[8] = derived[4], bid_flow - ask_flow
            derived[6] = bid_flow * (bid >= before[2]) - ask_flow * (ask <= before[0])  # VOI ignores a retreat
    derived[0] = (book[0] - book[2]) / (book[0] + book[2]) * 2 * BP
    derived[1] = derived[2] * derived[0] / 2
    derived[7], derived[9] = all_flow, taken
    derived[10] = ((book[0] + book[2]) / (before[0] + before[2]) - 1) * BP
    derived[5] = 0.0 if derived[10] else math.log1p(math.exp(derived[5]))  # log(1 + ticks since the mid moved)
    for place in range(_DERIVED_COUNT - _FIRST_SUM):
        derived[_FIRST_SUM + place] = derived[_FIRST_SUM + place] * _DECAYS[place % 2] + derived[8 + place // 2]


@njit(cache=True)
def _flow(advance: float, size: float, earlier_size: float) -> float:
    """Cont, Kukanov and Stoikov's: what joined a level, given how far its price moved towards the other side."""
    return size * (advance >= 0) - earlier_size * (advance <= 0)


@njit(cache=True)
def rescale(rows: np.ndarray, scale: np.ndarray, unsquashed: int) -> None:
    """In place, z-scores. Flows have long tails, so theirs pass through asinh; what is missing becomes the mean."""
    for tick in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            score = (rows[tick, column] - scale[0, column]) * scale[1, column]
            if column >= unsquashed:
                score = math.copysign(math.log(abs(score) + math.sqrt(score * score + 1)), score)
            rows[tick, column] = 0.0 if math.isnan(score) else score
