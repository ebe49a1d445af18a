import numpy as np
import pandas as pd
import pytest

from hojae import InputError
from hojae.retrieval.news import News
from hojae.retrieval.outcomes import Outcomes
from hojae.retrieval.retriever import FILE, Retriever
from hojae.retrieval.settings import RetrievalSettings
from hojae.retrieval.similar_news import news_features
from hojae.retrieval.windows import chart_windows

RANKERS = ["random", "euclidean", "ts2vec", "fused", pytest.param("multimodal", marks=pytest.mark.slow)]


def fitted(ranker, bars, news=None, until=64):
    return Retriever.fit(bars, bars.end[until], news, RetrievalSettings(ranker=ranker, epochs=1))


def same(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@pytest.mark.parametrize("ranker", RANKERS)
def test_votes_ignore_the_future_and_a_saved_ranker_repeats_them_bar_by_bar(ranker, world, outcomes_of, tmp_path):
    (bars, known_at, embeddings), (noise, _, other), cut = world(), world(seed=1), 420
    news = News(known_at, embeddings, "model")
    retriever = fitted(ranker, bars, news)
    votes = retriever.votes(bars, outcomes_of(bars), news)
    assert votes[100:].notna().all(axis=None)

    altered = pd.concat([bars[:cut], noise[cut:]])
    later = (known_at > bars.end[cut - 1]).to_numpy()
    altered_news = News(known_at, np.where(later[:, None], other, embeddings), "model")
    refitted = fitted(ranker, altered, altered_news).votes(altered, outcomes_of(altered), altered_news)
    same(refitted[:cut], votes[:cut])
    assert not refitted[cut:].equals(votes[cut:])
    same(retriever.votes(altered, outcomes_of(altered), altered_news), refitted)  # it notices what has changed

    retriever.save(tmp_path)
    live, received = Retriever.load(tmp_path), News(known_at[~later], embeddings[~later], "model")
    for stop in range(cut + 1, cut + 9):
        fresh = known_at.between(bars.time[stop - 1], bars.end[stop - 1], "right").to_numpy()
        received = received.extended(known_at[fresh][::-1], embeddings[fresh][::-1])
        same(live.votes(bars[:stop], outcomes_of(bars[:stop]), received, last=1), votes[stop - 1 : stop])

    if ranker in ("fused", "multimodal"):
        chart_only = fitted("ts2vec", bars).votes(bars, outcomes_of(bars))
        same(votes[:300], chart_only[:300])  # too little news had been seen to fit on
        assert (votes.vote_return_30[400:] != chart_only.vote_return_30[400:]).mean() > 0.8


def test_euclidean_votes_equal_a_plain_search(world, outcomes_of):
    bars, _, _ = world(260)
    outcomes = outcomes_of(bars, horizon=9)
    outcomes.loc[::7, "label"] = np.nan
    retriever = fitted("euclidean", bars)
    votes, vectors = retriever.votes(bars, outcomes), retriever.index(bars).vectors.astype(int)
    for bar in (30, 150, 259):
        chosen = []
        for other in 5 + ((vectors - vectors[bar - 5]) ** 2).sum(1).argsort(kind="stable"):
            is_known = other + 9 <= bar and other % 7
            if is_known and all(abs(other - taken) >= 6 for taken in (bar, *chosen)):
                chosen.append(other)
        for k in (5, 30):
            assert votes[f"vote_long_{k}"][bar] == pytest.approx((outcomes.label[chosen[:k]] == "long").mean())
            assert votes[f"vote_return_{k}"][bar] == pytest.approx(outcomes.next_return[chosen[:k]].mean())
    assert votes[:14].isna().all(axis=None)


@pytest.mark.parametrize("ranker", ["euclidean", "ts2vec"])
def test_a_pattern_is_found_again_at_another_price(ranker, world, outcomes_of):
    bars, _, _ = world()
    columns = ["open", "high", "low", "close", "volume"]
    bars.loc[494:, columns] = 3 * bars.loc[200:205, columns].to_numpy()
    found = fitted(ranker, bars).neighbours(bars, Outcomes.of(outcomes_of(bars), bars).known_at, np.array([499]), 3)
    assert found.places[0, 0] == 205
    assert found.distances[0, 0] < 0.01 < found.distances[0, 1]


def test_random_neighbours_are_spread_over_the_past_and_follow_the_seed(world, outcomes_of):
    bars, _, _ = world(2000)
    usable_at, asking = Outcomes.of(outcomes_of(bars), bars).known_at, np.arange(1000, 2000)
    first, second = (
        Retriever.fit(bars, bars.end[0], None, RetrievalSettings(ranker="random", seed=seed))
        .neighbours(bars, usable_at, asking, 5)
        .places
        for seed in (0, 1)
    )
    assert np.histogram(first / asking[:, None], 4, (0, 1))[0] == pytest.approx(1250, rel=0.15)
    assert (first == second).mean() < 0.01


def test_flat_bars_with_no_volume_make_finite_windows(world):
    bars, _, _ = world(10)
    assert np.isfinite(chart_windows(bars.assign(open=1, high=1, low=1, close=1, volume=0), 6)).all()


def test_what_cannot_be_done_is_refused(world, outcomes_of, tmp_path):
    bars, known_at, embeddings = world()
    with pytest.raises(InputError, match="needs news"):
        fitted("fused", bars)
    with pytest.raises(InputError, match="give earlier bars"):
        fitted("ts2vec", bars, until=10)
    retriever = fitted("fused", bars, News(known_at, embeddings, "model"))
    with pytest.raises(InputError, match="made by the model"):
        retriever.votes(bars, outcomes_of(bars), News(known_at, embeddings, "another"))
    (tmp_path / FILE).write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        Retriever.load(tmp_path)


def test_news_features_tell_what_followed_the_same_story(world, outcomes_of):
    bars, _, _ = world(60)
    outcomes = outcomes_of(bars)
    known_at = bars.end[[10, 40, 40, 40, 50]].reset_index(drop=True)
    features = news_features(bars, outcomes, News(known_at, np.eye(4)[[0, 0, 1, 2, 3]] * [1, 1, 0, 1], "model"))
    assert features.dropna().index.tolist() == [40, 50]  # the first story has none before it
    assert features.loc[40, "similar_news_return"] == outcomes.next_return[10]
    assert features.loc[40, f"similar_news_{outcomes.label[10]}"] == 1
    assert features.loc[40, ["novelty", "novelty_max"]].tolist() == pytest.approx([0.5, 1])
    # The story of bar 10 counts once, though it was told again in bar 40.
    assert features.loc[50, "similar_news_move"] == pytest.approx(outcomes.next_return[[10, 40]].abs().mean())


def test_news_features_need_nothing_later_and_wait_for_outcomes(world, outcomes_of):
    bars, known_at, embeddings = world()
    features = news_features(bars, outcomes_of(bars, 5), News(known_at, embeddings, "model"))
    assert features.novelty.notna().mean() > 0.8
    for stop in range(300, 320):
        known = (known_at <= bars.end[stop - 1]).to_numpy()
        news = News(known_at[known][::-1], embeddings[known][::-1], "model")
        same(news_features(bars[:stop], outcomes_of(bars[:stop], 5), news, last=1), features[stop - 1 : stop])
    assert news_features(bars, outcomes_of(bars), News(known_at[:0], embeddings[:0], "model")).isna().all(axis=None)
