import numpy as np
import pandas as pd
import pytest

from hojae.trading.forecast.audit import doubts, find_leaks
from hojae.trading.forecast.plugin import Plugin


@pytest.fixture
def leaks(market, walked):
    def audit(extra=None, options=(), **parts):
        bars, news = market(400, 0.0, 0)
        study = walked(bars, news, extra, Plugin(**parts), model="linear", **dict(options))
        return {leak.column: leak.problem for leak in find_leaks(study, bars, cuts=3)}

    return audit


def barriers(bars, start, ahead=1):
    up, down = bars.high.shift(-ahead) >= start * 1.0075, bars.low.shift(-ahead) <= start * 0.9925
    return pd.Series(np.select([up, down], ["long", "short"], "hold"))


def test_honest_code_and_every_built_in_feature_pass(leaks, market):
    extra = market(400, 0.0, 1)[1][["known_at", "bullish"]].rename(columns={"bullish": "funding"})
    options = {"chart": "volatility seasonality returns finer indicators cbits birp", "votes": "euclidean"}
    honest = {
        "features": lambda bars, news: bars.close.rolling(9).std(),
        "labels": lambda bars: barriers(bars, bars.close),
    }
    assert leaks(extra, options | {"similar_news": True}, **honest) == {}


def test_the_papers_label_from_the_open_is_caught(leaks):
    assert "never moves again" in leaks(labels=lambda bars: barriers(bars, bars.open)).pop("label")
    assert leaks(labels=lambda bars: np.where(bars.close.shift(-1) > bars.close, "long", "short")) == {}


def test_the_papers_faults_of_time_are_caught_and_named(leaks):
    def notebook(bars, news):
        def mean_by(times, keys):
            return news.bullish.groupby(times).mean().reindex(keys).to_numpy()

        honest = mean_by(news.known_at.dt.floor("4h"), bars.time)
        return {
            "honest": honest,
            "midnight": np.where(bars.time.dt.hour == 0, mean_by(news.known_at.dt.floor("D"), bars.time), honest),
            "unconverted": mean_by((news.known_at - pd.Timedelta(hours=9)).dt.floor("4h"), bars.time),
        }

    assert leaks(features=notebook).keys() == {"midnight", "unconverted"}


def test_common_leaks_are_each_named(leaks):
    def careless(bars, news):
        return {
            "centred": bars.close.rolling(5, center=True).mean(),
            "scaled": bars.volume / bars.volume.max() - bars.volume.mean(),
            "next_open": bars.open.shift(-1),
            "trailing": bars.close.rolling(5).mean(),
        }

    assert leaks(features=careless).keys() == {"centred", "scaled", "next_open"}


def test_a_label_that_resolves_late_is_caught(leaks):
    assert "more than the next bar" in leaks(labels=lambda bars: barriers(bars, bars.close, ahead=2))["label"]


def test_what_noise_cannot_reach_is_caught_by_its_fortune(leaks, market):
    hourly = market(400, 0.0, 0)[0]
    early = pd.DataFrame({"known_at": hourly.time, "flow": hourly.close.shift(-3) / hourly.open})
    assert "correlation with the next return" in leaks(early)["flow"]
    ready_made = pd.Series(np.arange(400.0))
    assert "400 rows for" in leaks(features=lambda bars, news: ready_made)["features"]


class Fixed:
    def fit(self, features, outcomes):
        pass

    def predict_proba(self, features):
        moves = 1 / (1 + np.exp(-self.signal(features.span_1.to_numpy())))
        return np.column_stack([moves / 3, moves / 3, 1 - moves, moves / 3])


@pytest.mark.parametrize(
    ("signal", "problem"),
    [
        (lambda values: values / 9, None),
        (lambda values: (values - values.mean()) / 9, "later rows"),
        (lambda values: np.random.default_rng().random(len(values)) / 9, "fix its seed"),
    ],
)
def test_a_model_is_tested_too(leaks, signal, problem):
    found = leaks(model=type("Model", (Fixed,), {"signal": staticmethod(signal)}))
    assert problem in found["model"] if problem else not found


def test_a_score_that_depends_on_its_batch_is_caught(market, walked):
    bars, news = market(400, 0.0, 0)
    study = walked(bars, news, model="linear")
    honest = study.text_models.score
    study.text_models.score = lambda items: honest(items) + 1e-5 * len(items)
    assert "bullish" in {leak.column for leak in find_leaks(study, bars, cuts=1)}


def test_an_echo_of_prices_that_is_stamped_early_is_doubted_and_a_true_signal_is_not(market, walked):
    bars, news = market(1000, 0.3, 0)
    assert doubts(walked(bars, news, model="linear")) == []
    echo = news.assign(bullish=0.5 + bars.close[3::4].pct_change(6).shift().fillna(0).to_numpy(), bearish=0.0)
    assert doubts(walked(bars, echo, model="linear")) == []
    early = echo.assign(known_at=echo.known_at - pd.Timedelta(hours=9))
    assert "check the zones" in doubts(walked(bars, early, model="linear"))[0]
