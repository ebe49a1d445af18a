"""One exact index for news and charts, in which a query sees only what was known at its time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from hojae.data.errors import InputError
from hojae.retrieval.kernels import GRID, TAKEN, Copies, Items, choose, direct_distances, products_to_distances

NEVER = np.iinfo(np.int64).max
# Where unrelated stories have a cosine of 0, a copy has 0.97, and a retelling within two days 0.9.
_COPY, _RETELLING, _STORY_LIFE = 0.03, 0.1, pd.Timedelta(days=2)
_ITEMS_FOR_SPREAD = 1_000
_FEW_QUERIES = 48  # up to here, turning the vectors into floats for BLAS costs more than it saves
_DISTANCES_AT_ONCE = 2**23


class Neighbours(NamedTuple):
    """A row for each query, nearest first."""

    places: np.ndarray  # in the index; -1 where there are no more
    distances: np.ndarray  # NaN there

    @property
    def similarities(self) -> np.ndarray:
        """Of unit vectors, the cosine."""
        return 1 - self.distances**2 / 2


def ticks(times: Any) -> np.ndarray:
    """Microseconds since 1970, with `NEVER` for a missing time."""
    stamps = pd.DatetimeIndex(times).as_unit("us")
    return np.where(stamps.isna(), NEVER, stamps.to_numpy("datetime64[us]").view(np.int64))


def to_grid(vectors: np.ndarray) -> np.ndarray:
    """Vectors of length 1 or less, in whole steps. On the grid, a search's result depends on no batch or machine."""
    if vectors.dtype == np.int16:
        return vectors
    if not (np.einsum("ij,ij->i", vectors, vectors) < 1.01).all():
        raise InputError("a vector is longer than 1, or not finite; normalise the vectors first")
    return np.rint(vectors * GRID).astype(np.int16, order="C")


@dataclass(frozen=True)
class Index:
    """Items in the order in which they became known.

    `items` has `known_at`, and anything else that is to be kept. With a `start` too, the items are stretches of time
    and no two results overlap. Without it they are stories, and no result is a copy of another.
    """

    items: pd.DataFrame
    vectors: np.ndarray
    model: str  # the hash of what made the vectors

    @classmethod
    def of(cls, items: pd.DataFrame, vectors: np.ndarray, model: str) -> Self:
        if len(items) != len(vectors):
            raise InputError(f"there are {len(items)} items and {len(vectors)} vectors; give a vector for each item")
        if not items.known_at.is_monotonic_increasing:
            order = np.argsort(ticks(items.known_at), kind="stable")
            items, vectors = items.iloc[order], vectors[order]
        return cls(items.reset_index(drop=True), to_grid(vectors), model)

    def __len__(self) -> int:
        return len(self.vectors)

    def check_model(self, model: str) -> None:
        if model != self.model:
            raise InputError(
                f"the index was made by the model {self.model[:12]}, and this one is {model[:12]}; "
                "name that model, or make the index again"
            )

    def extended(self, items: pd.DataFrame, vectors: np.ndarray, model: str) -> Self:
        """With more items, which may be older than those it has."""
        self.check_model(model)
        return self.of(pd.concat([self.items, items]), np.concatenate([self.vectors, to_grid(vectors)]), model)

    def save(self, folder: Path) -> None:
        """The folder's manifest, which is the caller's to write, is to record `model`."""
        np.save(folder / "vectors.npy", self.vectors)
        self.items.to_parquet(folder / "items.parquet", index=False)

    @classmethod
    def load(cls, folder: Path, model: str) -> Self:
        return cls(pd.read_parquet(folder / "items.parquet"), np.load(folder / "vectors.npy"), model)

    def known_by(self, as_of: int) -> int:
        """How many items there were."""
        return int(self._ends.searchsorted(as_of, side="right"))

    def search(
        self,
        queries: np.ndarray,
        as_of: np.ndarray,
        k: int,
        *,
        starts: np.ndarray | None = None,
        usable_at: np.ndarray | None = None,
    ) -> Neighbours:
        """The k nearest items that each query could have used at its time. All times are `ticks`.

        `starts` is when each query's own stretch began; its neighbours have ended by then.
        `usable_at` is when each item's outcome became known, if it must be.
        """
        queries, items = to_grid(queries), self._items(usable_at)
        if queries.shape[1] != self.vectors.shape[1]:
            raise InputError(f"the queries have {queries.shape[1]} columns and the index {self.vectors.shape[1]}")
        starts = as_of if starts is None else starts
        places, costs = np.full((len(queries), k), -1), np.zeros((len(queries), k), np.int32)
        past = self.vectors[: self.known_by(as_of.max(initial=-NEVER))]
        if len(queries) <= _FEW_QUERIES:
            choose(self.distances(queries, len(past)), items, self._copies, starts, as_of, places, costs)
        else:
            floats, size = past.astype(np.float32), int(np.clip(_DISTANCES_AT_ONCE // max(len(past), 1), 64, 512))
            squares, own = _squares(floats), _squares(queries.astype(np.float32))

            def search_from(first: int) -> None:
                some = slice(first, first + size)
                products = queries[some].astype(np.float32) @ floats[: self.known_by(as_of[some].max())].T
                distances = products_to_distances(products, own[some], squares)
                choose(distances, items, self._copies, starts[some], as_of[some], places[some], costs[some])

            _on_all_cores(search_from, range(0, len(queries), size))
        return Neighbours(places, np.where(places < 0, np.nan, np.sqrt(costs) / GRID))

    def distances(self, queries: np.ndarray, count: int) -> np.ndarray:
        """From a few queries to the first `count` items, in squared steps."""
        distances = np.empty((len(queries), count), np.int32)
        direct_distances(to_grid(queries), self.vectors[:count], distances)
        return distances

    def best(self, scores: np.ndarray, as_of: int, k: int) -> np.ndarray:
        """The places of the k highest of `scores`, one for each item known by then; NaN rules an item out."""
        costs = np.where(np.isnan(scores), TAKEN, scores.astype(float).clip(-100, 100) * -(2**24)).astype(np.int32)
        places, moment = np.full((1, k), -1), np.array([as_of])
        choose(costs[None], self._items(None), self._copies, moment, moment, places, np.zeros((1, k), np.int32))
        return places[places >= 0]

    @cached_property
    def _ends(self) -> np.ndarray:
        return ticks(self.items.known_at)

    @cached_property
    def _starts(self) -> np.ndarray:
        return ticks(self.items.start) if "start" in self.items else self._ends

    @cached_property
    def _copies(self) -> Copies:
        """Some embedders give unrelated texts a cosine of 0.8, so the scale comes from the earliest items."""
        first = self.vectors[:_ITEMS_FOR_SPREAD].astype(np.int64)
        spreads = np.maximum.accumulate(np.append(0, (np.diff(first, axis=0) ** 2).sum(1)))
        life = _STORY_LIFE // pd.Timedelta(microseconds=1)
        return Copies(_COPY, _RETELLING, life, np.array([-1]) if "start" in self.items else spreads)

    def _items(self, usable_at: np.ndarray | None) -> Items:
        return Items(self.vectors, self._starts, self._ends, self._ends if usable_at is None else usable_at)


def _on_all_cores(work: Callable[[int], None], jobs: range) -> None:
    """BLAS's threads would idle while neighbours are chosen, so each takes whole jobs instead."""
    threads = max((library["num_threads"] for library in _blas().info()), default=None)
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, jobs))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors).astype(np.int32)
