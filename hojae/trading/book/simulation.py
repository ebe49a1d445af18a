"""The paper's trading simulation, at the mid as published and with the spread crossed."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from hojae.trading.book.labels import FLAT
from hojae.trading.book.ticks import Ticks
from hojae.trading.bootstrap import interval, resampled_means

FILLS = ("mid", "crossed")
_PERIODS = 30  # into which a shorter test than so many days is cut
_DAY = 86_400 * 10**6


class Trades(NamedTuple):
    entries: np.ndarray  # ticks
    exits: np.ndarray
    sides: np.ndarray

    def returns(self, ticks: Ticks, fill: str) -> np.ndarray:
        """Before fees."""
        paid = self.sides / 2 * (fill == "crossed")
        opened = ticks.mids[self.entries] * (1 + paid * ticks.spreads[self.entries])
        closed = ticks.mids[self.exits] * (1 - paid * ticks.spreads[self.exits])
        return self.sides * (closed / opened - 1)


def trades_of(classes: np.ndarray, places: np.ndarray, delay: int) -> Trades:
    """A rise opens a long or closes a short, and a fall the reverse. What is open at the end is left out."""
    wanted = classes.astype(np.int64) - FLAT
    turns = _turns(wanted)
    entries, exits = turns[: len(turns) // 2 * 2].reshape(-1, 2).T
    return Trades(places[entries] + delay, places[exits] + delay, wanted[entries])


@njit(cache=True)
def _turns(wanted: np.ndarray) -> np.ndarray:
    turns, count, position = np.empty(len(wanted), np.int64), 0, 0
    for place, side in enumerate(wanted):
        if side and side != position:
            turns[count], count, position = place, count + 1, position + side
    return turns[:count]


def results(trades: Trades, ticks: Ticks, places: np.ndarray) -> list[dict[str, Any]]:
    """For each kind of fill and each fee. Returns compound; Sharpe's ratio is a yearly one, from equal periods."""
    settings = ticks.layout.settings
    start, length = ticks.times[places[0]], ticks.times[places[-1] + settings.delay] - ticks.times[places[0]] + 1
    count = max(_PERIODS, length // _DAY)
    periods = ((ticks.times[trades.exits] - start) / length * count).astype(int)
    cases = [(fill, fee) for fill in FILLS for fee in settings.fees]
    gross = {fill: trades.returns(ticks, fill) for fill in FILLS}
    growth = np.column_stack(
        [np.bincount(periods, np.log1p((gross[fill] - fee).clip(1e-12 - 1)), count) for fill, fee in cases]
    ).astype(float)
    totals, yearly = np.expm1(resampled_means(growth) * count), math.sqrt(365 * _DAY * int(count) / length)
    return [
        {
            "fill": fill,
            "fee": fee,
            "trades": len(periods),
            "total_return": float(np.expm1(own.sum())),
            "total_return_interval": interval(drawn),
            "sharpe": float(yearly * own.mean() / own.std(ddof=1)) if own.std() else None,
            "break_even_fee": float(gross[fill].mean()) if len(periods) else None,
        }
        for (fill, fee), own, drawn in zip(cases, growth.T, totals.T, strict=True)
    ]
