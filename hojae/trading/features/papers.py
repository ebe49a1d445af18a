"""The chart features of CBITS and BIRP, and the two best-known indicators."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from hojae.data.headers import OHLCV
from hojae.trading.features.series import Columns, lagged, smoothed, trailing_sum


def cbits(bars: pd.DataFrame) -> Columns:
    clock = bars.time.dt
    return {
        **{part: getattr(clock, part).to_numpy() for part in ("hour", "day", "month")},
        "vwap_over_open": _daily_vwap(bars) / bars.open.to_numpy(),
        **_shared(bars, ["high/low", "close/open", "high/open", "low/open"], lags=5),
    }


def birp(bars: pd.DataFrame) -> Columns:
    ratios = ["high/low", "close/open", "high/open", "low/open", "high/close", "low/close"]
    power = np.nan_to_num((bars.close - bars.open) / (bars.high - bars.low))
    return {"balance_of_power": power, **_shared(bars, ratios, lags=12)}


def indicators(bars: pd.DataFrame) -> Columns:
    """Wilder's RSI (14), and MACD (12, 26, 9) as a fraction of the price."""
    close = bars.close.to_numpy()
    change = np.diff(close, prepend=close[0])
    macd = smoothed(close, 2 / 13) - smoothed(close, 2 / 27)
    return {
        "rsi": 100 * smoothed(change.clip(min=0), 1 / 14) / smoothed(np.abs(change), 1 / 14),
        "macd": macd / close,
        "macd_histogram": (macd - smoothed(macd, 2 / 10)) / close,
    }


def _shared(bars: pd.DataFrame, ratios: list[str], lags: int) -> Columns:
    values = {name: bars[name].to_numpy() for name in OHLCV}
    return {
        "even_better_sinewave": _even_better_sinewave(values["close"]),
        "chaikin_money_flow": _chaikin_money_flow(bars),
        **{f"{over}_over_{under}": values[over] / values[under] for over, under in (r.split("/") for r in ratios)},
        **{
            f"{name}_over_lag_{lag}": column / lagged(column, lag)
            for name, column in values.items()
            for lag in range(1, lags + 1)
        },
    }


def _even_better_sinewave(close: np.ndarray, duration: int = 40, smoothing: int = 10) -> np.ndarray:
    """From Ehlers, "Cycle Analytics for Traders": a high-pass filter, a smoother, and the wave over its own power."""
    angle = 2 * np.pi / duration
    alpha = (1 - np.sin(angle)) / np.cos(angle)
    high_pass = lfilter([(1 + alpha) / 2], [1, -alpha], np.diff(close, prepend=close[0]))
    radius = np.exp(-np.sqrt(2) * np.pi / smoothing)
    first, second = 2 * radius * np.cos(np.sqrt(2) * np.pi / smoothing), -(radius**2)
    smooth = lfilter([(1 - first - second) / 2] * 2, [1, -first, -second], high_pass)
    recent = np.stack([smooth, lagged(smooth, 1), lagged(smooth, 2)])
    return recent.mean(0) / np.sqrt((recent**2).mean(0))


def _chaikin_money_flow(bars: pd.DataFrame, window: int = 20) -> np.ndarray:
    pressure = np.nan_to_num((2 * bars.close - bars.high - bars.low) / (bars.high - bars.low))
    volume = bars.volume.to_numpy()
    return trailing_sum(pressure * volume, window) / trailing_sum(volume, window)


def _daily_vwap(bars: pd.DataFrame) -> np.ndarray:
    day = bars.time.dt.floor("D")
    turnover = (bars.high + bars.low + bars.close) / 3 * bars.volume
    return (turnover.groupby(day).cumsum() / bars.volume.groupby(day).cumsum()).to_numpy()
