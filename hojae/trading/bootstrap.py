"""Intervals for figures of a time series, whose neighbouring bars are not independent."""

from math import isqrt
from typing import Any

import numpy as np

_RESAMPLES = 2_000
_BLOCK = 42  # bars: a week of 4-hour ones; a very long series, of finer bars, gets longer blocks


def block_length(rows: int) -> int:
    return max(1, min(max(_BLOCK, isqrt(rows) // 4), rows // 10))


def resampled_means(values: np.ndarray) -> np.ndarray:
    """The column means of many circular block resamples of the rows, one resample to a row."""
    block = block_length(len(values))
    sums = np.concatenate([np.zeros_like(values[:1]), values, values[: block - 1]]).cumsum(0)
    block_means = (sums[block:] - sums[:-block]) / block
    starts = np.random.default_rng(0).integers(len(values), size=(_RESAMPLES, len(values) // block))
    return np.stack([block_means[chosen].mean(0) for chosen in starts])


def interval(draws: np.ndarray) -> list[float]:
    """The middle 95%."""
    return np.quantile(draws, [0.025, 0.975]).tolist()


def mean_with_interval(name: str, values: np.ndarray) -> dict[str, Any]:
    """As two figures. For a paired comparison, pass the differences."""
    return {name: float(values.mean()), f"{name}_interval": interval(resampled_means(values))}
