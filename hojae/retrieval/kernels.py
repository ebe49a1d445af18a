"""The index's inner loops. Vectors are whole numbers, so a distance is exact in whatever order it is summed."""

from typing import NamedTuple

import numpy as np
from numba import njit

# A unit vector's length in whole steps. Its square is below 2**24, so float32 holds every partial sum of a product.
GRID = 4_000
TAKEN = np.iinfo(np.int32).max


class Items(NamedTuple):
    vectors: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    usable_at: np.ndarray


class Copies(NamedTuple):
    """How close two items must be to count as one, as shares of the squared distance between unrelated ones."""

    always: float
    nearby: float  # if they are also near in time
    near: int  # microseconds
    spreads: np.ndarray  # that distance, as the first 1, 2, 3... items show it; negative if nothing is a copy


@njit(cache=True, nogil=True)
def _distance(first: np.ndarray, second: np.ndarray) -> int:
    total = np.int32(0)
    for column in range(len(first)):
        gap = np.int16(first[column] - second[column])  # kept narrow, so that many are multiplied at once
        total = np.int32(total + np.int32(gap) * np.int32(gap))
    return total  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def direct_distances(queries: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """For a few queries: the vectors are read once, as they are stored."""
    for item in range(len(vectors)):
        for query in range(len(queries)):
            out[query, item] = _distance(queries[query], vectors[item])


@njit(cache=True, nogil=True)
def products_to_distances(products: np.ndarray, query_squares: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """In place."""
    distances = products.view(np.int32)
    for query in range(len(products)):
        row, out, own = products[query].copy(), distances[query], query_squares[query]
        for item in range(len(row)):
            out[item] = own + squares[item] - 2 * np.int32(row[item])
    return distances


@njit(cache=True, nogil=True)
def _least(values: np.ndarray) -> int:
    least = np.int32(TAKEN)
    for place in range(len(values)):
        least = min(least, values[place])
    return least  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def _first(values: np.ndarray, wanted: int) -> int:
    place = 0
    while values[place] != wanted:
        place += 1
    return place


@njit(cache=True, nogil=True)
def _repeats(items: Items, copies: Copies, spread: int, item: int, chosen: np.ndarray) -> bool:
    for other in chosen:
        if items.starts[item] < items.ends[other] and items.starts[other] < items.ends[item]:
            return True
    if spread >= 0:
        for other in chosen:
            share = copies.nearby if abs(items.ends[item] - items.ends[other]) <= copies.near else copies.always
            if _distance(items.vectors[item], items.vectors[other]) <= share * spread:
                return True
    return False


@njit(cache=True, nogil=True)
def choose(
    costs: np.ndarray,
    items: Items,
    copies: Copies,
    query_starts: np.ndarray,
    as_of: np.ndarray,
    places: np.ndarray,
    chosen_costs: np.ndarray,
) -> None:
    """Fill each query's row of `places` with the cheapest items that it may use, the earlier of two equals first.

    Each block's least cost is kept, so items come off in order at the price of a block apiece, and it does not
    matter how many are turned away. `costs` is used up.
    """
    for query in range(len(costs)):
        row = costs[query, : np.searchsorted(items.ends, as_of[query], side="right")]
        size = 128 if len(row) < 2**17 else 1024
        blocks = np.empty(-(-len(row) // size), np.int32)
        for block in range(len(blocks)):
            blocks[block] = _least(row[block * size : (block + 1) * size])
        found, spread = 0, copies.spreads[min(len(row), len(copies.spreads)) - 1]
        while found < places.shape[1]:
            cost = _least(blocks)
            if cost == TAKEN:
                break
            block = _first(blocks, cost)
            within = row[block * size : (block + 1) * size]
            item = block * size + _first(within, cost)
            row[item] = TAKEN
            blocks[block] = _least(within)
            if items.usable_at[item] > as_of[query] or items.ends[item] > query_starts[query]:
                continue
            if not _repeats(items, copies, spread, item, places[query, :found]):
                places[query, found], chosen_costs[query, found] = item, cost
                found += 1
