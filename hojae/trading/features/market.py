"""How far the price is likely to move, and its recent path in units of that. Windows count bars."""

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from hojae.trading.bars import microseconds
from hojae.trading.features.series import Columns, decayed_mean, decayed_sum, lagged

_HOUR = 3_600_000_000
_QUIETEST = 1e-5  # of the price; a bar in which nothing traded has no logarithm
_BLEND = {1: 0.4, 4: 0.3, 16: 0.15, 64: 0.1, 256: 0.05}  # by half-life, the weight of each average in the next range


def volatility(bars: pd.DataFrame) -> Columns:
    """The bars' ranges, averaged over several spans once the hour's and the weekday's usual share is taken out."""
    size = _log_range(bars)
    usual, coming = _seasons(bars, size)
    plain = np.exp(size - usual)
    levels = {half_life: np.log(decayed_mean(plain, half_life)) for half_life in _BLEND}
    level = sum(weight * levels[half_life] for half_life, weight in _BLEND.items())
    volume, high, low = bars.volume.to_numpy(), np.log(bars.high.to_numpy()), np.log(bars.low.to_numpy())
    spans = {window: (_highest(high, window) + _highest(-low, window)).clip(_QUIETEST) for window in (1, 3, 6, 42)}
    return {
        "expected_range": np.exp(level + coming),  # with its logarithm, a linear model can follow the odds' curve
        "log_expected_range": level + coming,
        "range": size - usual - level,
        **{f"range_{half_life}": average - level for half_life, average in levels.items()},
        **{f"typical_range_{life}": decayed_mean(size - usual, life) - level for life in (2, 8, 32)},  # blind to spikes
        **{f"span_{window}": np.log(span / window**0.5) - level for window, span in spans.items()},
        **{f"volume_surge_{span}": np.log1p(volume / decayed_mean(volume, span)) for span in (6, 42)},
    }


def seasonality(bars: pd.DataFrame) -> Columns:
    """Of the bar to come: its place in the day and the week, and how lively that place has been."""
    hour = microseconds(bars.end) // _HOUR
    return {
        "next_hour": hour % 24,
        "next_weekday": (hour // 24 + 3) % 7,
        "next_season": _seasons(bars, _log_range(bars))[1],
    }


def returns(bars: pd.DataFrame) -> Columns:
    high, low, close = (np.log(bars[name].to_numpy()) for name in ("high", "low", "close"))
    unit = _unit(bars)
    columns = {f"return_{lag}": (close - lagged(close, lag)) / unit / lag**0.5 for lag in (1, 2, 6, 18, 42, 180)}
    for window in (1, 6, 42):
        columns[f"swing_{window}"] = np.abs(columns[f"return_{window}"])
        for name, distance in (
            ("below_high", _highest(high, window) - close),
            ("above_low", _highest(-low, window) + close),
        ):
            columns[f"{name}_{window}"] = distance / unit / window**0.5
    return columns


def finer(bars: pd.DataFrame) -> Columns:
    """What happened inside the bar. Without finer bars these say nothing new."""
    rises, falls, unit = bars.rises.to_numpy(), bars.falls.to_numpy(), _unit(bars)
    return {
        "late_move": bars.late_move.to_numpy() / unit,
        "late_range": np.log(np.sqrt(bars.late_squared_ranges.to_numpy()).clip(_QUIETEST) / unit),
        "late_volume": (bars.late_volume / bars.volume).to_numpy(),
        "straightness": np.abs(rises - falls) / (rises + falls),
        "body": np.log((rises + falls).clip(_QUIETEST)) - _log_range(bars),
        "falls_share": decayed_sum(falls, 6) / decayed_sum(rises + falls, 6),
    }


def _log_range(bars: pd.DataFrame) -> np.ndarray:
    """From the finer bars, whose ranges measure volatility better than one high and one low."""
    return np.log(np.sqrt(bars.squared_ranges.to_numpy()).clip(_QUIETEST))


def _unit(bars: pd.DataFrame) -> np.ndarray:
    return decayed_mean(np.exp(_log_range(bars)), 12)


def _highest(values: np.ndarray, window: int) -> np.ndarray:
    return maximum_filter1d(values, window, mode="nearest", origin=(window - 1) // 2)


def _seasons(bars: pd.DataFrame, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By how much the log range has stood above its level at this bar's hour of the week, and at the next bar's."""
    hour = microseconds(bars.end) // _HOUR  # at which the next bar opens
    excess = np.append((size - decayed_mean(size, 42))[1:], 0)  # of the next bar: only later rows may see it
    coming = np.zeros(len(size))
    for cycle, half_life, doubt in ((24, 60, 10), (168, 20, 6)):
        slot, rest = (hour % cycle).astype(np.uint8), excess - coming
        order = np.argsort(slot, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(slot[order])) + 1):
            sums = decayed_sum(np.stack([rest[rows], np.ones(len(rows))]), half_life)
            coming[rows[1:]] += (sums[0] / (sums[1] + doubt))[:-1]
    return np.append(0, coming[:-1]), coming
