"""The forecasters: one protocol, one table of names."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import xgboost

from hojae.trading.forecast.labels import OUTCOMES

_PARAMETERS = {
    "objective": "multi:softprob",
    "num_class": len(OUTCOMES),
    "learning_rate": 0.05,
    "max_depth": 3,
    "min_child_weight": 20,
    "colsample_bynode": 0.5,
    "subsample": 0.8,
    "max_bin": 32,
    "seed": 0,
}


class Forecaster(Protocol):
    def predict(self, features: pd.DataFrame) -> np.ndarray:
        """A probability for each row and outcome."""

    def save(self, folder: Path) -> None: ...


class XGBoost:
    """Shallow trees, and only as many as help. The 200 deep ones of CBITS are sure of much that is noise."""

    def __init__(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        # The latest fifth of the training bars sets the number of rounds; then all of them are fitted.
        split = len(outcomes) * 4 // 5
        trial = xgboost.train(
            _PARAMETERS,
            xgboost.DMatrix(features[:split], outcomes[:split]),
            num_boost_round=300,
            evals=[(xgboost.DMatrix(features[split:], outcomes[split:]), "latest")],
            early_stopping_rounds=20,
            verbose_eval=False,
        )
        self._booster = xgboost.train(_PARAMETERS, xgboost.DMatrix(features, outcomes), trial.best_iteration + 1)

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        probabilities = self._booster.inplace_predict(features).astype(float)
        return probabilities / probabilities.sum(1, keepdims=True)  # float32 sums to 1 only roughly

    def save(self, folder: Path) -> None:
        self._booster.save_model(folder / "model.ubj")


Fit = Callable[[pd.DataFrame, np.ndarray], Forecaster]  # from features and outcomes, oldest first
FORECASTERS: dict[str, Fit] = {"xgboost": XGBoost}
