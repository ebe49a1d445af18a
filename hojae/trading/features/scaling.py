"""Features as linear models and networks need them."""

import numpy as np

_WIDEST = 4  # deviations; a crash must not set a weight by itself


def fit_scale(values: np.ndarray) -> np.ndarray:
    """Each column's mean, and one over its deviation, as two rows. A column that never varied will read as 0."""
    known = ~np.isnan(values)
    counts = known.sum(0).clip(1)
    mean = np.where(known, values, 0).sum(0, dtype=float) / counts
    deviation = np.sqrt((np.where(known, values - mean, 0) ** 2).sum(0) / counts)
    return np.stack([mean, np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-9 * np.abs(mean))])


def scaled(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Z-scores, with the mean in place of what is missing."""
    return np.nan_to_num((values - scale[0]) * scale[1]).clip(-_WIDEST, _WIDEST)
