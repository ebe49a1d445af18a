import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from hojae import InputError
from hojae.trading.features.news import EMBEDDING
from hojae.trading.forecast.labels import DOWN, NEITHER, UP, from_odds, to_odds
from hojae.trading.forecast.models import built_in
from hojae.trading.forecast.plugin import Plugin


def noise(rows, names="abcd"):
    return pd.DataFrame(np.random.default_rng(0).standard_normal((rows, len(names)), np.float32), columns=list(names))


def accuracy(name, features, outcomes, rows):
    model = built_in(name)
    model.fit(features[:rows], outcomes[:rows])
    probabilities = model.predict_proba(features)[rows:]
    np.testing.assert_allclose(probabilities.sum(1), 1)
    return (probabilities.argmax(1) == outcomes[rows:]).mean()


@pytest.mark.parametrize(("name", "rows"), [("xgboost", 1025), ("lstm", 1025), ("tabnet", 300), ("tabnet", 1025)])
def test_a_few_rows_that_lack_two_outcomes_teach_what_no_line_can(name, rows):
    features = noise(rows + 500)
    outcomes = np.where(features.a.abs() > 0.67, UP, NEITHER)
    assert accuracy("linear", features, outcomes, rows) < 0.6
    assert accuracy(name, features, outcomes, rows) > 0.85


def test_the_lstm_reads_earlier_rows():
    features = noise(1500)
    assert accuracy("lstm", features, np.where(features.a.shift(2) > 0, UP, DOWN), 1000) > 0.8


def test_a_network_tells_a_missing_value_from_the_mean():
    features = noise(1500).assign(count=lambda rows: np.where(rows.a > 0, np.nan, 0)).drop(columns="a")
    assert accuracy("lstm", features, np.where(features["count"].isna(), UP, DOWN), 1000) > 0.95


def test_fusion_learns_news_whose_meaning_depends_on_the_chart():
    features = noise(3500, ["a", "b", *(f"{EMBEDDING}{place}" for place in range(8))])
    outcomes = np.where(features.a * features[f"{EMBEDDING}3"] > 0, UP, DOWN)
    assert accuracy("fusion", features, outcomes, 3000) > 0.8


def test_a_fit_leaves_torchs_threads_and_generator_alone():
    features = noise(200)
    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    built_in("lstm").fit(features, np.where(features.a > 0, UP, DOWN))
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


def test_the_linear_model_is_a_logistic_regression_on_the_features_that_matter():
    features = noise(3000)
    up = features.a - features.c / 2 + np.random.default_rng(1).logistic(size=3000) > 0
    model = built_in("linear")
    model.fit(features, np.where(up, UP, DOWN))
    plain = LogisticRegression().fit(features[["a", "c"]], up).decision_function(features[["a", "c"]])
    np.testing.assert_allclose(model.odds(features)[:, 2], plain, atol=0.01)


def test_three_questions_hold_all_of_four_probabilities():
    probabilities = np.random.default_rng(0).dirichlet([3] * 4, 20)
    np.testing.assert_allclose(from_odds(to_odds(probabilities)), probabilities)


def test_a_scikit_learn_model_and_a_feature_function_plug_in(market, study):
    bars, news = market(1000, 0.6, 0)

    class Tone(LogisticRegression):
        def fit(self, features, outcomes):
            return super().fit(features[["tone"]], outcomes)

        def predict_proba(self, features):
            return super().predict_proba(features[["tone"]])

    plugin = Plugin(Tone(), lambda bars, news: {"tone": news.bullish - news.bearish})
    figures, _ = study("run", bars, news, plugin=plugin)
    assert figures["log_loss_gain_interval"][0] > 0.05


class Wrong:
    def fit(self, features, outcomes):
        pass

    def predict_proba(self, features):
        return np.ones((len(features), 4))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"model": Wrong}, "that sum to 1"),
        ({"model": object()}, "needs the methods fit and predict_proba"),
        ({"features": lambda bars, news: bars.close[1:]}, "299 rows for 300 bars"),
        ({"features": lambda bars, news: bars[["time"]]}, "'time', which is not numbers"),
        ({"features": lambda bars, news: {"rsi": bars.close}}, "two features are named 'rsi'"),
        ({"features": pd.DataFrame()}, "goes in as extra"),
        ({"labels": lambda bars: ["buy"] * len(bars)}, "hold 'buy'"),
    ],
)
def test_a_faulty_plug_in_is_explained(market, walked, parts, message):
    with pytest.raises(InputError, match=message):
        walked(market(300, 0.0, 0)[0], plugin=Plugin(**parts))


@pytest.mark.parametrize("name", ["dlstm-time", pytest.param("informer", marks=pytest.mark.slow)])
def test_a_sequence_network_reads_earlier_bars_and_is_the_same_once_loaded(name, tmp_path):
    features = noise(1300)
    outcomes = np.where(features.a.shift(2) > 0, UP, DOWN)
    model, loaded = built_in(name), built_in(name)
    model.fit(features[:1000], outcomes[:1000])
    model.save(tmp_path / "model")
    loaded.load(tmp_path / "model")
    probabilities = model.predict_proba(features[900:])
    assert (probabilities[100:].argmax(1) == outcomes[1000:]).mean() > 0.75
    np.testing.assert_equal(loaded.predict_proba(features[-16:])[-1], probabilities[-1])
