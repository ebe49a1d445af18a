"""Accuracy, macro-F1, calibration error and the confusion matrix, each with its baseline and interval."""

from typing import Any

import numpy as np

_BINS = 10
_RESAMPLES = 1_000


def figures_of(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """From each text's row of probabilities and the number of its true class."""
    classes, predicted, confidence = probabilities.shape[1], probabilities.argmax(1), probabilities.max(1)
    cells = truth * classes + predicted  # of the confusion matrix
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    overconfidence = confidence - (predicted == truth)

    def tally(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.bincount(cells[rows], minlength=classes**2), np.bincount(bins[rows], overconfidence[rows], _BINS)

    count, random = len(truth), np.random.default_rng(0)
    tallies = [tally(np.arange(count)), *(tally(random.integers(count, size=count)) for _ in range(_RESAMPLES))]
    confusions, gaps = map(np.array, zip(*tallies, strict=True))
    confusions = confusions.reshape(-1, classes, classes)
    measures = _accuracy_and_f1(confusions) | {"ece": np.abs(gaps).sum(1) / count}

    always_commonest = np.zeros((1, classes, classes), int)
    always_commonest[0, :, np.bincount(truth).argmax()] = confusions[0].sum(1)
    return {
        **{name: float(values[0]) for name, values in measures.items()},
        **{f"{name}_interval": np.quantile(values[1:], [0.025, 0.975]).tolist() for name, values in measures.items()},
        "baseline": {name: float(values[0]) for name, values in _accuracy_and_f1(always_commonest).items()},
        "confusion": confusions[0].tolist(),
    }


def _accuracy_and_f1(confusions: np.ndarray) -> dict[str, np.ndarray]:
    """Of each matrix. A class that is neither true nor predicted has no part in the mean F1."""
    right, involved = confusions.diagonal(0, 1, 2), confusions.sum(1) + confusions.sum(2)
    f1 = 2 * right / involved.clip(1)
    return {"accuracy": right.sum(1) / confusions.sum((1, 2)), "macro_f1": f1.sum(1) / (involved > 0).sum(1)}
