"""Embedded news, laid against bars."""

from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from hojae.retrieval.index import Index, ticks
from hojae.retrieval.vectors import unit


class News:
    """The embeddings of a stream of news, in any order. Items with no text, whose rows are zeros, are left out."""

    def __init__(self, known_at: pd.Series, embeddings: np.ndarray, model_hash: str) -> None:
        self.index = Index.of(*_in_order(known_at, embeddings), model_hash)

    def extended(self, known_at: pd.Series, embeddings: np.ndarray) -> Self:
        """With more items; far quicker than starting again."""
        if not len(known_at):
            return self
        longer = copy(self)
        longer.index = self.index.extended(*_in_order(known_at, embeddings), self.index.model)
        return longer

    def by_bar(self, bars: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """For each bar, the first of the items that became known during it, and the one after its last."""
        known = ticks(self.index.items.known_at)
        return known.searchsorted(ticks(bars.time), side="right"), known.searchsorted(ticks(bars.end), side="right")

    def means(self, bars: pd.DataFrame) -> np.ndarray:
        """The direction of each bar's mean embedding; zeros for a bar with no news."""
        sums = np.zeros((len(bars), self.index.vectors.shape[1]))
        for bar, (first, stop) in enumerate(zip(*self.by_bar(bars), strict=True)):
            if first < stop:
                sums[bar] = self.index.vectors[first:stop].sum(0)
        return unit(sums)


def _in_order(known_at: pd.Series, embeddings: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Items of one moment are put in an order of their own, so that no sum depends on how they arrived."""
    given = Index.of(known_at.to_frame("known_at"), embeddings, "")
    order = np.lexsort((*given.vectors[:, :3].T, ticks(given.items.known_at)))
    order = order[np.count_nonzero(given.vectors, axis=1)[order] > 0]
    return given.items.iloc[order], given.vectors[order]
