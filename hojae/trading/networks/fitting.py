"""The shared loop, for networks that fit in seconds and overfit as fast."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hojae.training.loop import Loop
from hojae.training.settings import TrainingSettings

_CHECKS = 12  # of the held-out loss, in one fit


class Rows(NamedTuple):
    """A batch. A network's forward takes one, and returns its summed loss."""

    inputs: tuple[Tensor, ...]
    targets: Tensor  # classes; a negative one is not scored

    @property
    def tokens(self) -> int:
        return self.targets.numel()


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """One thread, so that a refit gives the same weights on any number of cores. The caller's state is put back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def shuffled(places: np.ndarray, size: int, steps: int, seed: int) -> np.ndarray:
    """The places of each step's batch. An epoch runs on into the next, so no row is dropped and no batch is short."""
    size, random = min(size, len(places)), np.random.default_rng(seed)
    epochs = [random.permutation(places) for _ in range(-(-steps * size // len(places)))]
    return np.concatenate(epochs)[: steps * size].reshape(steps, size)


def fit_network(
    network: nn.Module, batches: Callable[[int], Rows], held_out: Rows, steps: int, learning_rate: float, seed: int
) -> None:
    """Leave `network` on the CPU, with the weights that did best on the rows held out; perhaps its first."""
    loop = Loop(TrainingSettings(precision="fp32", seed=seed), quiet=True)
    fit_best(loop, network, batches, [held_out], steps, learning_rate)
    network.cpu().eval()


def fit_best(
    loop: Loop,
    network: nn.Module,
    batches: Callable[[int], Rows],
    held_out: Sequence[Rows],
    steps: int,
    learning_rate: float,
) -> None:
    least, best = loop.mean_loss(network, held_out), _weights(network)
    for _ in loop.train(network, batches, steps, learning_rate, report_every=-(-steps // _CHECKS)):
        if (loss := loop.mean_loss(network, held_out)) < least:
            least, best = loss, _weights(network)
    network.load_state_dict(best)


def _weights(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}
