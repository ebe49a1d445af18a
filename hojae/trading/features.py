"""The features of CBITS. Row t is made from bars closed and news known by the end of bar t."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from hojae.trading.bars import PERIOD

_LAGS = range(1, 6)


def chart_features(bars: pd.DataFrame) -> pd.DataFrame:
    clock = bars.time.dt
    features = {
        "hour": clock.hour,
        "day": clock.day,
        "month": clock.month,
        "even_better_sinewave": _even_better_sinewave(bars.close),
        "chaikin_money_flow": _chaikin_money_flow(bars),
        "vwap_over_open": _daily_vwap(bars) / bars.open,
        "high_over_low": bars.high / bars.low,
        **{f"{name}_over_open": bars[name] / bars.open for name in ("close", "high", "low")},
        **{
            f"{name}_over_lag_{lag}": bars[name] / bars[name].shift(lag)
            for name in ("open", "high", "low", "close", "volume")
            for lag in _LAGS
        },
    }
    table = pd.DataFrame(features, dtype=float)
    return table.mask(table.abs() > 1e30)  # a ratio to a bar with no volume


def sentiment_features(bars: pd.DataFrame, news: pd.DataFrame) -> pd.DataFrame:
    """The mean scores of the news that became known during each bar; NaN for a bar with none."""
    place = news_bars(bars, news.known_at)
    means = news[["bullish", "bearish"]].groupby(place).mean().reindex(range(len(bars))).set_axis(bars.index)
    # The difference is not in CBITS, but trees cannot subtract.
    return means.assign(score=means.bullish - means.bearish)


def news_bars(bars: pd.DataFrame, known_at: pd.Series) -> np.ndarray:
    """The place of the bar that each item counts for, or -1: the first to end once the item is known."""
    ends, known = (times.to_numpy("datetime64[us]") for times in (bars.end, known_at))
    place = np.minimum(ends.searchsorted(known), len(ends) - 1)
    begins = np.minimum(bars.time.to_numpy("datetime64[us]"), ends - PERIOD.to_timedelta64())
    return np.where((begins[place] < known) & (known <= ends[place]), place, -1)


def _even_better_sinewave(close: pd.Series, duration: int = 40, smoothing: int = 10) -> pd.Series:
    """From Ehlers, "Cycle Analytics for Traders": a high-pass filter, a smoother, and the wave over its own power."""
    angle = 2 * np.pi / duration
    alpha = (1 - np.sin(angle)) / np.cos(angle)
    high_pass = lfilter([(1 + alpha) / 2], [1, -alpha], close.diff().fillna(0))
    radius = np.exp(-np.sqrt(2) * np.pi / smoothing)
    first, second = 2 * radius * np.cos(np.sqrt(2) * np.pi / smoothing), -(radius**2)
    smooth = pd.Series(lfilter([(1 - first - second) / 2] * 2, [1, -first, -second], high_pass), close.index)
    recent = pd.concat([smooth.shift(lag) for lag in range(3)], axis=1)
    return recent.mean(axis=1, skipna=False) / (recent**2).mean(axis=1) ** 0.5


def _chaikin_money_flow(bars: pd.DataFrame, window: int = 20) -> pd.Series:
    pressure = ((2 * bars.close - bars.high - bars.low) / (bars.high - bars.low)).fillna(0)
    return (pressure * bars.volume).rolling(window).sum() / bars.volume.rolling(window).sum()


def _daily_vwap(bars: pd.DataFrame) -> pd.Series:
    day = bars.time.dt.floor("D")
    turnover = (bars.high + bars.low + bars.close) / 3 * bars.volume
    return turnover.groupby(day).cumsum() / bars.volume.groupby(day).cumsum()
