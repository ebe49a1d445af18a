"""A user's own model, features and labels."""

import copy
import runpy
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.storage import PathLike, as_path
from hojae.trading.forecast.labels import Labeller
from hojae.trading.forecast.models import Forecaster

FeatureFunction = Callable[[pd.DataFrame, pd.DataFrame | None], pd.DataFrame]  # from bars and news, a row for each bar
PARTS = ("model", "features", "labels")
_NOT_THEIRS = ("<frozen", str(Path(__file__).parents[2]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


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
        if self.model is not None and not all(hasattr(self._made(), name) for name in ("fit", "predict_proba")):
            raise InputError(f"the model {self.model!r:.60} needs the methods fit and predict_proba")

    @classmethod
    def of(cls, file: PathLike | None = None, **parts: Any) -> Self:
        """The parts that a Python file defines, and those given here in their place."""
        given = {name: part for name, part in parts.items() if part is not None}
        if file is None:
            return cls(**given)
        if not as_path(file).is_file():
            raise InputError(f"{file} is not a file; check the path")
        with your_code("plug-in"):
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

    @property
    def own_labels(self) -> Labeller | None:
        return self.labels and your_code("labels")(self.labels)

    def new_model(self) -> Forecaster:
        return _Own(self._made())

    def _made(self) -> Any:
        makes_one = isinstance(self.model, type) or (callable(self.model) and not hasattr(self.model, "fit"))
        with your_code("model"):
            return self.model() if makes_one else copy.deepcopy(self.model)


@contextmanager
def your_code(part: str) -> Iterator[None]:
    """What a user's code raises is their mistake, told in one line. In Python its traceback follows as the cause."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THEIRS)]
        place = f" in {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
        problem = str(error).strip().partition("\n")[0]
        raise InputError(f"your {part} raised {type(error).__name__}{place}: {problem}") from error


class _Own:
    """A user's model, whose errors are named as theirs."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        with your_code("model"):
            self._model.fit(features, outcomes)

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        with your_code("model"):
            return self._model.predict_proba(features)
