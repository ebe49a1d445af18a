import numpy as np
import pandas as pd
import pytest

from hojae.retrieval.vectors import unit


@pytest.fixture(scope="session")
def world():
    """A function that makes 4-hour bars, their outcomes, and the times and embeddings of news in most of them."""

    def make(count=500, seed=0):
        random = np.random.default_rng(seed)
        path = 100 * np.exp(random.normal(0, 0.004, (count, 8)).cumsum().reshape(count, 8))
        time = pd.date_range("2020-01-01", periods=count, freq="4h", tz="UTC", unit="us")
        prices = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, -1]}
        bars = pd.DataFrame({"time": time, "end": time + time.freq, **prices, "volume": random.lognormal(size=count)})
        known_at = pd.Series(time[0] + pd.to_timedelta(random.integers(1, count * 8, 2 * count) * 30, unit="min"))
        return bars, known_at, unit(random.normal(size=(len(known_at), 16))).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def outcomes_of():
    def outcomes(bars, horizon=1):
        change = bars.close.shift(-horizon) / bars.close - 1
        label = pd.cut(change, [-1, -0.005, 0.005, 1], labels=["short", "hold", "long"])
        return pd.DataFrame({"label": label, "next_return": change, "known_at": bars.end.shift(-horizon)})

    return outcomes
