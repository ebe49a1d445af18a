"""Masked batches. Each follows from the seed and its own number, so a run can go on from any of them."""

import math

import numpy as np
import torch

from hojae.encoder.packing import IGNORED, Batch, Packed, is_in_cells
from hojae.pretrain.rows import Rows
from hojae.pretrain.vocabulary import Vocabulary

_LONGEST_WORD = 32  # pieces; a longer run without a space, such as an address, counts as several words


class Batches:
    def __init__(self, rows: Rows, vocabulary: Vocabulary, batch_size: int, mask_rate: float, seed: int) -> None:
        self._rows, self._vocabulary, self._batch_size = rows, vocabulary, batch_size
        self._mask_rate, self._seed = mask_rate, seed
        self._swaps = np.flatnonzero(vocabulary.is_ordinary)
        self._ordinary_share = rows.counts[vocabulary.is_ordinary].sum() / rows.counts.sum()

    def __call__(self, number: int) -> Batch:
        ids = self._rows.shuffled(number * self._batch_size, self._batch_size, self._seed)
        return self._masked(ids, np.random.default_rng([self._seed, 1, number]))

    def once(self, most_rows: int) -> list[Batch]:
        """Up to so many rows, none twice. They are masked together, so that `batch_size` does not change the masks."""
        count = min(most_rows, len(self._rows))
        whole = self._masked(self._rows.shuffled(0, count, self._seed), np.random.default_rng([self._seed, 2]))
        length, batches = whole.inputs.ids.shape[1], []
        for first in range(0, count, self._batch_size):
            inputs = Packed(*(tensor[first : first + self._batch_size] for tensor in whole.inputs))
            picks = whole.picks - first * length
            own = (picks >= 0) & (picks < inputs.ids.numel()) & (whole.targets >= 0)
            batches.append(Batch(inputs, picks[own], whole.targets[own], int((inputs.texts >= 0).sum())))
        return batches

    def _masked(self, rows: np.ndarray, random: np.random.Generator) -> Batch:
        vocabulary = self._vocabulary
        in_cells = is_in_cells(torch.from_numpy(self._texts(rows))).numpy()
        grid = rows[np.argsort(~in_cells, kind="stable")].astype(np.int64)
        opens, is_real, columns = grid == vocabulary.cls, grid != vocabulary.pad, np.arange(grid.shape[1])
        positions = (columns - np.maximum.accumulate(columns * opens, 1)) * is_real
        texts = self._texts(grid)

        ids = grid.reshape(-1)  # a view: masking it masks the grid
        # Every batch has the same number of picks, so no kernel is planned or compiled twice.
        room = math.ceil(self._mask_rate * self._ordinary_share * ids.size) or 1
        picks, words = self._whole_words(ids, room, random)
        targets = np.pad(ids[picks], (0, room - len(picks)), constant_values=IGNORED)
        # As in BERT, 80% become [MASK], 10% a random piece and 10% stay; here a word's pieces share one fate.
        fate = random.random(ids.size)[words]
        swaps = random.choice(self._swaps, len(picks))
        ids[picks] = np.select([fate < 0.8, fate < 0.9], [vocabulary.mask, swaps], ids[picks])

        inputs = Packed(*map(torch.from_numpy, (grid, np.zeros_like(grid), positions, texts)))
        picks = np.pad(picks, (0, room - len(picks)))
        return Batch(inputs, torch.from_numpy(picks), torch.from_numpy(targets), int(is_real.sum()))

    def _texts(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows == self._vocabulary.pad, -1, (rows == self._vocabulary.cls).cumsum(1))

    def _whole_words(self, ids: np.ndarray, room: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The places of randomly chosen words, as many as fit `room`, and which word each belongs to."""
        places = np.flatnonzero(self._vocabulary.is_ordinary[ids])
        budget = min(room, max(1, len(places) // 2))
        starts = self._vocabulary.starts_word[ids[places]] | (ids[places - 1] == self._vocabulary.cls)
        into_word = places - np.maximum.accumulate(places * starts)
        words = (into_word % min(_LONGEST_WORD, budget) == 0).cumsum() - 1
        sizes = np.bincount(words)
        order = random.permutation(len(sizes))
        chosen = np.isin(words, order[sizes[order].cumsum() <= budget], kind="table")
        return places[chosen], words[chosen]
