"""A market that never was, for the demo and for tests whose right answer is known."""

import numpy as np
import pandas as pd

SIMULATED = "SIMULATED"  # the symbol of its bars, which marks everything made from them

_START = pd.Timestamp("2000-01-01", tz="UTC")  # years before any coin traded
_VOLATILITY = 0.012  # of a 4-hour return
_STEPS_PER_HOUR = 12


def simulate(tones: np.ndarray, correlation: float, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Hourly bars of a random walk, and a time inside each 4-hour bar for one piece of news.

    The tone of each bar's news has `correlation` with the return of the bar after it.
    """
    random, steps = np.random.default_rng(seed), 4 * _STEPS_PER_HOUR
    drift = np.concatenate([[0], ((tones - tones.mean()) / tones.std())[:-1]]) * correlation
    noise = random.standard_normal((len(tones), steps)) * np.sqrt((1 - correlation**2) / steps)
    moves = _VOLATILITY * (drift[:, None] / steps + noise)
    path = 100 * np.cumprod(1 + moves).reshape(-1, _STEPS_PER_HOUR)
    opens = np.concatenate([[100], path[:-1, -1]])
    bars = pd.DataFrame(
        {
            "time": pd.date_range(_START, periods=len(path), freq="h"),
            "open": opens,
            "high": np.maximum(opens, path.max(1)),
            "low": np.minimum(opens, path.min(1)),
            "close": path[:, -1],
            "volume": random.lognormal(5, 0.5, len(path)),
            "symbol": SIMULATED,
        }
    )
    minutes = pd.to_timedelta(random.integers(5, 230, len(tones)), unit="min")
    return bars, bars.time[::4].reset_index(drop=True) + minutes
