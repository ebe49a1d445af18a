"""The baseline of Ning, Lin and Jaimungal, "Double Deep Q-Learning for Optimal Execution"."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from hojae.trading.execution.environment import Orders
from hojae.trading.execution.network import ACTIONS, BARRED, Network, forward
from hojae.trading.execution.practice import BATCH, Optimiser, Practice, shaped_rewards
from hojae.trading.execution.settings import STEPS

_REMEMBERED = 8  # updates' orders
_REPLAYS = 20  # batches in an update, about as many as PPO takes
_LEAST_EXPLORING = 0.05


class Transitions(NamedTuple):
    states: torch.Tensor
    actions: torch.Tensor
    rewards: torch.Tensor
    next_states: torch.Tensor
    next_barred: torch.Tensor
    goes_on: torch.Tensor


def ddqn(practice: Practice, seed: int) -> Iterator[Network]:
    """Yield the network after each update. Its scores are the actions' values."""
    random = np.random.default_rng(seed)
    network, memory = practice.new_network(random), deque[Transitions](maxlen=_REMEMBERED)
    optimiser = Optimiser(network, practice.updates)
    for left in optimiser:
        memory.append(_explore(network, practice.draw(random), max(left / 2, _LEAST_EXPLORING), random))
        target = [weight.detach().clone() for weight in optimiser.weights]
        for _ in range(_REPLAYS):
            remembered = memory[random.integers(len(memory))]
            rows = torch.from_numpy(random.integers(len(remembered.states), size=BATCH))
            batch = Transitions._make(column.index_select(0, rows) for column in remembered)
            with torch.no_grad():  # the network picks the next action, and its earlier copy values it
                picked = (forward(optimiser.weights, batch.next_states)[:, :ACTIONS] + batch.next_barred).argmax(1)
                later = forward(target, batch.next_states).gather(1, picked[:, None])[:, 0] * batch.goes_on
            values = forward(optimiser.weights, batch.states).gather(1, batch.actions[:, None])[:, 0]
            optimiser.descend((values - batch.rewards - later).square().mean())
        yield network


def _explore(network: Network, orders: Orders, exploring: float, random: np.random.Generator) -> Transitions:
    steps = []
    for _ in range(STEPS):
        # Half of the random actions wait, or few orders would reach their later steps.
        guesses = random.integers(orders.left + 1) * random.integers(2, size=len(orders))
        actions = np.where(random.random(len(orders)) < exploring, guesses, network(orders))
        steps.append((network.state(orders), orders.left, actions))
        orders.step(actions)
    states, left, actions = map(np.stack, zip(*steps, strict=True))
    rewards, goes_on = shaped_rewards(orders), left[1:] > 0
    rewards[-2] += rewards[-1]  # the last step leaves no choice, so it counts with the one before
    goes_on[-1] = False
    columns = states[:-1], actions[:-1], rewards[:-1], states[1:], BARRED[left[1:]], goes_on
    return Transitions._make(torch.from_numpy(column[left[:-1] > 0]) for column in columns)
