"""TS2Vec's accuracy on three sets of the UCR archive, by its paper's protocol, over five seeds."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.harness import data
from hojae.retrieval.settings import TS2VecSettings
from hojae.retrieval.ts2vec.fit import fit_ts2vec

PUBLISHED = {"ArrowHead": 0.857, "GunPoint": 0.980, "ItalyPowerDemand": 0.925}
_HARD_MARGIN = 1e9  # for the paper's infinite C, which scikit-learn does not take


def measure(scratch: Path) -> dict[str, Any]:
    figures = {}
    for name, published in PUBLISHED.items():
        (train, labels), (test, answers) = _read(f"{name}_TRAIN"), _read(f"{name}_TEST")
        accuracies = []
        for seed in range(5):
            encoder = fit_ts2vec(train, TS2VecSettings(batch_size=8, seed=seed))
            classifier = SVC(C=_HARD_MARGIN)
            if len(train) >= 50:
                classifier = GridSearchCV(classifier, {"C": [*np.logspace(-4, 4, 9), _HARD_MARGIN]})
            accuracies.append(classifier.fit(encoder.embed(train), labels).score(encoder.embed(test), answers))
        nearest = ((test[:, None] - train) ** 2).sum((2, 3)).argmin(1)
        figures[name] = {
            "accuracy": float(np.mean(accuracies)),
            "lowest": min(accuracies),
            "highest": max(accuracies),
            "published": published,
            "nearest_neighbour": float((labels[nearest] == answers).mean()),
        }
    return figures


def _read(name: str) -> tuple[np.ndarray, np.ndarray]:
    rows = [line.split(":") for line in data(f"ucr/{name}.ts").read_text().partition("@data")[2].split()]
    return np.array([values.split(",") for values, _ in rows], float)[..., None], np.array([label for _, label in rows])
