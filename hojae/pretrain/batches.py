"""Shuffled, packed and masked batches, all decided by the seed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np
import torch

from hojae.encoder.packing import IGNORED, Batch, fill_rows, pack
from hojae.pretrain.tokenizer.settings import CLS, MASK, PAD, SPECIAL_TOKENS
from hojae.pretrain.tokens import Passages

_PACKED_TOGETHER = 4_096  # passages
_LONGEST_WORD = 32  # pieces; a longer run without a space, such as an address, counts as several words
_FIRST_ORDINARY = len(SPECIAL_TOKENS)


@dataclass(frozen=True)
class Batcher:
    length: int
    batch_size: int
    mask_rate: float
    word_starts: np.ndarray

    def endless(self, passages: Passages, seed: int) -> Iterator[Batch]:
        """Epoch after epoch, each in a new order and under new masks."""
        rows = (row for epoch in count() for row in self._rows(passages, np.random.default_rng([seed, 0, epoch])))
        return self._batches(rows, seed)

    def once(self, passages: Passages) -> Iterator[Batch]:
        """One pass under masks that no seed changes, so that held-out losses compare between runs."""
        return self._batches(self._rows(passages, np.random.default_rng(0)), seed=0)

    def _rows(self, passages: Passages, random: np.random.Generator) -> Iterator[list[np.ndarray]]:
        order = random.permutation(len(passages))
        for start in range(0, len(order), _PACKED_TOGETHER):
            chosen = order[start : start + _PACKED_TOGETHER]
            rows = fill_rows(passages.lengths[chosen].tolist(), self.length)
            random.shuffle(rows)
            for row in rows:
                yield [passages[index] for index in chosen[row]]

    def _batches(self, rows: Iterator[list[np.ndarray]], seed: int) -> Iterator[Batch]:
        for number, taken in enumerate(iter(lambda: list(islice(rows, self.batch_size)), [])):
            yield self._masked(taken, np.random.default_rng([seed, 1, number]))

    def _masked(self, rows: list[list[np.ndarray]], random: np.random.Generator) -> Batch:
        inputs = pack(rows, self.length, PAD)
        ids = inputs.ids.numpy().reshape(-1)  # a view: masking it masks the inputs
        tokens = int((ids != PAD).sum())
        # Every full batch has the same number of picks, so no kernel is planned twice.
        room = max(1, round(self.mask_rate * ids.size))
        picks, words = self._whole_words(ids, random)
        targets = np.pad(ids[picks], (0, room - len(picks)), constant_values=IGNORED)

        # As in BERT, 80% become [MASK], 10% a random piece and 10% stay; here a word's pieces share one fate.
        fate = random.random(ids.size)[words]
        swaps = random.integers(_FIRST_ORDINARY, len(self.word_starts), len(picks))
        ids[picks] = np.select([fate < 0.8, fate < 0.9], [MASK, swaps], ids[picks])
        picks = np.pad(picks, (0, room - len(picks)))
        return Batch(inputs, torch.from_numpy(picks), torch.from_numpy(targets), tokens)

    def _whole_words(self, ids: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The places of randomly chosen words, up to the mask rate, and which word each belongs to."""
        places = np.flatnonzero(ids >= _FIRST_ORDINARY)
        budget = max(1, round(self.mask_rate * len(places)))
        starts = self.word_starts[ids[places]] | (ids[places - 1] == CLS)
        into_word = places - np.maximum.accumulate(places * starts)
        words = (into_word % min(_LONGEST_WORD, budget) == 0).cumsum() - 1
        sizes = np.bincount(words)
        order = random.permutation(len(sizes))
        chosen = np.isin(words, order[sizes[order].cumsum() <= budget])
        return places[chosen], words[chosen]
