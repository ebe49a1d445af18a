"""A panel as one row for each time. Assets may list late, pause or delist: none is dropped for what it did later."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.headers import OHLCV
from hojae.trading.bars import merge
from hojae.trading.options import parse_period


@dataclass(frozen=True)
class Panel:
    times: pd.DatetimeIndex  # of the bars at whose close a position is taken
    values: np.ndarray  # six for each asset; NaN where it has no bar
    returns: np.ndarray  # to the next close: the mean over the assets that have both
    assets: int
    survivors: int  # the assets that have both the first bar and the last

    @classmethod
    def of(cls, bars: pd.DataFrame, period: str | None) -> Self:
        if "symbol" not in bars:
            raise InputError("a panel needs a symbol column, and a row for each asset and time; add one")
        if period is not None:
            bars = _merged(bars, pd.Timedelta(parse_period(period)))
        (rows, times), (columns, symbols) = (pd.factorize(bars[name], sort=True) for name in ("time", "symbol"))
        prices = np.full((len(OHLCV), len(times), len(symbols)), np.nan)
        prices[:, rows, columns] = bars[list(OHLCV)].to_numpy().T
        opens, highs, lows, closes, volumes = prices
        ratios = np.log([closes / opens, highs / opens, lows / opens, closes / highs, lows / highs])
        values = np.stack([*ratios, volumes], axis=-1, dtype=np.float32).reshape(len(times), -1)

        returns = pd.DataFrame(closes[1:] / closes[:-1] - 1).mean(axis=1).to_numpy()
        known = np.flatnonzero(~np.isnan(returns))
        if len(known) < len(returns) / 2:
            raise InputError("the assets' bars do not share their times; merge them with a longer --period, such as 1d")
        survivors = int(np.isfinite(closes[0] + closes[-1]).sum())
        return cls(pd.DatetimeIndex(times)[known], values[known], returns[known], len(symbols), survivors)


def _merged(bars: pd.DataFrame, period: pd.Timedelta) -> pd.DataFrame:
    merged = [merge(own, period).assign(symbol=symbol) for symbol, own in bars.groupby("symbol") if len(own) > 1]
    if not sum(map(len, merged)):
        raise InputError("no asset has a whole bar of that period; shorten --period")
    joined = pd.concat(merged, ignore_index=True)
    return joined.assign(time=joined.end.dt.ceil(period) - period)
