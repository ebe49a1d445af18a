"""A stock model, run by torch: on a GPU, or on a CPU where OpenVINO cannot."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch

from hojae.inference.runtime import Tokens
from hojae.inference.stock import Stock
from hojae.inference.texts import limit_of

_GPU_TOKENS, _WIDTH_STEP = 8_192, 16


class Eager:
    """Kernels are chosen by shape, so a text always runs in the same one, whatever comes with it.

    `precision` is fp32, or fp16, which can overflow and so has fp32 as its `careful` twin.
    """

    def __init__(self, stock: Stock, device: str, precision: str, tokens_at_once: int | None = None) -> None:
        self._stock, self._halves = stock.to(device).eval(), precision == "fp16"
        self._device = next(stock.parameters()).device  # a bare "cuda" is another GPU in another thread
        self._limit = limit_of(stock.tokenizer)
        self._tokens_at_once = tokens_at_once or (_GPU_TOKENS if device == "cuda" else 0)
        self.careful = Eager(stock, device, "fp32", tokens_at_once) if self._halves else None

    def group_of(self, text: Tokens) -> tuple[tuple[int, int], int]:
        width, rows = self._shape(text)
        separators = text.ids.count(self._stock.separator_id)  # BART refuses a batch in which these differ
        return (width, separators), rows

    @torch.inference_mode()
    def outputs(self, batches: Iterable[Sequence[Tokens]], count: int) -> list[np.ndarray]:
        with torch.autocast(self._device.type, torch.float16, enabled=self._halves):
            # Copied, since a view would keep its batch's hidden states on the device.
            found = [self._run(batch)[: len(batch)].to(torch.float32, copy=True) for batch in batches]
        return [rows.cpu().numpy() for rows in found]  # the first wait for the device

    def _shape(self, text: Tokens) -> tuple[int, int]:
        if not self._tokens_at_once or self._stock.pad_id is None:
            return len(text.ids), 1
        width = min(-(-len(text.ids) // _WIDTH_STEP) * _WIDTH_STEP, self._limit)
        return width, max(1, self._tokens_at_once // width)

    def _run(self, batch: Sequence[Tokens]) -> torch.Tensor:
        width, rows = self._shape(batch[0])
        ids, segments, real = grid = np.zeros((3, rows, width), np.int64)
        ids[:] = self._stock.pad_id or 0
        for row, text in enumerate(batch):
            length = len(text.ids)
            ids[row, :length], segments[row, :length], real[row, :length] = text.ids, text.segments, 1
        grid[:, len(batch) :] = grid[:, :1]  # the first text fills the rows that are left
        tensors = torch.from_numpy(grid).to(self._device, non_blocking=True)
        return self._stock(tensors[0], tensors[1] if self._stock.uses_segments else None, tensors[2])
