"""The prices that a backtest runs over: each decision bar as its finer candles, with funding in its place."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hojae.trading.backtest.account import Candle


class Tape(NamedTuple):
    columns: tuple[np.ndarray, ...]  # the fields of `Candle`
    starts: np.ndarray  # each bar's first candle, then the number of candles
    times: pd.DatetimeIndex  # each candle's open, then the last one's close
    marks: pd.DatetimeIndex  # when equity is taken: the first open, then each bar's end
    due: np.ndarray | None = None  # of a worked purchase and of a sale, the share done by each candle's open

    def candles(self, bar: int) -> list[Candle]:
        rows = slice(self.starts[bar], self.starts[bar + 1])
        return list(map(Candle, *(column[rows].tolist() for column in self.columns)))


def make_tape(bars: pd.DataFrame, finer: pd.DataFrame | None = None, funding: pd.DataFrame | None = None) -> Tape:
    """From decision bars (time, end, prices), the finer bars that they were merged from, and `read_funding`'s rates."""
    candles, ends, starts = bars, pd.DatetimeIndex(bars.end), np.arange(len(bars) + 1)
    marks = pd.DatetimeIndex(bars.time[:1]).append(ends)
    if finer is not None and len(finer) > 1:
        candles = finer[(finer.time >= marks[0]) & (finer.time < marks[-1])]
        ends = pd.DatetimeIndex(candles.end if "end" in finer else candles.time + finer.time.diff().mode()[0])
        starts = np.append(candles.time.searchsorted(bars.time), len(candles))
    opens = pd.DatetimeIndex(candles.time)
    prices = [np.ascontiguousarray(candles[name], float) for name in Candle._fields[:4]]
    within, after = np.zeros((2, len(candles)))
    if funding is not None:
        # An order goes out just after a boundary, so funding stamped there belongs to the candle before.
        events = funding[(funding.time > opens[0]) & (funding.time <= ends[-1])]
        times, rates = pd.DatetimeIndex(events.time), events.rate.to_numpy()
        rows = opens.searchsorted(times) - 1
        inside = times < ends[rows]
        np.add.at(within, rows, rates * prices[0][rows] * inside)
        np.add.at(after, rows, rates * prices[3][rows] * ~inside)
    columns = tuple(column.view() for column in (*prices, within, after))
    for column in columns:  # as pandas hands them out; numba would compile again for each mix
        column.flags.writeable = False
    return Tape(columns, starts, pd.DatetimeIndex(opens.append(marks[-1:])), pd.DatetimeIndex(marks))
