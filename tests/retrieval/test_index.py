import math
import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from hojae import InputError
from hojae.finetune.starter import STARTER_FILES
from hojae.retrieval.index import NEVER, Index, ticks
from hojae.retrieval.lexicon import Lexicon
from hojae.retrieval.vectors import unit


def hours(*counts):
    return pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(np.hstack(counts), unit="h")


def directions(count, width=32, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, width)))


@pytest.mark.parametrize("queries", [5, 600])  # which take different paths, the second on two threads
def test_a_search_equals_a_plain_one_over_what_was_usable(queries):
    random, vectors = np.random.default_rng(0), directions(600)
    vectors[300:310] = vectors[100]  # ties
    index = Index.of(pd.DataFrame({"start": hours(range(600)), "known_at": hours(range(4, 604))}), vectors, "")
    usable, now = np.arange(4, 604) + random.integers(0, 30, 600), random.integers(0, 640, queries)
    asked = unit(vectors[100] + directions(queries, seed=1))
    with threadpool_limits(2):
        found = index.search(asked, ticks(hours(now)), 20, starts=ticks(hours(now - 4)), usable_at=ticks(hours(usable)))
    for query, moment, places, distances in zip(asked, now, *found, strict=True):
        chosen = []
        for item in ((index.vectors - np.rint(query * 4000)) ** 2).sum(1).argsort(kind="stable"):
            if usable[item] <= moment and item + 4 <= moment - 4 and all(abs(item - other) >= 4 for other in chosen):
                chosen.append(item)
        assert places[places >= 0].tolist() == chosen[:20]
        assert distances[places >= 0] == pytest.approx(np.linalg.norm(vectors[chosen[:20]] - query, axis=1), abs=1e-3)


def test_the_filter_comes_before_the_cut():
    vectors = directions(1000)
    vectors[10:] = unit(vectors[10] + 0.5 * vectors[10:])
    index = Index.of(pd.DataFrame({"known_at": hours(range(1000))}), vectors, "")
    assert sorted(index.search(vectors[10:11], ticks(hours(9)), 10).places[0]) == list(range(10))
    assert (index.search(vectors[10:11], ticks(hours(-1)), 3).places == -1).all()


@pytest.mark.parametrize("shared", [0, 3])  # at 3, unrelated stories have a cosine of 0.9
def test_copies_count_once_and_so_does_a_retelling_within_two_days(shared):
    vectors = directions(90, 256)
    vectors[50:80] = unit(vectors[49] + 0.05 * vectors[50:80])
    vectors[80:82] = unit(vectors[49] + 0.4 * vectors[80:82])
    vectors = unit(vectors + shared * directions(1, 256, seed=1))
    known_at = hours(range(50), 50 + 100 * np.arange(30), [60, 5000], range(8))
    index = Index.of(pd.DataFrame({"known_at": known_at, "number": range(90)}), vectors, "")
    numbers = index.items.number[index.search(vectors[49:50], np.array([NEVER]), 30).places[0]].tolist()
    assert numbers[:2] == [49, 81]
    assert not set(numbers) & set(range(50, 81))


def test_an_index_grown_out_of_order_and_saved_equals_one_made_whole(tmp_path):
    items, vectors = pd.DataFrame({"known_at": hours(range(50))}), directions(50)
    Index.of(items[20:], vectors[20:], "model").save(tmp_path)
    grown = Index.load(tmp_path, "model").extended(items[:20], vectors[:20], "model")
    assert grown.items.equals(items)
    assert np.array_equal(grown.vectors, Index.of(items, vectors, "model").vectors)
    with pytest.raises(InputError, match="made by the model"):
        grown.extended(items, vectors, "another")
    with pytest.raises(InputError, match="normalise"):
        grown.extended(items, 2 * vectors, "model")
    with pytest.raises(InputError, match="columns"):
        grown.search(directions(1, 8), np.array([NEVER]), 1)


WORTH = {"word": 2.25, "number": 3, "initial": 0.75, "stem": 0.75, "pair": 1, "bridge": 0.35, "stems": 0.65}


def terms(text):
    """How often each term occurs, and the text's length."""
    text, found, ends = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", text).lower()), [], []
    for word in re.findall(r"[0-9]+|[\u2e80-\uffff]+|[^ 0-9\u2e80-\uffff]+", text):
        if word < "\u2e80":
            found.append(("number" if word.isdigit() else "word", word))
            ends.append((word, word, word))
        else:
            found += [("initial", word[0]), ("stem", word[:2]), *(("pair", pair) for pair in pairwise(word))]
            ends.append((word[0], word[:2], word[-1]))
    for (_, stem, end), (initial, next_stem, _) in pairwise(ends):
        found += [("bridge", end, initial), ("stems", stem, next_stem)]
    return Counter(found), len(text)


@pytest.mark.parametrize("known", [1, 300, 8_500])  # the last is on a second shelf
def test_bm25_equals_a_plain_one_that_has_only_the_known_texts(known):
    titles = ["", "Café ＢＴＣ 상장 😀", "!!!", *pd.read_csv(STARTER_FILES[-1]).title]
    counted = [terms(title) for title in titles]
    texts = [counted[place % len(titles)] for place in range(known)]
    usual, lexicon = max(sum(length for _, length in texts), 1) / known, Lexicon.of(pd.Series(titles * 15))
    for query in ("美 SEC, 비트코인현물 ETF 2곳 승인 없던말", "café btc"):
        having = {term: sum(term in count for count, _ in texts) for term in terms(query)[0]}
        rarity = {term: WORTH[term[0]] * math.log1p((known - n + 0.5) / (n + 0.5)) for term, n in having.items()}
        expected = [
            sum(r * 2.2 * count[t] / (count[t] + 0.3 + 0.9 * length / usual) for t, r in rarity.items())
            for count, length in counted
        ]
        expected = np.resize(expected, known) / sum(rarity.values())
        np.testing.assert_allclose(lexicon.scores(query, known), expected, atol=1e-6)
    assert not lexicon.scores("?!", known).any()
    assert not len(lexicon.scores("btc", 0))
