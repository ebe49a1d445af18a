import numpy as np
import pandas as pd
import pytest

from hojae.trading.bootstrap import mean_with_interval

ABLATE = {"ablate": True, "model": "linear", "ablate_models": "linear"}


def verdicts(figures):
    return {row["features"]: row["verdict"] for row in figures["ablation"]}


def test_planted_news_helps_and_is_the_most_important(market, study, tmp_path):
    bars, news = market(2000, 0.4, 0)
    figures, _ = study("run", bars, news, **ABLATE)
    chart, sentiment, votes = figures["ablation"]
    assert sentiment["verdict"] == "helps" not in (chart["verdict"], votes["verdict"])
    assert sentiment["log_loss"] == figures["log_loss"]
    assert chart["log_loss"] == study("chart", bars, model="linear")[0]["log_loss"]
    assert sentiment["gain"] == pytest.approx(chart["log_loss"] - sentiment["log_loss"])
    assert "helps 1 of 1" in figures["notes"][-1]
    assert pd.read_csv(tmp_path / "run/ablation.csv").gain_low[1] == pytest.approx(sentiment["gain_interval"][0])
    importance = pd.read_csv(tmp_path / "run/importance.csv")
    assert (importance.group[0], importance.low[0] > 0) == ("sentiment", True)
    assert importance[importance.group == "chart"].importance.max() < importance.importance[0] / 10


def test_news_that_is_noise_is_reported_as_no_help(market, study):
    figures, _ = study("run", *market(2000, 0.0, 0), **ABLATE)
    assert "helps" not in verdicts(figures).values()
    assert figures["notes"][-1] == "News sentiment is not shown to help any model tried."


def test_a_feed_that_only_marks_a_period_does_no_better_than_its_placebo(market, study):
    bars, news = market(3000, 0.0, 0)
    in_burst = np.arange(3000) // 100 % 2 == 1
    bars.loc[np.roll(in_burst, 1).repeat(4), "high"] *= 1.004
    options = ABLATE | {"model": "xgboost", "ablate_models": "xgboost", "chart": "indicators", "silence_days": 0.1}
    figures, _ = study("run", bars, news[in_burst], refit_days=1000, **options)
    assert verdicts(figures)["+sentiment"] == "no better than a placebo"


@pytest.mark.slow
def test_every_model_finds_planted_news(market, study):
    bars, news = market(1200, 0.7, 0)
    figures, _ = study("run", bars, news, ablate=True, ablate_models="lstm,tabnet,fusion", start=str(bars.time[2500]))
    helped = [
        row["model"] for row in figures["ablation"] if (row["features"], row["verdict"]) == ("+sentiment", "helps")
    ]
    assert helped == ["xgboost", "lstm", "tabnet", "fusion"]


def test_intervals_cover_the_mean_of_a_series_with_memory():
    noise = np.random.default_rng(0).standard_normal((100, 1010))
    series = np.lib.stride_tricks.sliding_window_view(noise, 11, axis=1).mean(2)
    intervals = np.array([mean_with_interval("mean", values)["mean_interval"] for values in series])
    assert 0.85 <= ((intervals[:, 0] < 0) & (intervals[:, 1] > 0)).mean() < 1
