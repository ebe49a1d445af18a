import numpy as np
import pandas as pd
import pytest

from hojae.hub.cards import Provenance
from hojae.trading.forecast.folder import save_study
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.run import Study, settle
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.simulated import simulate


class Numerals:
    """Text models for titles that are their own bullish score."""

    provenance = Provenance()
    identities = {"sentiment": {"content_hash": "a"}, "embedder": {"content_hash": "b"}}  # noqa: RUF012

    def score(self, news):
        bullish = np.array([float(title) for title in news.title])
        return np.column_stack([bullish, 1 - bullish])

    def embed(self, news):
        angles = self.score(news)[:, :1] * np.arange(1, 5)
        return (np.hstack([np.cos(angles), np.sin(angles)]) / 2).astype(np.float32)


@pytest.fixture
def market():
    """Hourly bars, and news whose tone has the given correlation with the next 4-hour return."""

    def make(bars, correlation, seed):
        tones = np.random.default_rng([seed, 1]).uniform(-1, 1, bars)
        hourly, times = simulate(tones, correlation, seed)
        bullish = (1 + tones) / 2
        news = {"known_at": times, "title": list(map(str, bullish)), "body": ""}
        return hourly, pd.DataFrame(news | {"bullish": bullish, "bearish": 1 - bullish})

    return make


@pytest.fixture
def walked():
    """A study that has forecast its bars."""

    def make(bars, news=None, extra=None, plugin=None, **options):
        plugin = plugin or Plugin()
        given, step, settings = settle(bars, news, ForecastSettings(**options), plugin)
        study = Study(given, step, settings, plugin, news, None if news is None else Numerals(), extra)
        study.walk()
        return study

    return make


@pytest.fixture
def study(walked, tmp_path):
    """Run a study into a folder of `tmp_path`; returns its figures and its forecasts."""

    def run(name, bars, news=None, **options):
        figures = save_study(walked(bars, news, **options), bars, tmp_path / name)
        return figures, pd.read_parquet(tmp_path / name / "forecasts.parquet")

    return run
