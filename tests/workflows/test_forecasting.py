import json

import numpy as np
import pandas as pd
import pytest

import hojae
from hojae.trading.simulated import simulate

TONES = np.random.default_rng(0).integers(-1, 2, 1500)
BARS, TIMES = simulate(TONES, 0.6, seed=0)
NEWS = pd.DataFrame({"time": TIMES, "title": np.array(["비트코인 보합", "비트코인 급등", "비트코인 급락"])[TONES]})


def test_korean_text_in_korean_time_reaches_the_forecast(sentiment, tmp_path):
    NEWS.assign(time=TIMES.dt.tz_convert("Asia/Seoul").dt.tz_localize(None)).to_csv(tmp_path / "news.csv")
    figures = hojae.forecast(
        BARS,
        tmp_path / "run",
        news=tmp_path / "news.csv",
        sentiment=sentiment,
        tz="Asia/Seoul",
        start="2000-02-25",
    )
    assert figures["log_loss_gain_interval"][0] > 0.05

    # The classifier was trained on text dated 2000-03-01.
    forecasts = pd.read_parquet(tmp_path / "run/forecasts.parquet")
    assert forecasts.in_sample.tolist() == (forecasts.time < "2000-03-03").tolist()
    assert figures["in_sample_bars"] == 7 * 6
    manifest = json.loads((tmp_path / "run/hojae.json").read_text())
    assert manifest["text_models"]["sentiment"]["content_hash"] == sentiment.classifier.content_hash


def test_other_text_after_t_changes_nothing_up_to_t(sentiment, tmp_path):
    t = TIMES[1200].ceil("4h")
    # An item stamped a minute before t arrives after it.
    late = pd.DataFrame({"time": [t - pd.Timedelta("1min")], "title": "이더리움 급락"})
    noise = NEWS.assign(
        title=NEWS.title.where(NEWS.time <= t, "시세 " + NEWS.title.sample(frac=1, random_state=0).values)
    )
    runs = []
    for news in (NEWS, pd.concat([noise, late])):
        hojae.forecast(BARS, tmp_path / "run", news=news, sentiment=sentiment, refit_days=20)
        runs.append(pd.read_parquet(tmp_path / "run/forecasts.parquet"))
    pd.testing.assert_frame_equal(*(run[run.time <= t] for run in runs), check_exact=True)
    assert not runs[0].equals(runs[1])


def test_news_that_misses_the_bars_is_refused(tmp_path):
    with pytest.raises(hojae.InputError, match="misses the bars"):
        hojae.forecast(BARS, tmp_path / "run", news=NEWS.assign(time=TIMES + pd.Timedelta(days=999)))
