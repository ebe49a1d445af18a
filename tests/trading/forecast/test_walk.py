import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, log_loss

from hojae import InputError, backtest
from hojae.trading.forecast.plugin import Plugin

PREDICTIONS = ["time", "long", "short", "hold", "expected_return"]


def test_a_random_walk_yields_no_skill(market, study, tmp_path):
    bars, news = market(10_000, 0.0, 1)
    figures, forecasts = study("run", bars, news, refit_days=500)
    assert figures["log_loss_gain"] < 0.001
    assert figures["accuracy"] < figures["baseline"]["accuracy"] + 0.01
    assert abs(forecasts.expected_return.corr(forecasts.next_return)) < 0.03
    assert any("no skill" in note for note in figures["notes"])
    assert backtest(tmp_path / "run")["sharpe_interval"][0] <= 0


def test_a_planted_news_signal_is_found_and_priced(market, study):
    bars, news = market(10_000, 0.15, 1)
    figures, forecasts = study("news", bars, news, start=str(bars.time[4004]), refit_days=500)
    returns = forecasts.next_return
    assert news.bullish[1000:].reset_index(drop=True).corr(returns) == pytest.approx(0.15, abs=0.03)
    assert figures["log_loss_gain_interval"][0] > 0
    assert forecasts.expected_return.corr(returns) > 0.1
    assert np.polyfit(forecasts.expected_return[:-1], returns[:-1], 1)[0] == pytest.approx(1, abs=0.35)
    assert figures["calibration_error"] < 0.02


@pytest.mark.parametrize("hours", [4803, 5440])  # 5440 is the moment of a refit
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
        backtest(tmp_path / name, min_edge=None, hurdle=0)
        trades = pd.read_csv(tmp_path / name / "trades.csv", parse_dates=["exit_time"])
        closed.append(trades[trades.exit_time < t])
    assert len(closed[0]) > 10
    pd.testing.assert_frame_equal(*closed, check_exact=True)


def test_figures_agree_with_scikit_learn(market, study):
    bars, _ = market(1500, 0.0, 3)
    figures, forecasts = study("run", bars)
    scored = forecasts[:-1]
    probabilities = scored[["hold", "long", "short"]]
    said = probabilities.idxmax(axis=1)
    assert forecasts.label.isna().tolist() == [False] * figures["bars"] + [True]
    assert figures["accuracy"] == pytest.approx(accuracy_score(scored.label, said))
    assert figures["macro_f1"] == pytest.approx(f1_score(scored.label, said, average="macro"))
    assert figures["log_loss"] == pytest.approx(log_loss(scored.label, probabilities))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2000-01-05"}, "start between 2000-01-17 20:00 and 2000-03-14 08:00"),
        ({"start": "2000-03-23"}, "60 after"),
        ({"start": "soon"}, "no date"),
        ({"model": "oracle"}, "choose one of xgboost"),
        ({"model": "fusion"}, "give --news"),
        ({"period": "30m"}, "the bars are 1h long"),
        ({"period": "1M"}, "write it as 30m"),
        ({"chart": "cbits,tea"}, "chart is 'tea'"),
    ],
)
def test_an_impossible_study_is_explained(market, study, options, message):
    with pytest.raises(InputError, match=message):
        study("run", market(500, 0.0, 0)[0], **options)


def test_a_short_file_is_forecast_with_a_warning(market, study):
    figures = [study("run", market(bars, 0.0, 0)[0])[0] for bars in (161, 260, 261)]
    assert [own["bars"] for own in figures] == [60, 159, 60]
    assert any(note.startswith("Only 60 forecasts") for note in figures[0]["notes"])


@pytest.mark.parametrize(
    ("hours", "period", "message"),
    [
        (199, None, "more than 160 bars of 4h, and 199 of 1h make 49; give --period 1h, or export a longer"),
        (3, None, "3 of 1h make 0; export a longer"),
        (160, "1h", "of 1h, and there are 160; export a longer"),
    ],
)
def test_too_short_a_file_is_told_what_would_do(market, study, hours, period, message):
    with pytest.raises(InputError, match=message):
        study("run", market(50, 0.0, 0)[0][:hours], period=period)


def test_a_bar_that_is_still_running_is_left_out(market, walked):
    days = pd.date_range(end=pd.Timestamp.now("UTC").floor("s") - pd.Timedelta("12h"), periods=200, freq="D")
    study = walked(market(50, 0.0, 0)[0].assign(time=days), model="linear")
    assert study.forecasts.time.iloc[-1] == days[-1]


def test_inputs_that_cover_little_and_lopsided_labels_are_noted(market, study):
    bars, news = market(400, 0.0, 0)
    extra = news.loc[:299, ["known_at"]].assign(rate=1.0)
    notes = " ".join(study("run", bars, news[390:], extra=extra, model="linear", barrier=0.05)[0]["notes"])
    assert "had gone stale: rate 83." in notes
    assert "For 190 of the 200 forecasts the news feed" in notes
    assert "no model learned from it" in notes
    assert "labels are hold, so accuracy says little; try a lower --barrier" in notes


def test_another_period_scales_the_barrier(market, walked):
    daily = walked(market(1800, 0.0, 0)[0], period="1d", model="linear")
    assert daily.settings.barrier == pytest.approx(0.0075 * 6**0.5)
    assert set(daily.forecasts.time.diff().dropna()) == {pd.Timedelta(days=1)}
    assert daily.forecasts.label.value_counts(normalize=True).hold == pytest.approx(0.1, abs=0.08)


def test_no_fit_sees_an_outcome_that_was_still_open(market, walked):
    newest = []

    class Spy:
        def fit(self, features, outcomes):
            newest.append(features.index[-1])

        def predict_proba(self, features):
            return np.full((len(features), 4), 0.25)

    study = walked(market(700, 0.0, 0)[0], plugin=Plugin(Spy), refit_days=20)
    assert newest[1::2] == [fold.rows.start - 1 for fold in study.folds()]
    assert len(newest) == 10


def test_an_overconfident_model_is_calibrated(market, study):
    class Braggart:
        def fit(self, features, outcomes):
            pass

        def predict_proba(self, features):
            return np.eye(4)[features.next_hour.to_numpy(int) // 4 % 4]

    figures = study("run", market(2000, 0.0, 0)[0], plugin=Plugin(Braggart))[0]
    assert figures["log_loss"] == pytest.approx(figures["baseline"]["log_loss"], abs=0.015)
