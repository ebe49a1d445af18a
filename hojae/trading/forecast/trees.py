"""XGBoost, with one booster for each of an outcome's three questions."""

from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from hojae.trading.forecast.labels import from_odds, questions
from hojae.trading.forecast.linear import Linear

_ROUNDS = 100
_PARAMETERS = {
    "objective": "binary:logistic",
    "learning_rate": 0.04,
    "max_depth": 3,
    "min_child_weight": 10,
    "colsample_bynode": 0.4,
    "subsample": 0.7,
    "max_bin": 32,
    "nthread": 1,  # so that a refit gives the same trees on any number of cores; folds run side by side instead
}
_LEAST_GAIN = {"moves": 4, "both": 4, "up": 8}  # of a split, by question; direction is nearly all noise


class XGBoost:
    """Shallow trees that correct a linear model. The 200 deep ones of CBITS are sure of much that is noise."""

    fits_in_threads = True

    def __init__(self, seed: int) -> None:
        self._seed, self._linear = seed, Linear()
        self._boosters: dict[str, xgboost.Booster] = {}

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        self._linear.fit(features, outcomes)
        values, odds = features.to_numpy(), self._linear.odds(features)
        for name, margin, (rows, yes) in zip(_LEAST_GAIN, odds.T, questions(outcomes), strict=True):
            table = xgboost.DMatrix(values[rows], yes, base_margin=margin[rows], nthread=1)
            parameters = _PARAMETERS | {"gamma": _LEAST_GAIN[name], "seed": self._seed, "base_score": 0.5}
            self._boosters[name] = xgboost.train(parameters, table, _ROUNDS if rows.any() else 0)

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        values = features.to_numpy()
        corrections = [booster.inplace_predict(values, predict_type="margin") for booster in self._boosters.values()]
        return from_odds(self._linear.odds(features) + np.column_stack(corrections))

    def save(self, stem: Path) -> None:
        self._linear.save(stem)
        for name, booster in self._boosters.items():
            booster.save_model(f"{stem}-{name}.ubj")

    def load(self, stem: Path) -> None:
        self._linear.load(stem)
        self._boosters = {
            name: xgboost.Booster({"nthread": 1}, model_file=f"{stem}-{name}.ubj") for name in _LEAST_GAIN
        }
