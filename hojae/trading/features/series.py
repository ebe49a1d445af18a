"""Causal filters on plain arrays. More rows at the end never change an earlier value, even in its last bit."""

import numpy as np
from scipy.signal import lfilter

Columns = dict[str, np.ndarray]  # a table's columns by name; the live loop cannot wait for pandas to make a hundred


def lagged(values: np.ndarray, lag: int) -> np.ndarray:
    return np.concatenate([np.full(min(lag, len(values)), np.nan), values[:-lag]])


def decayed_sum(values: np.ndarray, half_life: float) -> np.ndarray:
    return lfilter([1.0], [1, -(0.5 ** (1 / half_life))], values)


def decayed_mean(values: np.ndarray, half_life: float) -> np.ndarray:
    return decayed_sum(values, half_life) / decayed_sum(np.ones(len(values)), half_life)


def smoothed(values: np.ndarray, weight: float) -> np.ndarray:
    """The exponential average that charting tools draw: it starts at the first value, and gives a new one `weight`."""
    return lfilter([weight], [1, weight - 1], values, zi=(1 - weight) * values[:1])[0]


def trailing_sum(values: np.ndarray, window: int) -> np.ndarray:
    totals = np.concatenate([[0], values.cumsum()])
    return (totals - lagged(totals, window))[1:]
