"""Texts and their targets in packed batches."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from tokenizers import Encoding

from hojae.encoder.checkpoints import Checkpoint
from hojae.encoder.forward import can_pack
from hojae.encoder.packing import Batch, fill_rows, pack


class Texts:
    def __init__(self, checkpoint: Checkpoint, texts: Sequence[Encoding], targets: np.ndarray, size: int) -> None:
        self._ids = [np.array(text.ids, np.int32) for text in texts]
        self._segments = [np.array(text.type_ids, np.int8) for text in texts] if checkpoint.uses_segments else None
        self._packs, self._pad_id = can_pack(checkpoint.model.config), checkpoint.tokenizer.pad_token_id or 0
        self._targets, self._size = targets, size

    def once(self) -> list[Batch]:
        by_length = np.argsort([len(ids) for ids in self._ids], kind="stable")
        return [self._batch(by_length[start : start + self._size]) for start in range(0, len(by_length), self._size)]

    def endless(self, seed: int) -> Callable[[int], Batch]:
        places = shuffled_batches(len(self._ids), self._size, seed)
        return lambda number: self._batch(places(number))

    def _batch(self, chosen: np.ndarray) -> Batch:
        lengths = [len(self._ids[text]) for text in chosen]
        width = _cheapest_width(lengths) if self._packs else max(lengths)
        rows = fill_rows(lengths, width) if self._packs else [[place] for place in range(len(chosen))]
        laid = chosen[np.concatenate(rows)]
        inputs = pack(
            [[self._ids[text] for text in chosen[row]] for row in rows],
            width,
            self._pad_id,
            self._segments and [self._segments[text] for text in laid],
        )
        firsts = ((inputs.positions == 0) & (inputs.texts >= 0)).flatten().nonzero()[:, 0]
        return Batch(inputs, firsts, torch.from_numpy(self._targets[laid]), sum(lengths))


def shuffled_batches(count: int, size: int, seed: int) -> Callable[[int], np.ndarray]:
    """A function from a batch's number, counted through all epochs, to the places of its items among `count`."""
    per_epoch = -(-count // size)

    @lru_cache(1)
    def epoch(number: int) -> list[np.ndarray]:
        return np.array_split(np.random.default_rng([seed, number]).permutation(count), per_epoch)

    return lambda number: epoch(number // per_epoch)[number % per_epoch]


def _cheapest_width(lengths: list[int]) -> int:
    """Wider rows leave less padding but cost more attention. Multiples of 16 keep the shapes few."""
    narrowest = -(-max(lengths) // 16) * 16
    widths = range(narrowest, narrowest + 65, 16)
    return min(widths, key=lambda width: len(fill_rows(lengths, width)) * width * (512 + width))
