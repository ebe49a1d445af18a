"""Labelled texts in shuffled, packed batches."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from tokenizers import Encoding

from hojae.encoder.checkpoints import Checkpoint
from hojae.encoder.forward import can_pack
from hojae.encoder.packing import Batch, fill_rows, pack


def endless(
    checkpoint: Checkpoint, texts: Sequence[Encoding], labels: np.ndarray, size: int, seed: int
) -> Callable[[int], Batch]:
    """A function from a batch's number, counted through all epochs, to that batch."""
    ids = [np.array(text.ids, np.int32) for text in texts]
    segments = [np.array(text.type_ids, np.int8) for text in texts] if checkpoint.uses_segments else None
    packs, pad_id = can_pack(checkpoint.model.config), checkpoint.tokenizer.pad_token_id or 0

    per_epoch = -(-len(ids) // size)

    @lru_cache(1)
    def epoch(number: int) -> list[np.ndarray]:
        return np.array_split(np.random.default_rng([seed, number]).permutation(len(ids)), per_epoch)

    def batch(number: int) -> Batch:
        chosen = epoch(number // per_epoch)[number % per_epoch]
        lengths = [len(ids[text]) for text in chosen]
        width = _cheapest_width(lengths) if packs else max(lengths)
        rows = fill_rows(lengths, width) if packs else [[place] for place in range(len(chosen))]
        laid = chosen[np.concatenate(rows)]
        inputs = pack(
            [[ids[text] for text in chosen[row]] for row in rows],
            width,
            pad_id,
            segments and [segments[text] for text in laid],
        )
        firsts = ((inputs.positions == 0) & (inputs.texts >= 0)).flatten().nonzero()[:, 0]
        return Batch(inputs, firsts, torch.from_numpy(labels[laid]), sum(lengths))

    return batch


def _cheapest_width(lengths: list[int]) -> int:
    """Wider rows leave less padding but cost more attention. Multiples of 16 keep the shapes few."""
    narrowest = -(-max(lengths) // 16) * 16
    widths = range(narrowest, narrowest + 65, 16)
    return min(widths, key=lambda width: len(fill_rows(lengths, width)) * width * (512 + width))
