"""Forecasts tick by tick, equal to those of a batch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from hojae.data.depth import LEVEL_FIELDS
from hojae.data.errors import InputError
from hojae.trading.book.features import Features, Layout, rescale
from hojae.trading.book.labels import Gauges, conclude
from hojae.trading.book.perceptron import Runner


class Forecast(NamedTuple):
    """For each horizon; None where the task does not ask."""

    classes: np.ndarray | None  # 0, 1 or 2
    probabilities: np.ndarray | None  # of fall, flat and rise
    changes: np.ndarray | None  # of the mid, in basis points


class Stream:
    def __init__(self, run: Runner, window: np.ndarray, layout: Layout, gauges: Gauges, margins: np.ndarray) -> None:
        """`run` is the network, which reads `window`."""
        settings = self._settings = layout.settings
        self._layout, self._gauges, self._features = layout, gauges, Features(layout)
        self._book, self._traded = np.zeros((1, 4 * layout.levels)), np.zeros((1, 2))
        self._best = self._book[0, :4]
        self._row, self._fresh = np.zeros((1, len(layout.names)), np.float32), np.ones(1, bool)
        self._news = self._row[0, layout.book : layout.book + len(layout.news)]
        self._run, self._window = run, window
        self._log_odds = gauges.log_odds(settings.known_half)
        self._said, self._margins = np.zeros((1, len(layout.known)), np.int8), margins
        self._seen, self._bought, self._sold = 0, 0.0, 0.0  # the volumes are since the last sound tick

    def reset(self) -> None:
        """Forget the past, as after a gap in the feed."""
        self._seen = 0

    def update(
        self, book: Sequence[float] | np.ndarray, bought: float = 0, sold: float = 0, news: Sequence[float] = ()
    ) -> Forecast | None:
        """Take ask_price_1, ask_size_1, bid_price_1, bid_size_1 and so on, and the takers' volume since the last tick.

        There is no forecast until a window has filled, nor for a crossed or empty book, which is left out.
        """
        layout, gauges, settings = self._layout, self._gauges, self._settings
        try:
            self._book[0], is_whole = book[: self._book.size], len(book) % len(LEVEL_FIELDS) == 0
        except (ValueError, TypeError):
            is_whole = False
        if not is_whole:
            raise InputError(f"a tick is {self._book.size} numbers, from ask_price_1 on, without its time")
        if not (0 <= bought < math.inf and 0 <= sold < math.inf):
            raise InputError(f"bought is {bought} and sold {sold}; give volumes, and 0 for none")
        if len(news) != len(layout.news):
            raise InputError(f"this model reads {len(layout.news)} news columns, not {len(news)}; see news_columns")
        ask, ask_size, bid, bid_size = self._best.tolist()
        self._bought, self._sold = self._bought + bought, self._sold + sold
        if not (ask > bid > 0 and ask_size > 0 and bid_size > 0):
            return None
        if layout.news:
            self._news[:] = news
        self._traded[0, 0], self._traded[0, 1], self._fresh[0] = self._bought, self._sold, not self._seen
        self._bought = self._sold = 0.0
        self._features.fill(self._row, self._book, self._traded, self._fresh)
        _push(self._window, self._row, self._said, gauges.thresholds, gauges.scale, layout.unsquashed)
        self._seen += 1
        if self._seen < settings.window:
            return None

        outputs = self._run().copy()
        changes = gauges.changes(outputs[0, :, -1], (ask + bid) / 2, settings)
        if not layout.known:
            return Forecast(None, None, changes)
        return Forecast(conclude(outputs, self._log_odds, self._said, self._margins)[0], outputs[0, :, :3], changes)


@njit(cache=True)
def _push(
    window: np.ndarray, row: np.ndarray, said: np.ndarray, thresholds: np.ndarray, scale: np.ndarray, unsquashed: int
) -> None:
    for place in range(said.size):
        known = row[0, row.shape[1] - said.size + place]
        said[0, place] = 1 + (known > thresholds[place]) - (known < -thresholds[place])
    rescale(row, scale, unsquashed)
    values, features = window.reshape(-1), window.shape[2]
    for place in range(len(values) - features):
        values[place] = values[place + features]
    for place in range(features):
        values[len(values) - features + place] = row[0, place]
