import numpy as np
import pandas as pd
import pytest

from hojae.hub.cards import Provenance
from hojae.trading.forecast.run import ScoredNews, Study
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.simulated import simulate


@pytest.fixture
def market():
    """Hourly bars, and scored news whose tone has the given correlation with the next 4-hour return."""

    def make(bars, correlation, seed):
        tones = np.random.default_rng([seed, 1]).uniform(-1, 1, bars)
        hourly, times = simulate(tones, correlation, seed)
        return hourly, pd.DataFrame({"known_at": times, "bullish": (1 + tones) / 2, "bearish": (1 - tones) / 2})

    return make


@pytest.fixture
def study(tmp_path):
    """Run a study into a folder of `tmp_path`; returns its figures and its forecasts."""

    def run(name, bars, news=None, **options):
        scored = None if news is None else ScoredNews(news, "hash", Provenance())
        figures = Study(bars, ForecastSettings(**options)).run(tmp_path / name, scored)
        return figures, pd.read_parquet(tmp_path / name / "forecasts.parquet")

    return run
