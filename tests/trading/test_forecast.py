import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.metrics import accuracy_score, f1_score, log_loss

from hojae import InputError, backtest
from hojae.trading.bars import to_four_hours
from hojae.trading.features import chart_features
from hojae.trading.forecast.labels import by_label

PREDICTIONS = ["time", "long", "short", "hold", "expected_return"]


def next_returns(bars, forecasts):
    merged = to_four_hours(bars).set_index("end")
    return (merged.close.shift(-1) / merged.close - 1)[forecasts.time].reset_index(drop=True)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_random_walk_yields_no_skill(market, study, tmp_path, seed):
    bars, news = market(10_000, 0.0, seed)
    figures, forecasts = study("run", bars, news)
    assert figures["log_loss_gain"] < 0.001
    assert figures["accuracy"] < figures["baseline"]["accuracy"] + 0.01
    assert abs(forecasts.expected_return.corr(next_returns(bars, forecasts))) < 0.03
    assert any("no skill" in note for note in figures["notes"])
    assert backtest(tmp_path / "run")["sharpe_interval"][0] < 0


@pytest.mark.parametrize("seed", [1, 2])
def test_a_planted_news_signal_is_found(market, study, seed):
    bars, news = market(10_000, 0.15, seed)
    figures, forecasts = study("news", bars, news, start=str(bars.time[4004]))
    returns = next_returns(bars, forecasts)
    assert news.bullish[1000:].reset_index(drop=True).corr(returns) == pytest.approx(0.15, abs=0.03)
    assert figures["log_loss_gain_interval"][0] > 0
    assert forecasts.expected_return.corr(returns) > 0.1
    assert study("chart", bars)[0]["log_loss_gain"] < 0.001


@pytest.mark.parametrize("hours", [4800, 4803, 5440, 5921])  # 5440 is the moment of a refit
def test_noise_after_t_changes_nothing_up_to_t(market, study, tmp_path, hours):
    (bars, news), (noise, other_news) = market(1600, 0.5, 1), market(1700, 0.0, 2)
    t = bars.time[hours]
    changed_bars = pd.concat([bars[bars.time < t], noise[noise.time >= t]])
    changed_news = pd.concat([news[news.known_at <= t], other_news[other_news.known_at > t]])
    options = {"start": str(bars.time[4000]), "refit_days": 60}
    before = study("before", bars, news, **options)[1][PREDICTIONS]
    after = study("after", changed_bars, changed_news, **options)[1][PREDICTIONS]
    known = (before.time <= t).sum()
    assert known > 200
    pd.testing.assert_frame_equal(before[:known], after[:known], check_exact=True)
    assert not before[known:].equals(after[known : len(before)])

    closed = []
    for name in ("before", "after"):
        backtest(tmp_path / name)
        trades = pd.read_csv(tmp_path / name / "trades.csv", parse_dates=["exit_time"])
        closed.append(trades[trades.exit_time < t])
    assert len(closed[0]) > 10
    pd.testing.assert_frame_equal(*closed, check_exact=True)


def test_figures_agree_with_scikit_learn_and_the_saved_model_with_the_last_forecast(market, study, tmp_path):
    bars, _ = market(1500, 0.0, 3)
    figures, forecasts = study("run", bars)
    scored = forecasts[:-1]
    probabilities = scored[["hold", "long", "short"]]
    said = probabilities.idxmax(axis=1)
    assert forecasts.label.isna().tolist() == [False] * figures["bars"] + [True]
    assert figures["accuracy"] == pytest.approx(accuracy_score(scored.label, said))
    assert figures["macro_f1"] == pytest.approx(f1_score(scored.label, said, average="macro"))
    assert figures["log_loss"] == pytest.approx(log_loss(scored.label, probabilities))

    names = json.loads((tmp_path / "run/hojae.json").read_text())["features"]
    last = chart_features(pd.read_parquet(tmp_path / "run/bars.parquet"))[names][-1:]
    saved = xgboost.Booster(model_file=tmp_path / "run/model.ubj").inplace_predict(last)
    np.testing.assert_allclose(by_label(saved), forecasts[["long", "short", "hold"]][-1:], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2000-01-05"}, "start between 2000-02-03 12:00 and 2000-03-14 08:00"),
        ({"start": "2000-03-23"}, "60 after"),
        ({"start": "soon"}, "no date"),
        ({"model": "oracle"}, "choose one of xgboost"),
    ],
)
def test_an_impossible_study_is_explained(market, study, options, message):
    with pytest.raises(InputError, match=message):
        study("run", market(500, 0.0, 0)[0], **options)


def test_a_short_file_is_forecast_and_a_shorter_one_refused(market, study):
    assert study("run", market(261, 0.0, 0)[0])[0]["bars"] == 60
    with pytest.raises(InputError, match="there are 259 usable"):
        study("run", market(260, 0.0, 0)[0])
