"""The encoder: residual blocks of dilated convolutions. States are series by steps by channels throughout."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Self

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from hojae.training.machine import reusing_memory

_STEPS_AT_ONCE = 8_192
_WORTH_ONEDNN = 512  # steps in a training batch; below this, its setting up costs more than it saves


def convolve(states: Tensor, weight: Tensor, bias: Tensor | None, dilation: int = 1) -> Tensor:
    """A convolution that keeps the length. Taps that would read only padding are left out."""
    if dilation >= states.shape[1] and weight.shape[2] > 1:
        weight = weight[:, :, 1:2]
    reach = dilation if weight.shape[2] > 1 else 0
    is_small = states.shape[0] * states.shape[1] < _WORTH_ONEDNN and torch.is_grad_enabled()
    if states.is_cpu and states.dtype == torch.float32 and torch.backends.mkldnn.is_available() and not is_small:
        # As a channels-last image, which oneDNN reads where it lies, and multiplies faster than torch's BLAS does.
        image = states.contiguous()[:, None].permute(0, 3, 1, 2)
        out = torch.mkldnn_convolution(image, weight[:, :, None], bias, (0, reach), (1, 1), (1, reach or 1), 1)
        return out.permute(0, 2, 3, 1)[:, 0]
    if reach:
        padded = functional.pad(states, (0, 0, reach, reach))
        states = torch.cat([padded[:, : -2 * reach], states, padded[:, 2 * reach :]], dim=2)
    return functional.linear(states, weight.mT.flatten(1), bias)


class Block(nn.Module):
    def __init__(self, width_in: int, width: int, is_last: bool) -> None:
        super().__init__()
        self.first, self.second = nn.Conv1d(width_in, width, 3), nn.Conv1d(width, width, 3)
        self.skip = nn.Conv1d(width_in, width, 1) if is_last else None

    def forward(self, states: Tensor, dilation: int, inside: Tensor | None = None) -> Tensor:
        """`inside` is 0 past the end of a series that is shorter than the batch, and keeps the states 0 there."""
        inner = convolve(functional.gelu(states), self.first.weight, self.first.bias, dilation)
        inner = functional.gelu(inner if inside is None else inner * inside)
        outer = convolve(inner, self.second.weight, self.second.bias, dilation)
        outer = outer + (states if self.skip is None else convolve(states, self.skip.weight, self.skip.bias))
        return outer if inside is None else outer * inside


class TS2Vec(nn.Module):
    """A step with any NaN is missing. The convolutions look both ways, but never outside the series they are given."""

    def __init__(self, channels: int, width: int = 320, hidden: int = 64, depth: int = 10) -> None:
        super().__init__()
        self.inputs = nn.Linear(channels, hidden)
        self.blocks = nn.ModuleList([*(Block(hidden, hidden, False) for _ in range(depth)), Block(hidden, width, True)])
        self.width = width

    @classmethod
    def from_weights(cls, weights: Mapping[str, np.ndarray]) -> Self:
        depth = sum(name.endswith("first.weight") for name in weights) - 1
        hidden, channels = weights["inputs.weight"].shape
        with torch.device("meta"):
            encoder = cls(channels, len(weights[f"blocks.{depth}.skip.bias"]), hidden, depth)
        encoder.load_state_dict({name: torch.tensor(value) for name, value in weights.items()}, assign=True)
        return encoder

    def forward(
        self, series: Tensor, shown: Tensor | None = None, inside: Tensor | None = None, picks: Tensor | None = None
    ) -> Tensor:
        """A vector for each step, or for each of `picks`, which has a row of places, counted across the batch, for
        each series. `shown` is False at the steps to be masked.
        """
        states = self._project(series, shown)
        # Once the dilation spans the series, no step reads another, so only the picked ones need go on.
        mixing = min((series.shape[1] - 1).bit_length(), len(self.blocks))
        for number, block in zip(range(mixing), self.blocks, strict=False):
            states = block(states, 2**number, inside)
        if picks is not None:
            states = states.flatten(0, 1).index_select(0, picks.flatten()).unflatten(0, picks.shape)
        for block in list(self.blocks)[mixing:]:
            states = block(states, series.shape[1])
        return states

    def embed(self, series: np.ndarray) -> np.ndarray:
        """One vector for each of a stack of series: the maximum over its steps."""
        return self._in_batches(series, lambda batch: self(batch).amax(1))

    def embed_steps(self, series: np.ndarray, lookback: int = 200) -> np.ndarray:
        """One vector for each step of one long series, made from that step and the `lookback` before it."""
        padded = np.pad(series, ((lookback, 0), (0, 0)), constant_values=np.nan)
        return self._in_batches(sliding_window_view(padded, lookback + 1, axis=0).mT, self._last)

    def _last(self, series: Tensor) -> Tensor:
        """After each block, only every other step can still reach the last one; so the work is that of two blocks."""
        states = self._project(series, None)
        for block in self.blocks:
            states = block(states, 1)[:, (states.shape[1] - 1) % 2 :: 2]
        return states[:, -1]

    def _project(self, series: Tensor, shown: Tensor | None) -> Tensor:
        present = ~series.isnan().any(2, keepdim=True)
        return self.inputs(series.nan_to_num()) * (present if shown is None else present & shown)

    @torch.inference_mode()
    def _in_batches(self, series: np.ndarray, embed: Callable[[Tensor], Tensor]) -> np.ndarray:
        size, like = max(1, _STEPS_AT_ONCE // series.shape[1]), self.inputs.weight
        vectors = like.new_empty((len(series), self.width))
        with reusing_memory(like.device) if len(series) > size else nullcontext():
            for first in range(0, len(series), size):
                vectors[first : first + size] = embed(like.new_tensor(series[first : first + size]))
        return vectors.cpu().numpy()
