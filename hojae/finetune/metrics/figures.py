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

    def confusion(cells: np.ndarray) -> np.ndarray:
        return np.bincount(cells, minlength=classes**2).reshape(classes, classes)

    def measure(rows: np.ndarray) -> dict[str, float]:
        ece = np.abs(np.bincount(bins[rows], overconfidence[rows])).sum() / len(rows)
        return _accuracy_and_f1(confusion(cells[rows])) | {"ece": float(ece)}

    figures: dict[str, Any] = measure(np.arange(len(truth)))
    random = np.random.default_rng(0)
    resampled = [measure(random.integers(len(truth), size=len(truth))) for _ in range(_RESAMPLES)]
    for name in list(figures):
        figures[f"{name}_interval"] = np.quantile([draw[name] for draw in resampled], [0.025, 0.975]).tolist()
    commonest = np.bincount(truth).argmax()
    return figures | {
        "baseline": _accuracy_and_f1(confusion(truth * classes + commonest)),
        "confusion": confusion(cells).tolist(),
    }


def _accuracy_and_f1(confusion: np.ndarray) -> dict[str, float]:
    right, involved = confusion.diagonal(), confusion.sum(0) + confusion.sum(1)
    f1 = 2 * right[involved > 0] / involved[involved > 0]
    return {"accuracy": float(right.sum() / confusion.sum()), "macro_f1": float(f1.mean())}
