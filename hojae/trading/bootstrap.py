"""Intervals for figures of a time series, whose neighbouring bars are not independent."""

from functools import lru_cache
from math import isqrt
from typing import Any

import numpy as np

_RESAMPLES = 2_000
_BLOCK = 42  # bars: a week of 4-hour ones
_MOST_BLOCKS = 1_000  # a very long series, of finer bars, gets longer blocks
_MOST_STARTS = 32_000  # about; so many sums stay in a processor's cache


def block_length(rows: int) -> int:
    return max(1, min(max(_BLOCK, isqrt(rows) // 4, rows // _MOST_BLOCKS), rows // 10))


def resampled_means(values: np.ndarray) -> np.ndarray:
    """The column means of many circular block resamples of the rows, one resample to a row."""
    block, (step, starts) = block_length(len(values)), _block_starts(len(values))

    def resampled(column: np.ndarray) -> np.ndarray:
        sums = np.concatenate([[0.0], column, column[: block - 1]]).cumsum()
        return (sums[block::step] - sums[:-block:step]).take(starts).mean(1) / block

    return np.apply_along_axis(resampled, 0, values)


def interval(draws: np.ndarray) -> list[float]:
    """The middle 95%."""
    return np.quantile(draws, [0.025, 0.975]).tolist()


def mean_with_interval(name: str, values: np.ndarray) -> dict[str, Any]:
    """As two figures. For a paired comparison, pass the differences."""
    return {name: float(values.mean()), f"{name}_interval": interval(resampled_means(values))}


@lru_cache(1)
def _block_starts(rows: int) -> tuple[int, np.ndarray]:
    """A step, and each resample's starts in those steps. Long blocks need not start at every row."""
    step = max(1, rows // _MOST_STARTS)
    return step, np.random.default_rng(0).integers(-(-rows // step), size=(_RESAMPLES, rows // block_length(rows)))
