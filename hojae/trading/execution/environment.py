"""Many orders worked at once, a step at a time. Prices, gains and rewards are fractions of an order's mean price."""

from collections.abc import Callable
from math import prod

import numpy as np

from hojae.trading.execution.minutes import AVERAGE, CLOSE, HIGH, LOW, VOLUME, Minutes
from hojae.trading.execution.settings import PARTS, STEPS

BUY, SELL = 1, -1
PRIVATE = 2  # a state ends with what is left of the order, and how much of its time has gone
_SERIES = VOLUME + 1
_SPREAD, _FARTHEST = 2, 6  # prices are in units of two deviations of a step, and cut off at six of those


class Orders:
    """Orders that start at these rows of `minutes`, each to buy or to sell. Arrays have a column for each order."""

    def __init__(self, minutes: Minutes, starts: np.ndarray, sides: np.ndarray, impact: float = 0.0) -> None:
        self.starts, self.sides, self.volatility = starts, sides, minutes.volatility[starts]
        # The penalty is on each minute's squared share, and a step's share is spread evenly over its minutes.
        self.impact = impact / minutes.step
        self._close, self._volume = minutes.bars[starts, CLOSE], minutes.volume[starts].clip(1e-30)
        # A buyer sees the chart upside down, so one policy serves both sides and cannot learn the period's drift.
        self._scale = (-sides / (_SPREAD * self.volatility)).astype(np.float32)
        # The steps that end by the start, and then the order's own, each as its bars.
        self._chart = np.empty((2 * STEPS, minutes.step // minutes.bar, _SERIES, len(starts)), np.float32)
        for step, bars in enumerate(self._chart, -STEPS):
            self._draw(minutes, step, bars)
        prices = 1 + np.expm1(self._chart[STEPS:, :, AVERAGE] / self._scale).mean(1, dtype=float)
        self.gains = -sides * (prices / prices.mean(0) - 1)  # of trading in each step; TWAP's are their mean, zero
        self.reset()

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def bars_in_step(self) -> int:
        return self._chart.shape[1]

    def reset(self) -> None:
        self.elapsed, self.left = 0, np.full(len(self), PARTS)  # in steps, and in quarters
        self.shares = np.zeros((STEPS, len(self)))  # traded in each step

    def observe(self) -> np.ndarray:
        """The student's state, a row for each order: the last eight finished steps, as against the last close."""
        finished = self._chart[self.elapsed : self.elapsed + STEPS]
        state = self._private(prod(finished.shape[:-1]))
        seen = state[:-PRIVATE].reshape(finished.shape)
        np.subtract(finished[:, :, :VOLUME], finished[-1, -1, CLOSE], out=seen[:, :, :VOLUME])
        seen[:, :, VOLUME] = finished[:, :, VOLUME]
        return state.clip(-_FARTHEST, _FARTHEST, out=state).T

    def foresee(self) -> np.ndarray:
        """The teacher's state: how much better each step to come is than this one. The last fills the spare places."""
        state, later = self._private(STEPS - 1), (self.elapsed + np.arange(1, STEPS)).clip(max=STEPS - 1)
        state[:-PRIVATE] = (self.gains[later] - self.gains[self.elapsed]) / self.volatility
        return state.clip(-_FARTHEST, _FARTHEST, out=state).T

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Trade so many quarters of each order, or what is left of it, for these rewards. The last step finishes it."""
        traded = self.left if self.elapsed == STEPS - 1 else np.minimum(actions, self.left)
        self.shares[self.elapsed] = share = traded / PARTS
        reward = self.reward(share, self.gains[self.elapsed])
        self.elapsed, self.left = self.elapsed + 1, self.left - traded
        return reward

    def reward(self, shares: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return shares * (gains - self.impact * shares)

    def play(self, choose: "Chooser") -> np.ndarray:
        """Work every order from its start, and return the share of it traded in each step."""
        self.reset()
        for _ in range(STEPS):
            self.step(choose(self))
        return self.shares

    def _draw(self, minutes: Minutes, step: int, chart: np.ndarray) -> None:
        """Fill in one step of the chart, with prices as against the last close before the order."""
        rows = self.starts + step * minutes.step + np.arange(minutes.bar, minutes.step + 1, minutes.bar)[:, None]
        # An order that is under way has no rows yet for its later steps, and nothing looks at them.
        bars = minutes.bars.take(rows, axis=0, mode="clip").transpose(0, 2, 1)
        np.subtract(bars[:, :VOLUME], self._close, out=chart[:, :VOLUME], casting="same_kind")
        chart[:, :VOLUME] *= self._scale
        high, low = chart[:, HIGH], chart[:, LOW]
        chart[:, HIGH], chart[:, LOW] = np.maximum(high, low), np.minimum(high, low)
        chart[:, VOLUME] = np.log(0.5 + (bars[:, VOLUME] / self._volume).clip(0, 100).astype(np.float32) / 2)

    def _private(self, public: int) -> np.ndarray:
        state = np.empty((public + PRIVATE, len(self)), np.float32)
        state[-2], state[-1] = self.left * (2 / PARTS) - 1, self.elapsed * (4 / STEPS) - 2
        return state


Chooser = Callable[[Orders], np.ndarray]  # the next action of each order


def both_sides(minutes: Minutes, starts: np.ndarray, impact: float = 0.0) -> Orders:
    """A purchase at each start, and then a sale at each."""
    return Orders(minutes, np.tile(starts, 2), np.repeat([BUY, SELL], len(starts)), impact)
