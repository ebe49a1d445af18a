import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import hojae
from hojae.finetune.starter import STARTER_FILES
from hojae.retrieval.embedder import Embedder
from hojae.retrieval.retriever import Retriever
from hojae.retrieval.settings import SEARCH_MODES
from hojae.trading.bars import merge
from hojae.trading.forecast.labels import next_outcomes
from hojae.trading.simulated import simulate
from hojae.workflows.market import Market

AT = "2000-02-20 12:00"


@pytest.fixture(scope="module")
def market():
    bars, times = simulate(np.arange(400) % 3, 0.0, seed=0)
    return bars, hojae.read_labelled(STARTER_FILES[-1])[["title"]][:400].assign(time=times)


@pytest.fixture(scope="module")
def embedder(pretrained):
    return Embedder(pretrained("bert"))


@pytest.fixture(scope="module")
def index(market, embedder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("news") / "index"
    hojae.index_news(market[1], folder, embedder=embedder)
    return folder


@pytest.mark.parametrize("mode", SEARCH_MODES)
def test_a_search_as_of_a_time_equals_one_of_an_index_that_ends_then(mode, market, index, embedder, tmp_path):
    news = market[1]
    query, moment = news.title[150], news.time[150] + pd.Timedelta(minutes=2)
    hojae.index_news(news[:151], tmp_path / "short", embedder=embedder)
    found = hojae.search(query, index, as_of=str(moment), mode=mode)
    assert found.title[0] == query
    assert found.relevance.is_monotonic_decreasing
    pd.testing.assert_frame_equal(found, hojae.search(query, tmp_path / "short", mode=mode), check_exact=True)
    assert query not in hojae.search(query, index, as_of=str(news.time[150]), mode=mode).title.tolist()
    assert hojae.search(query, index, as_of="1999-01-01", mode=mode).empty


def test_an_index_gains_only_what_it_lacks_even_from_two_writers(market, index, embedder, tmp_path):
    news, folder = market[1], tmp_path / "index"
    hojae.index_news(news[200:], folder, embedder=embedder)
    assert hojae.search(news.title[5], folder).title[0] != news.title[5]
    with ThreadPoolExecutor() as pool:
        figures = list(pool.map(hojae.index_news, [news[:100], news[100:250]], [folder] * 2))
    assert [(one["added"], one["skipped"]) for one in figures] == [(100, 0), (100, 50)]
    assert hojae.search(news.title[5], folder).equals(hojae.search(news.title[5], index))
    assert hojae.index_news(news, folder)["added"] == 0
    assert hojae.index_news(news[:7], folder, embedder=embedder, replace=True)["items"] == 7


def test_thirty_copies_of_a_story_are_one_result(market, index, tmp_path):
    news, folder = market[1], shutil.copytree(index, tmp_path / "index")
    hojae.index_news(news[:30].assign(title=news.title[99]), folder)
    titles = hojae.search(news.title[99], folder).title
    assert (titles[0], titles.nunique()) == (news.title[99], 10)


def test_an_index_knows_its_embedder_and_its_files(market, pretrained, classifier, command):
    market[1][:20].to_csv("news.csv", index=False)
    shutil.copytree(pretrained("bert"), "model")
    assert command("index news.csv --embedder model --out index --json")["items"] == 20
    Path("model").rename("moved")
    assert "say where it is with --embedder" in command("search 금지 --index index", status=2)
    assert len(command("search 금지 --index index --embedder moved -k 3 --json")["results"]) == 3
    assert market[1].title[4] in command("search --index index --mode lexical", market[1].title[4])
    for line in ("search 금지 --index index", "index news.csv --out index"):
        assert "made by the model" in command(f"{line} --embedder {classifier}", status=2)
    Path("index/vectors.npy").write_bytes(b"cut short")
    assert "vectors.npy is missing or has changed" in command("search 금지 --index index --embedder moved", status=2)


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="a GPU is run by torch")
def test_a_search_needs_no_torch(index, python):
    search = f"hojae.search('규제', {str(index)!r})"
    python("-c", f"import sys, hojae; assert len({search}); assert 'torch' not in sys.modules")


