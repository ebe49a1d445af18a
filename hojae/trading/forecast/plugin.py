"""A user's own model, features and labels."""

import copy
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.storage import PathLike, as_path
from hojae.trading.forecast.labels import Labeller
from hojae.trading.forecast.models import Forecaster

FeatureFunction = Callable[[pd.DataFrame, pd.DataFrame | None], pd.DataFrame]  # from bars and news, a row for each bar
PARTS = ("model", "features", "labels")


@dataclass(frozen=True)
class Plugin:
    """A run records which parts it had, but never their code: nothing in a run's folder is ever executed."""

    model: Any = None  # a `Forecaster`, which is copied for each fit, or a class or function that makes one
    features: FeatureFunction | Sequence[FeatureFunction] | None = None
    labels: Labeller | None = None
    file: str | None = None  # that defined them, to be named when a later command needs it

    def __post_init__(self) -> None:
        if not all(map(callable, [*self.functions, *([] if self.labels is None else [self.labels])])):
            raise InputError("features and labels must be functions; a table of your own columns goes in as extra")
        if self.model is not None and not all(hasattr(self.new_model(), name) for name in ("fit", "predict_proba")):
            raise InputError(f"the model {self.model!r:.60} needs the methods fit and predict_proba")

    @classmethod
    def of(cls, file: PathLike | None = None, **parts: Any) -> Self:
        """The parts that a Python file defines, and those given here in their place."""
        given = {name: part for name, part in parts.items() if part is not None}
        if file is None:
            return cls(**given)
        if not as_path(file).is_file():
            raise InputError(f"{file} is not a file; check the path")
        names = runpy.run_path(str(as_path(file)))
        if not (defined := {name: names[name] for name in PARTS if name in names}):
            raise InputError(f"{file} defines none of {', '.join(PARTS)}; use one of those names")
        return cls(**defined | given, file=str(as_path(file).resolve()))

    @property
    def parts(self) -> list[str]:
        return [name for name in PARTS if getattr(self, name) is not None]

    @property
    def functions(self) -> list[Any]:
        if self.features is None:
            return []
        return list(self.features) if isinstance(self.features, list | tuple) else [self.features]

    def new_model(self) -> Forecaster:
        makes_one = isinstance(self.model, type) or (callable(self.model) and not hasattr(self.model, "fit"))
        return self.model() if makes_one else copy.deepcopy(self.model)
