"""What a kind of model has to tell, to be exported, checked and run like any other."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hojae.inference.runtime import Advance, Runtime, Tokens

if TYPE_CHECKING:
    from hojae.inference.stock import Stock


class Task(NamedTuple):
    name: str
    load: Callable[[Path, str, str | None], "Stock"]  # from a folder, its name for the user, and an attention kernel
    results: Callable[[Runtime, Sequence[Tokens], Advance | None], np.ndarray]  # a row for each text
    tolerances: Mapping[str, float]  # for each precision that may be used, how far off a number of a probe may be

    def agreement(self, ours: np.ndarray, stock: np.ndarray, precision: str) -> dict[str, float]:
        gap = float(np.nan_to_num(np.abs(ours - stock), nan=1).max())
        return {"largest_gap": gap, "passed": gap <= self.tolerances[precision]}
