import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hojae
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.simulated import simulate
from hojae.workflows import demo
from hojae.workflows.forecasting import resume
from hojae.workflows.text_models import CachedTextModels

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


def test_news_or_extra_series_that_miss_the_bars_are_refused(tmp_path):
    with pytest.raises(hojae.InputError, match="misses the bars"):
        hojae.forecast(BARS, tmp_path / "run", news=NEWS.assign(time=TIMES + pd.Timedelta(days=999)))
    with pytest.raises(hojae.InputError, match="miss the bars"):
        hojae.forecast(BARS, tmp_path / "run", extra=pd.DataFrame({"time": TIMES - pd.Timedelta(days=999), "rate": 1}))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import nothing", "your plug-in raised ModuleNotFoundError in mine.py, line 1: No module"),
        ("def features(bars):\n    return bars", "your function features raised TypeError: features() takes 1"),
        ("def features(bars, news):\n    return bars.Close", "raised AttributeError in mine.py, line 2"),
        ("def labels(bars):\n    return bars['Close']", "your labels raised KeyError in mine.py, line 2"),
        ("from sklearn.linear_model import LogisticRegression as model", "your model raised ValueError: Input X"),
    ],
)
def test_a_mistake_in_a_plug_in_is_one_line(command, code, message):
    BARS[:700].to_csv("bars.csv", index=False)
    Path("mine.py").write_text(code)
    assert message in command("forecast --bars bars.csv --plugin mine.py --out run", status=2)


def test_a_run_remembers_its_classifiers_label_map(classifier, sentiment, command):
    swapped = "bullish=bearish,bearish=bullish"
    BARS[:700].to_csv("bars.csv", index=False)
    NEWS.to_csv("news.csv", index=False)
    line = "forecast --bars bars.csv --news news.csv --model linear --out flagged --model-labels"
    command(line, swapped, "--sentiment", classifier)
    for run, model in {"plain": sentiment, "loaded": hojae.Sentiment.load(classifier, labels=swapped)}.items():
        hojae.forecast("bars.csv", run, news="news.csv", model="linear", sentiment=model)
    for run in ("flagged", "loaded"):
        assert pd.read_parquet(f"{run}/news.parquet").bullish.equals(pd.read_parquet("plain/news.parquet").bearish)
        assert command(f"audit {run} --cuts 1 --json")["passed"]


@pytest.fixture
def scored(monkeypatch, tmp_path):
    """The titles that reach the classifier, starting from an empty cache."""
    titles, score = [], hojae.Sentiment.score
    monkeypatch.setenv("HOJAE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(hojae.Sentiment, "score", lambda own, *texts: titles.extend(texts[0]) or score(own, *texts))
    return titles


def test_scores_cached_under_another_runtime_are_not_used(sentiment, scored, tmp_path, monkeypatch):
    for runtime in ("older", "newer"):
        monkeypatch.setattr("hojae.inference.prepared.describe_cpu", runtime.__str__)
        monkeypatch.setattr(sentiment.classifier.prepared, "device", "cpu")
        hojae.forecast(BARS[:1200], tmp_path / "run", news=NEWS, sentiment=sentiment, model="linear")
    assert len(scored) == 2 * NEWS.title.nunique()


def test_a_text_is_scored_once_but_again_by_an_audit_or_a_replay(sentiment, scored, tmp_path):
    bars, runs = BARS[:1200], []
    for _ in range(2):
        runs.append(hojae.forecast(bars, tmp_path / "run", news=NEWS, sentiment=sentiment, model="linear"))
    assert sorted(scored) == sorted(NEWS.title.unique())
    assert runs[0] == runs[1]

    for until, count in ((None, 0), (bars.time[1000], 10)):
        scored.clear()
        study = resume(tmp_path / "run", sentiment=sentiment, until=until)
        known = len(study.bars)
        assert len(study.extend(BARS[: 4 * known + 40], hojae.read_news(NEWS))) == 10
        assert len(scored) == count
    assert hojae.audit(tmp_path / "run", sentiment=sentiment, cuts=1)["passed"]
    assert len(scored) > 300


def test_the_top_sentences_are_those_like_the_title(sentiment, scored):
    title, near, far = "비트코인 시세 보합", "비트코인 시세 급등.", "오늘 날씨는 맑고 급락."
    news = pd.DataFrame({"title": [title, "", far], "body": [f"{far} {near}", f"{title}\n{far} {near}", ""]}, [7, 7, 3])
    made = CachedTextModels(ForecastSettings(top_sentences=1), sentiment).score(news)
    assert sorted(scored) == sorted([title, near, far])
    plain = sentiment.score([title, near, far])[["bullish", "bearish"]].to_numpy()
    np.testing.assert_allclose(made, [plain[:2].mean(0), plain[:2].mean(0), plain[2]])


@pytest.mark.slow
def test_a_run_refuses_another_classifier_and_finds_its_own_once_moved(classifier, tmp_path):
    shutil.copytree(classifier, tmp_path / "model")
    hojae.forecast(BARS[:1200], tmp_path / "run", news=NEWS, sentiment=tmp_path / "model", model="linear")
    (tmp_path / "model").rename(tmp_path / "moved")
    with pytest.raises(hojae.InputError, match="is gone; say where it is with --sentiment"):
        resume(tmp_path / "run")
    other = resume(tmp_path / "run", sentiment=tmp_path / "moved").text_models._sentiment
    other.classifier.content_hash = "0" * 64
    with pytest.raises(hojae.InputError, match="name the right one"):
        resume(tmp_path / "run", sentiment=other)


@pytest.mark.slow
def test_embeddings_reach_the_fusion_network_and_the_audit(sentiment, pretrained, tmp_path):
    models = {"sentiment": sentiment, "embedder": pretrained("bert")}
    hojae.forecast(BARS[:1200], tmp_path / "run", news=NEWS, model="fusion", similar_news=True, **models)
    features = json.loads((tmp_path / "run/hojae.json").read_text())["features"]
    assert (len(features["embeddings"]), "novelty" in features["similar_news"]) == (256, True)
    assert hojae.audit(tmp_path / "run", cuts=2)["passed"]


def test_the_audit_command_names_the_column_that_leaks(command):
    BARS[:1200].to_csv("bars.csv", index=False)
    code = "def features(bars, news):\n    return {'calm': bars.volume, 'peek': bars.volume.shift(%d)}\n"
    Path("mine.py").write_text(code % 1)
    assert "+own" in command(
        "forecast --bars bars.csv --plugin mine.py --model linear --ablate --ablate-models linear --out run"
    )
    assert command("audit run --plugin mine.py --cuts 2 --json")["passed"]
    assert "give --plugin" in command("audit run", status=2)

    Path("mine.py").write_text(code % -1)
    command("forecast --bars bars.csv --plugin mine.py --model linear --out run")
    assert [leak["column"] for leak in command("audit run --plugin mine.py --cuts 2 --json", status=1)["leaks"]] == [
        "peek"
    ]


@pytest.mark.slow
def test_the_demo_runs_every_stage(command, classifier, monkeypatch):
    monkeypatch.setattr("hojae.workflows.default_model.default_model", lambda: classifier)
    monkeypatch.setattr(demo, "_PRETRAINING_STEPS", 2)
    monkeypatch.setattr(demo, "_SIMULATED_BARS", 600)
    assert "for buy-and-hold" in command("demo")
    assert "simulated" in Path("hojae-demo/run/report.html").read_text("utf-8")
