"""PPO as Oracle Policy Distillation uses it: clipped, held near the last policy, and pulled towards a teacher."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from hojae.trading.execution.environment import Chooser, Orders
from hojae.trading.execution.network import ACTIONS, BARRED, Network, forward
from hojae.trading.execution.practice import BATCH, Optimiser, Practice, shaped_rewards
from hojae.trading.execution.settings import STEPS

Teacher = Callable[[Orders], Chooser]  # is shown the orders, and then asked at each of the student's states
Rewards = Callable[[Orders], np.ndarray]  # of each step of finished orders

_PASSES = 2
_CLIP, _ENTROPY = 0.3, 0.01
_TRACE = 0.8  # the lambda of the advantage: the paper's is 0, and its code's 1
_FIRST_LEASH, _DRIFTS = 0.5, (0.005, 0.02)  # the weight of the KL divergence, and the range that it aims for
_PATIENCE = 2.5  # a head start for waiting, without which a new policy ends most orders before their later steps


class Decisions(NamedTuple):
    states: torch.Tensor
    barred: torch.Tensor
    actions: torch.Tensor
    taught: torch.Tensor
    log_chances: torch.Tensor  # of every action, under the policy that chose
    advantages: torch.Tensor
    returns: torch.Tensor


def ppo(
    practice: Practice,
    seed: int,
    *,
    sees_future: bool = False,
    teacher: Teacher | None = None,
    distillation: float = 0.0,
    rewards: Rewards = shaped_rewards,
) -> Iterator[Network]:
    """Yield the network after each update. A seed gives students with and without a teacher the same start."""
    random, leash = np.random.default_rng(seed), _FIRST_LEASH
    network = practice.new_network(random, sees_future)
    network.weights[-1][0] = _PATIENCE
    optimiser = Optimiser(network, practice.updates)
    for _ in optimiser:
        decisions = _explore(network, practice.draw(random), teacher, rewards, random)
        for _ in range(_PASSES):
            order = torch.from_numpy(random.permutation(len(decisions.states)))
            for rows in order.tensor_split(max(1, len(order) // BATCH)):
                batch = Decisions._make(column.index_select(0, rows) for column in decisions)
                loss, drift = _loss(forward(optimiser.weights, batch.states), batch, leash, distillation)
                optimiser.descend(loss)
        leash *= 1.5 if drift > _DRIFTS[1] else 0.5 if drift < _DRIFTS[0] else 1
        yield network


def verdict_rewards(orders: Orders) -> np.ndarray:
    """Lin and Beling's, at the end alone: -1 if TWAP's price was better, and 1 if it was beaten by a tenth."""
    advantage, rewards = (orders.shares * orders.gains).sum(0), np.zeros(orders.shares.shape, np.float32)
    last = STEPS - 1 - (orders.shares[::-1] > 0).argmax(0)
    rewards[last, np.arange(len(orders))] = (advantage >= 0.1) * 1.0 - (advantage < 0)
    return rewards


def _explore(
    network: Network, orders: Orders, teacher: Teacher | None, rewards: Rewards, random: np.random.Generator
) -> Decisions:
    """Work the orders by sampled actions, and keep the steps at which there was a choice."""
    ask, steps = teacher(orders) if teacher else None, []
    for _ in range(STEPS - 1):
        state, left = network.state(orders), orders.left
        outputs = forward(network.weights, state)
        scores = outputs[:, :ACTIONS] + BARRED[left]
        actions = (scores + random.gumbel(size=scores.shape)).argmax(1)
        steps.append((state, left, actions, ask(orders) if ask else actions, scores, outputs[:, ACTIONS] * (left > 0)))
        orders.step(actions)
    orders.step(orders.left)
    states, left, actions, taught, scores, values = map(np.stack, zip(*steps, strict=True))

    earned, advantages = rewards(orders), np.empty_like(values)
    to_come = earned[-1]
    for step in reversed(range(STEPS - 1)):
        advantages[step] = earned[step] + to_come - values[step]
        to_come = values[step] + _TRACE * advantages[step]

    is_open = left > 0
    columns = states, BARRED[left], actions[..., None], taught[..., None].astype(int), scores, advantages
    decisions = Decisions._make(torch.from_numpy(column[is_open]) for column in (*columns, values + advantages))
    return decisions._replace(log_chances=decisions.log_chances.log_softmax(1))


def _loss(outputs: torch.Tensor, batch: Decisions, leash: float, distillation: float) -> tuple[torch.Tensor, float]:
    """The loss, and how far the policy has drifted from the one that chose."""
    log_chances = (outputs[:, :ACTIONS] + batch.barred).log_softmax(1)
    change = log_chances - batch.log_chances
    ratio = change.gather(1, batch.actions)[:, 0].exp()
    gain = torch.minimum(ratio * batch.advantages, ratio.clip(1 - _CLIP, 1 + _CLIP) * batch.advantages)
    drift = -(batch.log_chances.exp() * change).sum(1)
    entropy = -(log_chances.exp() * log_chances).sum(1)
    error = (outputs[:, ACTIONS] - batch.returns).square()
    imitation = log_chances.gather(1, batch.taught)[:, 0]
    loss = -gain + leash * drift - _ENTROPY * entropy + error - distillation * imitation
    return loss.mean(), float(drift.detach().mean())
