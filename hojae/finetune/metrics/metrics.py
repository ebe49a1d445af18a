"""Accuracy, macro-F1, calibration error and the confusion matrix, each with its baseline and interval.

`evaluate.load` copies this file elsewhere to import it, so it imports nothing from hojae.
"""

from typing import Any

import datasets
import evaluate
import numpy as np

_BINS = 10
_RESAMPLES = 1_000


class SentimentMetrics(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Accuracy, macro-F1 and expected calibration error of a classifier.",
            citation="",
            inputs_description="predictions: a row of class probabilities for each text; references: class ids.",
            features=datasets.Features(
                {
                    "predictions": datasets.List(datasets.Value("float64")),
                    "references": datasets.Value("int64"),
                }
            ),
        )

    def _compute(self, predictions: Any, references: Any) -> dict[str, Any]:
        probabilities, truth = np.array(list(predictions)), np.array(list(references))
        classes, predicted, confidence = probabilities.shape[1], probabilities.argmax(1), probabilities.max(1)
        bins, excess = (
            np.minimum(confidence * _BINS, _BINS - 1).astype(int),
            confidence - (predicted == truth),
        )

        def confusion(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
            return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)

        def measure(rows: np.ndarray) -> dict[str, float]:
            ece = np.abs(np.bincount(bins[rows], excess[rows])).sum() / len(rows)
            return _accuracy_and_f1(confusion(truth[rows], predicted[rows])) | {"ece": float(ece)}

        figures: dict[str, Any] = measure(np.arange(len(truth)))
        random = np.random.default_rng(0)
        resampled = [measure(random.integers(len(truth), size=len(truth))) for _ in range(_RESAMPLES)]
        for name in list(figures):
            figures[f"{name}_interval"] = np.quantile([draw[name] for draw in resampled], [0.025, 0.975]).tolist()
        commonest = np.full_like(truth, np.bincount(truth).argmax())
        return figures | {
            "baseline": _accuracy_and_f1(confusion(truth, commonest)),
            "confusion": confusion(truth, predicted).tolist(),
        }


def _accuracy_and_f1(confusion: np.ndarray) -> dict[str, float]:
    right, involved = confusion.diagonal(), confusion.sum(0) + confusion.sum(1)
    f1 = 2 * right[involved > 0] / involved[involved > 0]
    return {"accuracy": float(right.sum() / confusion.sum()), "macro_f1": float(f1.mean())}