@pytest.mark.parametrize("ranker", ["euclidean", "fused"])
def test_a_match_needs_no_later_bar(ranker, market, index):
    bars, options = market[0], {"at": AT, "ranker": ranker, "index": index, "epochs": 1}
    found = hojae.match(bars, **options)
    assert found == hojae.match(bars[bars.time < AT], **options)
    assert found["end"] == pd.Timestamp(AT, tz="UTC")
    assert not found["notes"]
    ends = sorted([found["end"], *(past["end"] for past in found["matches"])])
    assert len(ends) == 11
    assert ends[-1] == found["end"]
    assert np.diff(ends).min() >= pd.Timedelta(hours=24)


def test_a_match_s_vote_is_the_forecast_s_feature(market):
    bars = merge(market[0])
    outcomes = next_outcomes(bars, 0.0075, pd.Timedelta(hours=4))
    votes = Retriever.fit(bars, bars.end[0]).votes(bars, outcomes).set_axis(bars.end).loc[AT]
    found = hojae.match(market[0], at=AT, k=15)
    assert [found["vote"][name] for name in ("long", "hold", "next_return")] == pytest.approx(
        votes[["vote_long_15", "vote_hold_15", "vote_return_15"]].tolist()
    )
    for label in ("long", "short", "hold"):
        wilson = binomtest(round(15 * found["vote"][label]), 15).proportion_ci(method="wilson")
        assert found["vote"][f"{label}_interval"] == pytest.approx(list(wilson), abs=1e-9)
    assert found["usual"]["short"] == pytest.approx((outcomes.label[outcomes.known_at <= AT] == "short").mean())
    for past in found["matches"]:
        assert past["label"] == outcomes.label[bars.end == past["end"]].item()


def test_saved_charts_are_added_to_and_keep_their_ranker(market, tmp_path):
    bars, options = market[0], {"ranker": "ts2vec", "epochs": 1, "charts": tmp_path / "charts"}
    hojae.match(bars[:800], **options)
    grown = hojae.match(bars, **options)
    assert len(pd.read_parquet(tmp_path / "charts/items.parquet")) == 395
    assert grown == hojae.match(bars, ranker="ts2vec", epochs=1, fit_until=str(bars.time[800]))
    assert "in-sample" in hojae.match(bars, at="2000-01-20", **options)["notes"][0]
    with pytest.raises(hojae.InputError, match="has the period 4h, not 2h"):
        hojae.match(bars, period="2h", **options)


@pytest.mark.parametrize(("step", "candle"), [("5min", "30min"), ("1h", "1h")])
def test_candles_are_half_hours_or_the_finest_given_and_stop_at_the_as_of_time(step, candle, market):
    bars = market[0].assign(time=pd.date_range("2000-01-01", periods=1600, freq=step, tz="UTC"))
    moment, length, prices = bars.time[600] + pd.Timedelta(minutes=1), pd.Timedelta(candle), bars.set_index("time")
    around = Market(bars).around(moment)
    times = [shown["time"] for shown in around["candles"]]
    assert times == list(pd.date_range(bars.time[600] - 11 * length, periods=24, freq=length))
    last = prices.close[times[-1] + length - pd.Timedelta(step)]
    assert around["change"] == pytest.approx(last / prices.open[times[12]] - 1)
    assert Market(bars).around(moment, moment + length) == {"candles": around["candles"][:12], "change": None}


def test_the_commands_print_their_answers_and_refuse_mistakes(market, index, command):
    market[0].to_parquet("bars.parquet")
    market[0][:30].to_parquet("few.parquet")
    assert len(command("match --bars bars.parquet --k 5 --json")["matches"]) == 5
    assert "note: The last bar before that time ended at 2000-03-07" in command("match --bars bars.parquet --at 2001")
    for line, message in {
        "match --bars bars.parquet --at 2000-01-02": "no earlier chart",
        "match --bars bars.parquet --at 1999": "no earlier chart",
        "match --bars bars.parquet --at yesterday": "no date",
        "match --bars bars.parquet --ranker fused": "give --index",
        "match --bars bars.parquet --charts .": "cannot be the working one",
        "match --bars few.parquet": "too few",
        "index bars.parquet --out index": "title",
        "search 금지 --index .": "not a hojae news index",
        f"search 금지 --index {index} -k 0": "k is 0",
        f"search 금지 --index {index} --mode fuzzy": "choose one of",
    }.items():
        assert message in command(line, status=2)
