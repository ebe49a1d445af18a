"""The one network of every learner. It runs on numpy arrays, so that working an order needs no torch."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from hojae.trading.execution.environment import PRIVATE, Orders
from hojae.trading.execution.settings import PARTS

ACTIONS = PARTS + 1
_HIDDEN = (64, 32)
# An action beyond what is left does the same as a smaller one, and would split its probability. By quarters left:
BARRED = np.triu(np.full((ACTIONS, ACTIONS), -1e4, np.float32), 1)


def forward(weights: list[Any], states: Any) -> Any:
    """A score for each action, and then the state's value; on arrays, or on tensors for training."""
    for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        states = states @ matrix + bias
        states = np.maximum(states, 0) if isinstance(states, np.ndarray) else states.relu()
    return states @ weights[-2] + weights[-1]


@dataclass(frozen=True)
class Network:
    weights: list[np.ndarray]  # each layer's matrix and bias
    sees_future: bool = False

    @classmethod
    def new(cls, random: np.random.Generator, like: Orders, sees_future: bool = False) -> "Network":
        weights = []
        for inputs, outputs in pairwise((cls([], sees_future).state(like).shape[1], *_HIDDEN, ACTIONS + 1)):
            weights += [random.normal(0, min(inputs, _HIDDEN[0]) ** -0.5, (inputs, outputs)), np.zeros(outputs)]
        weights[-2] *= 0.01
        return cls([weight.astype(np.float32) for weight in weights], sees_future)

    @classmethod
    def load(cls, path: Path) -> "Network":
        """In double precision, so that the other orders in a batch cannot tip a close choice."""
        saved = load_file(path)
        return cls([saved[str(place)].astype(float) for place in range(len(saved))])

    def save(self, path: Path) -> None:
        save_file({str(place): weight for place, weight in enumerate(self.weights)}, path)

    def copy(self) -> "Network":
        return Network([weight.copy() for weight in self.weights], self.sees_future)

    def state(self, orders: Orders) -> np.ndarray:
        if self.sees_future:
            return orders.foresee()
        state = orders.observe()
        if orders.bars_in_step > 1:  # a step's minutes are nearly alike, so together they should weigh as its one bar
            state[:, :-PRIVATE] /= orders.bars_in_step
        return state

    def __call__(self, orders: Orders) -> np.ndarray:
        """The best action of each order."""
        return (forward(self.weights, self.state(orders))[:, :ACTIONS] + BARRED[orders.left]).argmax(1)
