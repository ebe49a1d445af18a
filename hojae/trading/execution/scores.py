"""Reward, price advantage and gain-loss ratio, with intervals.

Neighbouring orders share most of their minutes, and coins move together. So the orders of one moment are summed over
symbols and sides, and moments are resampled in blocks of several orders' length. Seeds are resampled with them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from hojae.trading.bootstrap import block_length, interval, resampled_means
from hojae.trading.execution.environment import SELL, Orders
from hojae.trading.execution.settings import STEPS

_EVEN = 1e-12  # an advantage this small is rounding


class Outcome(NamedTuple):
    """Of one method: a row for each seed, and a column for each order."""

    reward: np.ndarray
    advantage: np.ndarray

    @classmethod
    def of(cls, orders: Orders, shares: np.ndarray) -> "Outcome":
        advantage = (shares * orders.gains).sum(1)
        return cls(orders.reward(shares, orders.gains).sum(1), advantage * (np.abs(advantage) > _EVEN))


class Estimate(NamedTuple):
    """A mean over orders and seeds, and the same in each resample. All of a `Sample`'s are resampled alike."""

    value: float
    draws: np.ndarray

    def figures(self, name: str) -> dict[str, Any]:
        """As two figures. A ratio with nothing below the line has neither."""
        if not np.isfinite(self.value):
            return {name: None, f"{name}_interval": None}
        return {name: float(self.value), f"{name}_interval": interval(self.draws[np.isfinite(self.draws)])}


class Sample:
    """The test orders that are `chosen`, given the moment and the side of every one."""

    def __init__(self, moments: np.ndarray, sides: np.ndarray, chosen: np.ndarray) -> None:
        self._chosen, self._is_sale = chosen, sides == SELL
        self._moments = np.unique(moments[chosen], return_inverse=True)[1]
        self._widening = _widening(self._moments.max() + 1)

    def mean(self, values: np.ndarray, among: Any = True) -> Estimate:
        value, draws = self._resampled(values, among)
        return Estimate(value, value + self._widening * (draws - value))

    def gain_loss_ratio(self, advantage: np.ndarray) -> Estimate:
        gain, loss = self._resampled(advantage, advantage > 0), self._resampled(-advantage, advantage < 0)
        ratio = gain.value / loss.value
        return Estimate(ratio, ratio * (gain.draws / loss.draws / ratio) ** self._widening)

    def _resampled(self, values: np.ndarray, among: Any) -> Estimate:
        among = np.broadcast_to(among, values.shape)[:, self._chosen]
        terms = np.concatenate([values[:, self._chosen] * among, among])
        by_moment = np.array([np.bincount(self._moments, row) for row in terms]).T
        draws = resampled_means(by_moment).reshape(-1, 2, len(values))
        seeds = np.random.default_rng(1).integers(len(values), size=(len(draws), 1, len(values)))
        with np.errstate(invalid="ignore"):
            totals, counts = np.take_along_axis(draws, seeds, 2).sum(2).T
            return Estimate(terms[: len(values)].sum() / among.sum(), totals / counts)

    def table(self, outcomes: dict[str, Outcome]) -> dict[str, Any]:
        """Each figure by method."""
        rows = {method: self.scores(outcome) for method, outcome in outcomes.items()}
        names = next(iter(rows.values()))
        return {"orders": len(self._moments)} | {
            name: {method: rows[method][name] for method in rows} for name in names
        }

    def scores(self, outcome: Outcome) -> dict[str, Any]:
        reward, advantage = outcome
        return {
            **self.mean(reward).figures("reward"),
            **self.mean(advantage).figures("price_advantage"),
            **self.mean(advantage, self._is_sale).figures("price_advantage_selling"),
            **self.gain_loss_ratio(advantage).figures("gain_loss_ratio"),
        }

    def lead(self, ours: Outcome, theirs: Outcome) -> dict[str, Any]:
        """Order by order, and seed by seed."""
        reward, advantage = self.mean(ours.reward - theirs.reward), self.mean(ours.advantage - theirs.advantage)
        return reward.figures("reward") | advantage.figures("price_advantage")


def _widening(moments: int) -> float:
    """By how much resampled blocks understate the doubt: they are few, and their edges cut through orders' overlap.

    Without this, a test of six days finds a gain on a random walk in one case of 15, where it should in one of 40.
    """
    block = block_length(moments)
    blocks = max(2, moments // block)
    variance_kept = (1 - 1 / blocks) * max(1 - STEPS / (3 * block), 1 / STEPS)
    return stdtrit(blocks - 1, 0.975) / ndtri(0.975) / np.sqrt(variance_kept)  # Student's quantile over the normal
