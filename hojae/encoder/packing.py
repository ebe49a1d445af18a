"""Several texts to a row, so that next to no work is spent on padding."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

IGNORED = -100  # a target that counts for nothing


class Packed(NamedTuple):
    """Each tensor is rows by width."""

    ids: torch.Tensor
    segments: torch.Tensor  # 0 in a title, 1 in a body
    positions: torch.Tensor  # from 0 in each text
    texts: torch.Tensor  # which text a token belongs to; -1 for padding


class Batch(NamedTuple):
    inputs: Packed
    picks: torch.Tensor  # the places, counted across rows, at which to predict
    targets: torch.Tensor  # one for each pick
    tokens: int


def cell_width(width: int) -> int:
    """Attention costs the square of a row's width, so a row of short texts is laid out in cells that none crosses."""
    cell = 32 if width < 256 else 64
    return cell if width % cell == 0 else width


def is_in_cells(texts: torch.Tensor) -> torch.Tensor:
    """For each row of `Packed.texts`, whether it is so laid out."""
    cell = cell_width(texts.shape[1])
    ends, starts = texts[:, cell - 1 : -1 : cell], texts[:, cell::cell]
    return ((ends != starts) | (starts < 0)).all(1)


def fill_rows(lengths: Sequence[int], width: int) -> list[list[int]]:
    """The texts of each row, by index: longest first, each into the fullest row that still takes it."""
    rows: list[list[int]] = []
    room: list[tuple[int, int]] = []  # (free places, row), ascending
    for text in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        place = bisect_left(room, (lengths[text], 0))
        free, row = room.pop(place) if place < len(room) else (width, len(rows))
        if row == len(rows):
            rows.append([])
        rows[row].append(text)
        insort(room, (free - lengths[text], row))
    return rows


def pack(
    rows: Sequence[Sequence[np.ndarray]],
    width: int,
    pad_id: int,
    segments: Sequence[np.ndarray] | None = None,
) -> Packed:
    """Lay each row's texts end to end. `segments`, if given, has one array for each text in reading order."""
    sequences = [sequence for row in rows for sequence in row]
    lengths = np.array([len(sequence) for sequence in sequences])
    used = np.array([sum(map(len, row)) for row in rows])
    real = np.arange(width) < used[:, None]

    def spread(values: np.ndarray | int, padding: int) -> torch.Tensor:
        grid = np.full(real.shape, padding, np.int64)
        grid[real] = values
        return torch.from_numpy(grid)

    return Packed(
        ids=spread(np.concatenate(sequences), pad_id),
        segments=spread(0 if segments is None else np.concatenate(segments), 0),
        positions=spread(np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths), 0),
        texts=spread(np.repeat(np.arange(len(lengths)), lengths), -1),
    )
