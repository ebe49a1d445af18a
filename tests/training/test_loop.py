from typing import NamedTuple

import pytest
import torch

from hojae import InputError
from hojae.training.loop import Loop, rate_factor
from hojae.training.settings import TrainingSettings


class Numbers(NamedTuple):
    targets: torch.Tensor
    tokens: int = 7


class Mean(torch.nn.Module):
    def __init__(self, start=0.0):
        super().__init__()
        self.guess = torch.nn.Parameter(torch.tensor([start]))

    def forward(self, batch):
        return (self.guess - batch.targets[batch.targets >= 0]).square().sum()


def train(network, targets, steps):
    return list(Loop(TrainingSettings()).train(network, lambda _: Numbers(torch.tensor(targets)), steps, 0.1, 50))


def test_the_rate_warms_up_then_decays():
    assert [rate_factor(step, 20, 0.1) for step in (1, 2, 3, 20)] == pytest.approx([1 / 2, 1, 18 / 19, 1 / 19])
    assert rate_factor(1, 1, 0.1) == 1


def test_the_loss_is_a_mean_over_real_targets():
    network = Mean()
    reports = train(network, [1.0, 3.0, -100.0], steps=220)
    assert [report.step for report in reports] == [50, 100, 150, 200, 220]
    assert reports[-1].tokens == 7 * 220
    assert (network.guess.item(), reports[-1].loss) == pytest.approx((2, 1), abs=0.01)


def test_a_batch_with_no_target_does_no_harm():
    network = Mean(0.5)
    assert train(network, [-100.0], steps=2)[-1].loss == 0
    assert network.guess.item() == 0.5


def test_a_non_finite_loss_stops_the_run():
    with pytest.raises(InputError, match="not finite by step 2, and nothing was saved"):
        train(Mean(float("nan")), [1.0], steps=2)


def test_a_batch_too_large_for_the_gpu_says_what_to_do():
    class Hungry(Mean):
        def forward(self, batch):
            raise torch.OutOfMemoryError

    with pytest.raises(InputError, match="halve batch_size"):
        train(Hungry(), [1.0], steps=1)
