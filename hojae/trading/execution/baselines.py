"""Schedules that are fixed when the order starts, as the share traded in each step."""

import numpy as np

from hojae.trading.execution.environment import Orders
from hojae.trading.execution.minutes import VOLUME, Minutes
from hojae.trading.execution.settings import DAY, STEPS

_RISK_AVERSION = 2  # the paper gives none; on a coin, this has about two thirds of the order done by half time


def fixed_schedules(minutes: Minutes, orders: Orders, trained: np.ndarray) -> dict[str, np.ndarray]:
    """`trained` holds the rows from which VWAP may learn."""
    whole = np.ones(len(orders))
    return {
        "twap": np.outer(np.full(STEPS, 1 / STEPS), whole),
        "vwap": vwap(minutes, orders, trained),
        "almgren_chriss": almgren_chriss(orders),
        "all_at_once": np.outer(np.arange(STEPS) == 0, whole),
        "all_last": np.outer(np.arange(STEPS) == STEPS - 1, whole),
    }


def vwap(minutes: Minutes, orders: Orders, trained: np.ndarray) -> np.ndarray:
    """In proportion to the usual volume at each time of day."""
    clock = (minutes.times.hour * 60 + minutes.times.minute).to_numpy()
    busy = minutes.bars[trained, VOLUME] / minutes.volume[trained].clip(1e-30)
    # One imagined usual day, so that a time with no volume on record still gets a share.
    profile = (np.bincount(clock[trained], busy, DAY) + 1) / (np.bincount(clock[trained], minlength=DAY) + 1)
    ends = minutes.bar * np.arange(1, STEPS * orders.bars_in_step + 1).reshape(STEPS, -1, 1)
    volumes = profile[(clock[orders.starts] + ends) % DAY].sum(1)
    return volumes / volumes.sum(0)


def almgren_chriss(orders: Orders) -> np.ndarray:
    """From "Optimal Execution of Portfolio Transactions": the least impact plus variance, with no lasting impact."""
    urgency = np.arccosh(1 + _RISK_AVERSION * orders.volatility**2 / (2 * max(orders.impact, 1e-12))).clip(1e-6, 50)
    left = np.sinh(urgency * np.arange(STEPS, -1, -1)[:, None]) / np.sinh(urgency * STEPS)
    return -np.diff(left, axis=0)
