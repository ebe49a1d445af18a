"""Logistic regression on the few features that are beyond doubt."""

from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy.special import expit

from hojae.trading.features.scaling import fit_scale, scaled
from hojae.trading.forecast.labels import from_odds, questions

_EVIDENCE = 3.7  # the z-score that admits a feature; among 50 of noise, one passes in about one fit of 100
_MOST = 12  # features for one question


class Linear:
    """It finds a weak signal that is linear in far fewer bars than trees do."""

    fits_in_threads = True

    def __init__(self, seed: int = 0) -> None:
        self._scale = self._weights = np.empty(0)

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        self._scale = fit_scale(features.to_numpy())
        values = self._design(features)
        self._weights = np.stack([_stepwise(values[:, rows], yes) for rows, yes in questions(outcomes)])

    def odds(self, features: pd.DataFrame) -> np.ndarray:
        odds, values = np.zeros((len(features), len(self._weights))), self._design(features)
        for question, column in np.argwhere(self._weights):  # a matrix product would round by the number of rows
            odds[:, question] += self._weights[question, column] * values[column]
        return odds

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        return from_odds(self.odds(features))

    def save(self, stem: Path) -> None:
        save_file({"scale": self._scale, "weights": self._weights}, f"{stem}.safetensors")

    def load(self, stem: Path) -> None:
        saved = load_file(f"{stem}.safetensors")
        self._scale, self._weights = saved["scale"], saved["weights"]

    def _design(self, features: pd.DataFrame) -> np.ndarray:
        """A row of ones, then a row for each feature."""
        return np.vstack([np.ones(len(features)), scaled(features.to_numpy(), self._scale).T])


def _stepwise(values: np.ndarray, yes: np.ndarray) -> np.ndarray:
    """Add the feature with the best score test, refit, and so on. Sums avoid BLAS, which rounds by its threads."""
    weights, chosen = np.zeros(len(values)), [0]
    while True:
        used = values[chosen]
        for _ in range(6):  # Newton's method, under a unit normal prior
            chance = expit(np.einsum("k,kn->n", weights[chosen], used))
            spread = chance * (1 - chance)
            curvature = np.einsum("kn,jn->kj", used * spread, used) + np.eye(len(chosen))
            weights[chosen] += np.linalg.solve(curvature, np.einsum("kn,n->k", used, yes - chance) - weights[chosen])
        shared = np.einsum("kn,fn->kf", used * spread, values)
        explained = (shared * np.linalg.solve(curvature, shared)).sum(0)
        variance = np.einsum("fn,fn,n->f", values, values, spread) - explained
        evidence = np.abs(np.einsum("fn,n->f", values, yes - chance)) / np.sqrt(variance + 1)
        evidence[chosen] = 0
        if evidence.max() < _EVIDENCE or len(chosen) > _MOST:
            return weights
        chosen.append(int(evidence.argmax()))
