"""hojae's figures as an `evaluate` module.

`evaluate.load` copies this file and its relative imports elsewhere, so neither imports anything else from hojae.
"""

from typing import Any

import datasets
import evaluate
import numpy as np

from .figures import figures_of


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
        return figures_of(np.array(list(predictions)), np.array(list(references)))
