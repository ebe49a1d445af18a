"""Fitting the encoder on two overlapping, masked crops of each series."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hojae.data.errors import InputError
from hojae.data.terminal import progress
from hojae.encoder.layers import dropout
from hojae.retrieval.settings import TS2VecSettings
from hojae.retrieval.ts2vec.encoder import TS2Vec
from hojae.retrieval.ts2vec.loss import hierarchical_loss
from hojae.training.loop import Loop
from hojae.training.machine import reusing_memory
from hojae.training.settings import TrainingSettings


class Views(NamedTuple):
    """Both crops of every series in one batch, each starting at step 0, so that one pass serves them all."""

    series: Tensor
    shown: Tensor  # False where a step is masked
    inside: Tensor  # False past a crop's end
    overlap: Tensor  # the places, counted across the batch, of the steps that both crops hold
    targets: Tensor  # one for each series
    tokens: int


class Contrast(nn.Module):
    def __init__(self, encoder: TS2Vec) -> None:
        super().__init__()
        self.encoder, self.dropout = encoder, nn.Dropout(0.1)

    def forward(self, views: Views) -> Tensor:
        inside = views.inside.to(views.series.dtype)
        shared = dropout(self.dropout, self.encoder(views.series, views.shown, inside, views.overlap.flatten(0, 1)))
        return hierarchical_loss(shared.unflatten(0, (2, -1))) * len(views.targets)


def fit_ts2vec(series: np.ndarray, settings: TS2VecSettings) -> TS2Vec:
    """Fit on series by steps by channels, with NaN for what is missing. The weights are the mean over all steps."""
    if series.ndim != 3 or series.shape[1] < 2 or np.isinf(series).any() or np.isnan(series).all():
        raise InputError(f"TS2Vec needs finite series by 2 or more steps by channels, and got shape {series.shape}")
    steps = settings.steps or (200 if series.size <= 100_000 else 600)
    loop = Loop(TrainingSettings(precision="fp32"))
    with torch.random.fork_rng(), reusing_memory(loop.device), progress("Fitting TS2Vec", steps) as advance:
        torch.manual_seed(settings.seed)
        network = Contrast(TS2Vec(series.shape[2], settings.width, settings.hidden, settings.depth)).to(loop.device)
        averaged = deepcopy(network.encoder).requires_grad_(False)
        weights, means = tuple(network.parameters()), tuple(averaged.parameters())
        optimizer = torch.optim.AdamW(weights, fused=True)
        for step, views in enumerate(islice(_batches(series, settings), steps), 2):
            loop.step(network, network, optimizer, [views], settings.learning_rate, clip=False)
            with torch.no_grad():
                torch._foreach_lerp_(means, weights, 1 / step)
            advance(1)
    return averaged.cpu()


def draw_cut(length: int, random: np.random.Generator) -> tuple[int, int, int]:
    """How many steps the first crop has to itself, how many both have, and how many the second has to itself."""
    shared = int(random.integers(2, length + 1))
    start = int(random.integers(length - shared + 1))
    return int(random.integers(start + 1)), shared, int(random.integers(length - shared - start + 1))


def crop(series: np.ndarray, random: np.random.Generator) -> Views:
    count, length, _ = series.shape
    before, shared, after = draw_cut(length, random)
    firsts = random.integers(length - before - shared - after + 1, size=count)
    lengths = np.repeat([before + shared, shared + after], count)
    width = _rounded(int(lengths.max()), length)
    steps = np.concatenate([firsts, firsts + before])[:, None] + np.arange(width)
    inside = (np.arange(width) < lengths[:, None])[..., None]
    overlap = (np.arange(2 * count) * width + np.repeat([before, 0], count))[:, None] + np.arange(shared)
    arrays = (
        series[np.tile(np.arange(count), 2)[:, None], steps.clip(max=length - 1)],
        inside & (random.random(inside.shape) < 0.5),
        inside,
        overlap.reshape(2, count, shared),
        np.arange(count),
    )
    return Views._make([*map(torch.from_numpy, arrays), int(lengths.sum())])


def _rounded(width: int, length: int) -> int:
    """oneDNN compiles kernels for each new shape, which takes longer than a step; so there are only eight widths."""
    grain = -(-length // 8)
    return min(-(-width // grain) * grain, length)


def _batches(series: np.ndarray, settings: TS2VecSettings) -> Iterator[Views]:
    series, random = series.astype(np.float32), np.random.default_rng(settings.seed)
    if (pieces := series.shape[1] // settings.longest) > 1:
        padded = np.pad(series, ((0, 0), (0, -series.shape[1] % pieces), (0, 0)), constant_values=np.nan)
        series = padded.reshape(len(series) * pieces, -1, series.shape[2])
    series = series[~np.isnan(series).all((1, 2))]
    size = min(settings.batch_size, len(series))
    while True:
        for chosen in random.permutation(len(series))[: len(series) // size * size].reshape(-1, size):
            first = random.integers(max(series.shape[1] - settings.longest, 0) + 1)
            yield crop(series[chosen, first : first + settings.longest], random)
