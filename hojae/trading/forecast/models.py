"""The forecasters: one protocol, one table of names."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.trading.forecast.labels import OUTCOMES
from hojae.trading.networks.shape import ON_BARS

_CLASSES = {  # by name, so that torch is imported only for a network
    "xgboost": "trees.XGBoost",
    "linear": "linear.Linear",
    "lstm": "neural.LSTM",
    "tabnet": "neural.TabNet",
    "fusion": "neural.Fusion",
    "ensemble": "models.Ensemble",
}


class Forecaster(Protocol):
    """scikit-learn's protocol for classifiers. Rows are oldest first, and a feature may be NaN.

    Optional attributes: `lookback`, the number of earlier rows that a prediction reads; `reads_embeddings`, to be given
    the news embeddings; `classes_`, if not all four outcomes get a column; `fits_in_threads`.
    """

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray, /) -> object: ...

    def predict_proba(self, features: pd.DataFrame, /) -> np.ndarray: ...


class BuiltIn(Forecaster, Protocol):
    """Ours can also be stored, in files whose names start with `stem`."""

    def save(self, stem: Path) -> None: ...

    def load(self, stem: Path) -> None: ...


Maker = Callable[[], Any]  # of a forecaster that is not yet fitted


def built_in(name: str, seed: int = 0) -> BuiltIn:
    if name in ON_BARS:
        return import_module(f"{__package__}.neural").Sequence(seed, name)
    module, kind = _CLASSES[name].split(".")
    return getattr(import_module(f"{__package__}.{module}"), kind)(seed)


@contextmanager
def mapper_for(model: Forecaster) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` for fits of such a model: over all cores, if it allows that."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield pool.map if getattr(model, "fits_in_threads", False) else map
    finally:
        pool.shutdown(cancel_futures=True)


def predict(model: Forecaster, features: pd.DataFrame, rows: slice) -> np.ndarray:
    """The four outcomes' probabilities for these rows, from a model that may look back before them."""
    shown = features.iloc[max(0, rows.start - getattr(model, "lookback", 0)) : rows.stop]
    given, classes = np.asarray(model.predict_proba(shown), float), list(getattr(model, "classes_", OUTCOMES))
    if (
        given.shape != (len(shown), len(classes))
        or not (given >= 0).all()
        or not np.allclose(given.sum(1), 1, atol=0.01)
    ):
        raise InputError(
            f"the model's predict_proba must give {len(shown)} rows of {len(classes)} probabilities that sum to 1, "
            f"not an array of shape {given.shape} that starts {given.ravel()[:4]}"
        )
    probabilities = np.zeros((len(shown), len(OUTCOMES)))
    probabilities[:, classes] = given
    return probabilities[rows.start - rows.stop :]


class Ensemble:
    """The mean of CBITS's three."""

    def __init__(self, seed: int) -> None:
        self._members = {name: built_in(name, seed) for name in ("xgboost", "lstm", "tabnet")}
        self.lookback = max(getattr(member, "lookback", 0) for member in self._members.values())

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        for member in self._members.values():
            member.fit(features, outcomes)

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        return np.mean([member.predict_proba(features) for member in self._members.values()], axis=0)

    def save(self, stem: Path) -> None:
        for name, member in self._members.items():
            member.save(Path(f"{stem}-{name}"))

    def load(self, stem: Path) -> None:
        for name, member in self._members.items():
            member.load(Path(f"{stem}-{name}"))
