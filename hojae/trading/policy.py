"""From forecasts to positions."""

import numpy as np

from hojae.trading.settings import Costs


def next_position(position: int, expected_return: float, costs: Costs) -> int:
    """Long (1), short (-1) or flat. A trade must be expected to pay for itself; staying in one is free."""
    if abs(expected_return) > costs.round_trip:
        return 1 if expected_return > 0 else -1
    return position if position * expected_return > 0 else 0


def positions(expected_returns: np.ndarray, costs: Costs) -> np.ndarray:
    """The position wanted after each forecast, starting flat."""
    position = 0
    return np.array([position := next_position(position, expected, costs) for expected in expected_returns.tolist()])
