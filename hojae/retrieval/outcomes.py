"""What followed each bar. Retrieval is told this, and knows nothing of how it is labelled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.retrieval.index import NEVER, ticks


@dataclass(frozen=True)
class Outcomes:
    labels: list[str]
    values: np.ndarray  # for each bar: 1 under its label and 0 under the others, then its return
    known_at: np.ndarray  # in ticks

    @classmethod
    def of(cls, outcomes: pd.DataFrame, bars: pd.DataFrame) -> Self:
        """From a row for each bar: a categorical `label` (NaN while unknown), `next_return` and `known_at`."""
        if len(outcomes) != len(bars):
            raise InputError(f"there are {len(bars)} bars and {len(outcomes)} outcomes; give one for each bar")
        labels, codes = list(outcomes.label.cat.categories), outcomes.label.cat.codes.to_numpy()
        values = np.column_stack([codes[:, None] == np.arange(len(labels)), outcomes.next_return.to_numpy(float)])
        return cls(labels, values, np.where((codes < 0) | np.isnan(values[:, -1]), NEVER, ticks(outcomes.known_at)))


def running_means(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each query and rank, the mean of `values` over its neighbours so far; NaN where it has none."""
    found = places[..., None] >= 0
    counts = found.cumsum(1)
    return np.where(found, values[places], 0).cumsum(1) / np.where(counts, counts, np.nan)
