"""What the next bar did, measured from this bar's close. From its open, much of the answer is already known."""

import numpy as np
import pandas as pd

from hojae.trading.bars import PERIOD

LABELS = ("long", "short", "hold")

# CBITS calls a bar that reaches both barriers long. Models learn it as an outcome of its own, since such a bar
# says much about volatility and nothing about direction.
UP, DOWN, NEITHER, BOTH = OUTCOMES = range(4)
UNKNOWN = -1


def next_outcomes(bars: pd.DataFrame, barrier: float) -> pd.DataFrame:
    """For each bar: the next one's outcome and return, and when they are known. Unknown across a gap."""
    after = bars.shift(-1)
    up, down = after.high >= bars.close * (1 + barrier), after.low <= bars.close * (1 - barrier)
    adjacent = after.time - bars.end < PERIOD
    outcome = np.select([~adjacent, up & down, up, down], [UNKNOWN, BOTH, UP, DOWN], NEITHER)
    return pd.DataFrame({"outcome": outcome, "next_return": after.close / bars.close - 1, "known_at": after.end})


def by_label(by_outcome: np.ndarray) -> np.ndarray:
    """Merge columns for the four outcomes into columns for long, short and hold."""
    return np.column_stack([by_outcome[:, UP] + by_outcome[:, BOTH], by_outcome[:, DOWN], by_outcome[:, NEITHER]])
