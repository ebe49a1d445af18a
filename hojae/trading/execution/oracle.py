"""The best of an order's 330 schedules, in hindsight. No policy with these actions can earn more."""

import numpy as np

from hojae.trading.execution.environment import Chooser, Orders
from hojae.trading.execution.settings import PARTS, STEPS


def oracle(orders: Orders) -> Chooser:
    """Working back from the last step gives the best action with any amount left, so it can teach a student too."""
    shares, each = np.arange(PARTS + 1)[:, None] / PARTS, np.arange(len(orders))
    best = np.zeros((STEPS, PARTS + 1, len(orders)), np.int8)  # by step, and by quarters left
    to_come = orders.reward(shares, orders.gains[-1])
    for step in reversed(range(STEPS - 1)):
        now = orders.reward(shares, orders.gains[step])
        totals = [now[: left + 1] + to_come[left::-1] for left in range(PARTS + 1)]
        best[step], to_come = [total.argmax(0) for total in totals], np.array([total.max(0) for total in totals])
    return lambda orders: best[orders.elapsed, orders.left, each]
