"""A split of the corpus as full rows of token ids, written once and memory-mapped."""

from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

import numpy as np

from hojae.encoder.packing import cell_width, fill_rows
from hojae.pretrain.vocabulary import Vocabulary

_PACKED_TOGETHER = 4_096  # passages
_ROUNDS = 4


class Rows:
    """Passages between [CLS] and [SEP], and a little padding. A long document is several; nothing is dropped."""

    def __init__(self, path: Path, length: int) -> None:
        self.ids = np.asarray(np.memmap(path.with_suffix(".ids"), np.int32, "r")).reshape(-1, length)
        self.counts = np.fromfile(path.with_suffix(".counts"), np.int64)  # of each piece

    @staticmethod
    def write(
        path: Path, encoded: Iterable[tuple[np.ndarray, np.ndarray]], vocabulary: Vocabulary, length: int
    ) -> None:
        """`encoded` gives many documents at a time: their ids end to end, and how many each has."""
        counts, room = np.zeros(len(vocabulary), np.int64), length - 2
        with path.with_suffix(".ids").open("wb") as file:
            for ids, sizes in encoded:
                passages = [min(room, left) for size in sizes.tolist() for left in range(size, 0, -room)]
                for start in range(0, len(passages), _PACKED_TOGETHER):
                    some = np.array(passages[start : start + _PACKED_TOGETHER])
                    taken, ids = np.split(ids, [some.sum()])
                    file.write((rows := _lay_out(taken, some, vocabulary, length)).data)
                    counts += np.bincount(rows.ravel(), minlength=len(counts))
        path.with_suffix(".counts").write_bytes(counts.tobytes())

    def __len__(self) -> int:
        return len(self.ids)

    def shuffled(self, start: int, count: int, seed: int) -> np.ndarray:
        """Rows from an endless reading, in which each epoch has all of them in an order of its own."""
        epochs, places = np.divmod(np.arange(start, start + count), len(self))
        for epoch in np.unique(epochs):
            places[epochs == epoch] = _permute(
                places[epochs == epoch], len(self), np.random.default_rng([seed, 0, epoch])
            )
        return self.ids[places]


def _lay_out(ids: np.ndarray, sizes: np.ndarray, vocabulary: Vocabulary, length: int) -> np.ndarray:
    """Short passages first fill the gaps beside long ones. Those that are left over go in cells."""
    lengths, cell = (sizes + 2).tolist(), cell_width(length)
    rows = [row for row in fill_rows(lengths, length) if lengths[row[0]] > cell]
    short = np.setdiff1d(np.arange(len(sizes)), [passage for row in rows for passage in row])
    cells = [short[own].tolist() for own in fill_rows((sizes[short] + 2).tolist(), cell)]
    starts, place = np.empty_like(sizes), 0
    for passages, width in (*((row, length) for row in rows), *((own, cell) for own in cells)):
        starts[passages] = list(accumulate((lengths[passage] for passage in passages[:-1]), initial=place))
        place += width
    grid = np.full(-(-place // length) * length, vocabulary.pad, np.int32)
    grid[starts], grid[starts + sizes + 1] = vocabulary.cls, vocabulary.sep
    grid[np.arange(len(ids)) + np.repeat(starts + 1 - sizes.cumsum() + sizes, sizes)] = ids
    return grid.reshape(-1, length)


def _permute(places: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Where a random permutation of range(size) sends these places, without a table of all the others.

    It is a Feistel network over the next power of four; what lands beyond `size` goes through again.
    """
    half = (size.bit_length() + 1) // 2
    keys = random.integers(2**64, size=(_ROUNDS, 2), dtype=np.uint64)
    places, beyond = places.astype(np.uint64), np.ones(len(places), bool)
    while beyond.any():
        left, right = np.divmod(places[beyond], 2**half)
        for add, multiply in keys:
            mixed = (right + add) * (multiply | 1)
            left, right = right, left ^ ((mixed ^ mixed >> 32) * (multiply | 1)) >> (64 - half)
        places[beyond] = left << half | right
        beyond = places >= size
    return places
