"""What PPO and DDQN share: fresh orders, the reward as they learn from it, and keeping the best weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from hojae.trading.execution.environment import BUY, SELL, Orders, both_sides
from hojae.trading.execution.minutes import Minutes
from hojae.trading.execution.network import Network
from hojae.trading.execution.settings import STEPS

ORDERS, BATCH = 2048, 1024  # in an update, and decisions in a step of the optimiser
_LEARNING_RATE = 3e-3
_LOOKS = 20  # at the validation orders


class Learned(NamedTuple):
    network: Network  # as it was at its best on the validation orders
    curve: dict[int, float]  # their mean reward, by updates made


@dataclass(frozen=True)
class Practice:
    minutes: Minutes
    starts: np.ndarray  # of the training orders
    validation: Orders
    impact: float
    updates: int

    def draw(self, random: np.random.Generator) -> Orders:
        return Orders(self.minutes, random.choice(self.starts, ORDERS), random.choice([BUY, SELL], ORDERS), self.impact)

    def new_network(self, random: np.random.Generator, sees_future: bool = False) -> Network:
        return Network.new(random, both_sides(self.minutes, self.starts[:1]), sees_future)

    def keep_best(self, learning: Iterator[Network]) -> Learned:
        """`learning` yields its network after each update."""
        curve: dict[int, float] = {}
        orders = self.validation
        for update, network in enumerate(learning, 1):
            if (self.updates - update) % max(1, self.updates // _LOOKS) == 0:
                curve[update] = float(orders.reward(orders.play(network), orders.gains).sum(0).mean())
                if curve[update] == max(curve.values()):
                    best = network.copy()
        return Learned(best, curve)


class Optimiser:
    """Adam on tensors that share their memory with a network's arrays."""

    def __init__(self, network: Network, updates: int) -> None:
        self.weights = [torch.from_numpy(weight).requires_grad_() for weight in network.weights]
        self._adam, self._updates = torch.optim.Adam(self.weights, _LEARNING_RATE, fused=True), updates

    def __iter__(self) -> Iterator[float]:
        """How much of the training is left at each update. The learning rate falls with it."""
        for update in range(self._updates):
            left = 1 - update / self._updates
            self._adam.param_groups[0]["lr"] = _LEARNING_RATE * left
            yield left

    def descend(self, loss: torch.Tensor) -> None:
        self._adam.zero_grad()
        loss.backward()
        self._adam.step()


def shaped_rewards(orders: Orders) -> np.ndarray:
    """The rewards of finished orders, with what is left at each step valued as if TWAP were to trade it.

    An order's total is unchanged, and so is the best policy. But the level of the price, which no action can change
    and which drowns the rest, drops out of each step. The unit is a typical step's deviation.
    """
    left, to_come = (values[::-1].cumsum(0)[::-1] for values in (orders.shares, orders.gains))
    worth = left * to_come / np.arange(STEPS, 0, -1)[:, None]
    rewards = orders.reward(orders.shares, orders.gains) + np.diff(worth, axis=0, append=0)
    return (rewards / orders.volatility.mean()).astype(np.float32)
