"""The stock classifier, run by torch."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import numpy as np
import torch

from hojae.encoder.checkpoints import Checkpoint
from hojae.inference.runtime import Tokens

_GPU_TOKENS, _WIDTH_STEP = 8_192, 16


class Eager:
    """Kernels are chosen by shape, so a text always runs in the same one, whatever comes with it."""

    careful = None

    def __init__(self, checkpoint: Checkpoint, device: str, precision: str, tokens_at_once: int | None = None) -> None:
        self._model, self._device, self._halves = checkpoint.model.to(device).eval(), device, precision == "fp16"
        self._uses_segments, self._limit = checkpoint.uses_segments, checkpoint.limit
        self._pad_id, self._separator = checkpoint.model.config.pad_token_id, checkpoint.tokenizer.sep_token_id
        self._tokens_at_once = tokens_at_once or (_GPU_TOKENS if device == "cuda" else 0)

    def group_of(self, text: Tokens) -> tuple[tuple[int, int], int]:
        width, rows = self._shape(text)
        return (width, text.ids.count(self._separator)), rows  # BART refuses a batch in which those counts differ

    @torch.inference_mode()
    def logits(self, batches: Iterable[Sequence[Tokens]]) -> list[np.ndarray]:
        with torch.autocast(self._device, torch.float16) if self._halves else nullcontext():
            found = [self._model(**self._inputs(batch)).logits[: len(batch)] for batch in batches]
        return [logits.float().cpu().numpy() for logits in found]  # the first wait for the device

    def _shape(self, text: Tokens) -> tuple[int, int]:
        if not self._tokens_at_once or self._pad_id is None:
            return len(text.ids), 1
        width = min(-(-len(text.ids) // _WIDTH_STEP) * _WIDTH_STEP, self._limit)
        return width, max(1, self._tokens_at_once // width)

    def _inputs(self, batch: Sequence[Tokens]) -> dict[str, torch.Tensor]:
        width, rows = self._shape(batch[0])
        ids, segments, real = grid = np.zeros((3, rows, width), np.int64)
        ids[:] = self._pad_id or 0
        for row, text in enumerate(batch):
            ids[row, : len(text.ids)], segments[row, : len(text.ids)], real[row, : len(text.ids)] = *text, 1
        grid[:, len(batch) :] = grid[:, :1]
        tensors = torch.from_numpy(grid).to(self._device, non_blocking=True)
        inputs = {"input_ids": tensors[0], "attention_mask": tensors[2]}
        return inputs | {"token_type_ids": tensors[1]} if self._uses_segments else inputs
