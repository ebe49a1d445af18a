"""Minute bars, laid out so that a row holds what was known as its minute opened, and nothing later."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.limits import MOST_MISSING_MINUTES
from hojae.trading.bars import spelled
from hojae.trading.execution.settings import DAY, STEPS

MINUTE = pd.Timedelta(minutes=1)
OPEN, HIGH, LOW, CLOSE, AVERAGE, VOLUME = range(6)
_QUIETEST = 1e-6  # a floor under the volatility, for a day on which the price stood still


def every_minute(bars: pd.DataFrame) -> pd.DataFrame:
    """One market's bars, indexed by time. A minute that is not `given` stands at the last close, with no volume."""
    times = pd.DatetimeIndex(bars.time)
    if len(times) > 1 and (shortest := (times[1:] - times[:-1]).min()) != MINUTE:
        raise InputError(
            f"the bars are {spelled(shortest)} apart; give minutes, from `hojae download bars --period 1m`"
        )
    if len(odd := times[times != times.floor("min")]):
        raise InputError(f"a bar opens at {odd[0]}, inside a minute; stamp each bar with the minute at which it opens")
    if (times[-1] - times[0]) // MINUTE - len(times) > MOST_MISSING_MINUTES:
        after = int((times[1:] - times[:-1]).argmax())
        raise InputError(f"there is no bar from {times[after]} to {times[after + 1]}; remove the bars on one side")
    grid = bars.set_index("time").reindex(pd.date_range(times[0], times[-1], freq="min", unit=times.unit, name="time"))
    close = grid.close.ffill()
    prices = {name: grid[name].fillna(close) for name in ("open", "high", "low", "close")}
    return pd.DataFrame(prices | {"volume": grid.volume.fillna(0), "given": grid.close.notna()})


class Minutes:
    """Markets from `every_minute`, end to end. Each has one row more than it has minutes, for its last close."""

    def __init__(self, markets: Sequence[pd.DataFrame], step: int, by_minute: bool = False) -> None:
        self.step = step  # minutes between decisions
        self.bar = 1 if by_minute else step  # and in a bar of the student's chart
        known = pd.concat([_known(market, step, self.bar) for market in markets])
        self.times = pd.DatetimeIndex(known.index)
        self.market = np.repeat(np.arange(len(markets)), [len(market) + 1 for market in markets])
        # The bar that has just ended: logarithms of its five prices, and its mean volume.
        self.bars = np.ascontiguousarray(known.iloc[:, : VOLUME + 1])
        # Over the day that has just ended: a step's standard deviation, and a minute's mean volume.
        self.volatility, self.volume = known.volatility.to_numpy(), known.usual_volume.to_numpy()
        self._has_bars = known.has_bars.to_numpy() > 0

    def starts(self) -> np.ndarray:
        """The rows at which an order has a day behind it, and bars in each step that it sees or trades in."""
        rows = np.flatnonzero(np.isfinite(self.volatility[: -STEPS * self.step]))
        for step in range(1 - STEPS, STEPS + 1):  # a market's first rows have none, so no order spans two markets
            rows = rows[self._has_bars[rows + step * self.step]]
        return rows


def _known(market: pd.DataFrame, step: int, bar: int) -> pd.DataFrame:
    average = (market.open + 2 * market.high + 2 * market.low + market.close) / 6  # qlib's stand-in for a minute's
    prices = {
        "open": market.open.shift(bar - 1),
        "high": market.high.rolling(bar).max(),
        "low": market.low.rolling(bar).min(),
        "close": market.close,
        "average": average.rolling(bar).mean(),
    }
    squares = np.log(market.close / market.open).pow(2).rolling(DAY).mean()
    known = pd.DataFrame({name: np.log(price) for name, price in prices.items()}).assign(
        volume=market.volume.rolling(bar).mean(),
        volatility=(squares * step).clip(lower=_QUIETEST**2) ** 0.5,
        usual_volume=market.volume.rolling(DAY).mean(),
        has_bars=market.given.rolling(step).sum(),
    )
    known.index += MINUTE  # a minute is known once it has closed
    return known.reindex(known.index.insert(0, market.index[0]))
