import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hojae
from benchmarks.book_worlds import planted_book
from hojae import InputError
from hojae.data.books import Book
from hojae.data.depth import level_columns
from hojae.trading.book.fitting import fit
from hojae.trading.book.labels import Gauges
from hojae.trading.book.model import Model, Prepared
from hojae.trading.book.run import study
from hojae.trading.book.scores import Truth
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.ticks import Ticks
from hojae.trading.networks.shape import NETWORKS
from hojae.workflows.tick_news import TickNews
from tests.trading.conftest import Numerals

SMALL = {"window": 20, "width": 16, "horizons": "2,5", "steps": 60}


@pytest.fixture(scope="module")
def book():
    return planted_book(4_000, 0.6, seed=0, levels=2).assign(bought=np.arange(4_000) % 3, sold=1.0)


@pytest.fixture(scope="module")
def run(book, tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    return folder, hojae.book(book, folder, model="tick-mlp,dlstm", **SMALL | {"steps": 200})


def test_the_figures_are_scikit_learns_on_the_saved_forecasts(book, run):
    folder, figures = run
    mid = ((book.ask_price_1 + book.bid_price_1) / 2).set_axis(book.time)
    said = pd.read_parquet(folder / "tick-mlp-forecasts.parquet").set_index("time")
    gauges, own = hojae.BookModel.load(folder).gauges, figures["models"]["tick-mlp"]["horizons"]["2"]
    change, past = (mid.shift(-2) / mid - 1)[said.index] * 1e4, mid.rolling(2).mean()
    cuts = gauges.thresholds[0] * np.array([-1e-4, 1e-4])
    true, rule = (np.digitize((later / past - 1)[said.index], cuts) for later in (past.shift(-2), mid))
    plain = {
        "accuracy": metrics.accuracy_score(true, said.class_2),
        "macro_f1": metrics.f1_score(true, said.class_2, average="macro"),
        "large_accuracy": (said.class_2 == true)[change.abs() >= gauges.large[0]].mean(),
        "mse": metrics.mean_squared_error(change, said.change_2),
        "mae": metrics.mean_absolute_error(change, said.change_2),
        "r2": metrics.r2_score(change, said.change_2),
    }
    for name, value in plain.items():
        assert own[name] == pytest.approx(value, rel=1e-3)
        assert own[f"{name}_interval"][0] < value < own[f"{name}_interval"][1]
    assert figures["rule_accuracy"] == pytest.approx((rule == true).mean(), rel=1e-3)
    assert figures["over_rule_interval"][0] > 0
    assert all(figures["models"][name]["horizons"]["2"]["r2"] > 0.1 for name in ("ridge", "trees"))

    table = pd.read_csv(folder / "results.csv").set_index(["model", "horizon"])
    assert table.r2_low["tick-mlp", 2] == pytest.approx(own["r2_interval"][0])
    assert len(pd.read_csv(folder / "trading.csv")) == 5 * 2 * 2 * 5  # models, horizons, fills and fees
    assert "tick-mlp beats the rule" in (folder / "report.html").read_text("utf-8")


def streamed(model, book, news=None, compiled=True):
    stream, ticks = model.stream(compiled), book[level_columns(2)].to_numpy()
    heard = (
        np.empty((len(book), 0))
        if news is None
        else pd.merge_asof(book[["time"]], news, left_on="time", right_on="known_at").iloc[:, 2:].to_numpy()
    )
    rows = zip(ticks, book.bought, book.sold, heard, strict=True)
    return [forecast for row in rows if (forecast := stream.update(*row))]


def assert_equal_to_batch(forecasts, batch):
    np.testing.assert_allclose([each.changes for each in forecasts], batch.filter(like="change"), atol=1e-5)
    np.testing.assert_allclose([each.probabilities[:, 2] for each in forecasts], batch.filter(like="rise"), atol=1e-5)
    np.testing.assert_equal(np.array([each.classes for each in forecasts]), batch.filter(like="class").to_numpy())


@pytest.mark.parametrize("name", ["tick-mlp", "dlstm"])
def test_a_saved_model_repeats_its_forecasts_in_a_batch_and_tick_by_tick(book, run, name, capsys):
    model, saved = hojae.BookModel.load(run[0], name), pd.read_parquet(run[0] / f"{name}-forecasts.parquet")
    pd.testing.assert_frame_equal(model.predict(book).merge(saved[["time"]]), saved, atol=1e-5)
    faulty = book[:300].copy()
    faulty.loc[50, "bid_size_1"], faulty.loc[60, "ask_price_2"] = 0, np.nan
    assert_equal_to_batch(streamed(model, faulty), model.predict(faulty))
    assert "no fast path" not in capsys.readouterr().err
    with pytest.raises(InputError, match="reads trades"):
        model.predict(book.drop(columns=["bought", "sold"]))
    for tick in ([2, 1, 1, 1], [2], [1.7e12, *book.iloc[0, 1:9]], book.iloc[0]):
        with pytest.raises(InputError, match="a tick is 8 numbers"):
            model.stream(compiled=False).update(tick)
    with pytest.raises(InputError, match="give volumes"):
        model.stream(compiled=False).update(book.iloc[0, 1:9], bought=np.nan)
    with pytest.raises(InputError, match="reads no news"):
        model.predict(book, news=book)


def test_the_saved_default_model_runs_without_torch(run):
    code = "import sys, hojae; hojae.BookModel.load(sys.argv[1]).stream(); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, run[0]], check=True)


def test_the_future_moves_no_earlier_forecast_with_news_too(book, tmp_path):
    random, cut = np.random.default_rng(0), book.time[3_300]
    known = book.time[::25].reset_index(drop=True) + pd.Timedelta("30ms")
    news = pd.DataFrame({"known_at": known, "title": random.random(160).astype(str), "body": ""})
    later = planted_book(4_000, 0, seed=5, levels=2).assign(bought=9, sold=0)
    worlds = {
        "real": (book, news),
        "noise": (book.mask(book.time > cut, later), news.assign(title=news.title.mask(known > cut, "0.5"))),
    }
    for name, (ticks, items) in worlds.items():
        study(Book(ticks), tmp_path / name, BookSettings(**SMALL), TickNews(items, Numerals(), similar=True))
    real, noise = (pd.read_parquet(tmp_path / name / "tick-mlp-forecasts.parquet") for name in worlds)
    pd.testing.assert_frame_equal(real[real.time <= cut], noise[noise.time <= cut], check_exact=True)
    assert not real.equals(noise)
    model = hojae.BookModel.load(tmp_path / "real")
    assert model.gauges.scale[1, 8:14].all()  # each of the six news columns varied


def test_news_that_leads_the_price_is_used_from_the_tick_at_which_it_is_known(book, sentiment, tmp_path):
    rises = book.ask_price_1.diff().shift(-1)[::3] > 0
    news = pd.DataFrame({"time": book.time, "known_at": book.time}).loc[rises.index]
    news["title"] = np.where(rises, "비트코인 급등", "비트코인 급락")
    unrelated = book.assign(ask_size_1=1.0, bid_size_1=1.0)
    options = SMALL | {"horizons": 1, "steps": 300, "sentiment": sentiment}
    assert hojae.book(unrelated, tmp_path / "timely", news=news, **options)["r2"] > 0.03
    late = news.assign(known_at=news.time + pd.Timedelta("1ms"))
    assert hojae.book(unrelated, tmp_path / "late", news=late, **options)["r2"] < 0.01

    model = hojae.BookModel.load(tmp_path / "timely")
    columns = model.news_columns(news, book[:100])
    assert_equal_to_batch(streamed(model, book[:100], columns), model.predict(book[:100], news=columns[::-1]))
    with pytest.raises(InputError, match="give news=model"):
        model.predict(book, news=columns.assign(known_at=columns.known_at.dt.tz_localize(None)))


def test_the_price_task_is_scored_in_deviations_beside_the_last_price(book, command, tmp_path):
    book.to_parquet("book.parquet")
    figures = command("book book.parquet --task price --model mlp --horizons 4 --window 8 --steps 50 --out run --json")
    mid = (book.ask_price_1 + book.bid_price_1) / 2
    plain = (mid.diff(4).shift(-4)[2_807:3_995] ** 2).mean() / mid[7:2_395].var(ddof=0)
    assert figures["models"]["last-price"]["horizons"]["4"]["mse"] == pytest.approx(plain, rel=1e-4)
    assert figures["accuracy"] is None
    model = hojae.BookModel.load("run")
    changes = [forecast.changes for forecast in streamed(model, book[:50])]
    np.testing.assert_allclose(changes, model.predict(book[:50])[["change_4"]], atol=1e-3)
    assert "last-price" in command("book book.parquet --task movement --horizons 4 --steps 5 --out run")


def test_a_mid_that_never_moves_gives_figures_all_the_same(book, command):
    prices = book.filter(like="price")
    book.assign(**prices.iloc[0]).to_parquet("still.parquet")
    figures = command("book still.parquet --horizons 5 --steps 5 --out run --json")
    assert (figures["accuracy"], figures["r2"], figures["mid_moves"]) == (1, None, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt"}, "choose one of"),
        ({"horizons": "0"}, "no number of ticks"),
        ({"horizons": "1-100"}, "use --task difference"),
        ({"model": "deeplob", "window": 10}, "at least 19"),
        ({"steps": 1e3}, "a whole number"),
        ({"task": "price", "precision": "bf16"}, "lose its last ticks"),
        ({"width": 20}, "multiple of 8"),
        ({"fees": "1"}, "fee is 1"),
        ({"similar_news": True}, "needs --news"),
        ({"window": 1_000}, "4,000 ticks, and about 11,490"),
    ],
)
def test_a_bad_setting_is_explained(book, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        hojae.book(book, tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_learns_a_planted_signal_and_finds_none_in_a_random_walk(name):
    """The signal from prices and sizes alone, so that it has to form the imbalance; the walk with every feature."""
    planted = {"horizons": 1, "steps": 160, "inputs": "relative", "known_half": False}
    for correlation, options in ((0.3, planted), (0, {"horizons": 5, "steps": 36})):
        options = SMALL | options | {"validation": 0.04, "test": 0.36}
        settings = BookSettings(model=name, label="forward", learning_rate=0.006, **options)
        ticks = Ticks.read(Book(planted_book(25_000, correlation, seed=1, levels=2)), settings, ())
        splits = ticks.splits()
        data = Prepared.of(ticks, Gauges.fit(ticks, splits.train))
        fit(model := Model(name, ticks.layout, data.gauges), data, splits, quiet=True)
        forecasts = model.forecast(data, splits.test)
        [scores] = Truth(data, splits.test).score(forecasts.classes, forecasts.changes).values()
        assert (scores["r2_interval"][0] > 0.01) == (scores["accuracy_interval"][0] > 0.35) == bool(correlation)
