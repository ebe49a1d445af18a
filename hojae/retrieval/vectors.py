"""Rows of numbers as directions."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1; a row of zeros stays so."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
