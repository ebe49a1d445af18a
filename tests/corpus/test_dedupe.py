import random
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hojae.corpus.dedupe import lines
from hojae.corpus.letters import letters_of


def edited(text, seed, one_in=25):
    words, draw = text.split(" "), random.Random(seed)
    for place in draw.sample(range(len(words)), len(words) // one_in):
        words[place] = "바뀐말" + words[place][3:]
    return " ".join(words)


def plain_runs(text, length=4):
    letters = "".join(filter(str.isalnum, text.lower()))
    return [letters[start : start + length] for start in range(len(letters) - length + 1)]


@pytest.mark.parametrize("length", [4, 5, 12])
def test_runs_have_equal_hashes_just_where_their_letters_are_equal(length):
    texts = [
        "",
        "비트 코인, Bitcoin 비트코인 bitCOIN 비트코인 bitcoin!",
        "🚀",
        "가나다라",
        "코인 bitcoin 비트코인 b",
        "",
    ]
    (letters,) = letters_of(pa.array(texts))
    hashes, counts = letters.runs(length)
    plain = [plain_runs(text, length) for text in texts]
    assert counts.tolist() == list(map(len, plain))
    assert np.array_equal(pd.factorize(hashes)[0], pd.factorize(np.concatenate(plain))[0])


def test_the_earliest_copy_stays_and_each_match_is_recorded(build, prose, tmp_path):
    story = prose(0, 100)
    texts = [edited(story, 0), unicodedata.normalize("NFD", f" {story}"), story, story]
    times = ["2024-01-03T09:00Z", "2024-01-02T09:00Z", None, "2024-01-01T09:00Z"]
    corpus = build(pd.DataFrame({"text": texts, "time": times}))
    assert corpus["rows"].origin.tolist() == ["DataFrame, row 4"]
    assert corpus["dropped"] == {"duplicate": 2, "near_duplicate": 1}
    assert corpus["samples"]["near_duplicate"][0]["match"] == {"origin": "DataFrame, row 4", "text": story[:200]}
    one, other = set(plain_runs(texts[0])), set(plain_runs(story))
    assert pd.read_json(tmp_path / "corpus/duplicates.jsonl", lines=True).to_numpy().tolist() == [
        ["DataFrame, row 1", "DataFrame, row 4", pytest.approx(len(one & other) / len(one | other), abs=1e-3)],
        ["DataFrame, row 2", "DataFrame, row 4", 1],
        ["DataFrame, row 3", "DataFrame, row 4", 1],
    ]


def test_copies_at_four_fifths_are_found_and_half_alike_texts_stay(build, prose):
    originals = [prose(seed, 40 + seed) for seed in range(200)]
    copies = [edited(text, 0, one_in=17) for text in originals]
    halves = [text[: len(text) * 2 // 3] + prose(-1 - seed, len(text) // 12) for seed, text in enumerate(originals)]
    kept = set(build(originals + copies + halves)["texts"])
    assert kept >= {*originals, *halves}
    assert len(kept & set(copies)) <= 4


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("+5.2%", "-9.8%"),
        ("+5.2%", "-5.2%"),
        ("5.2%↑", "5.2%↓"),
        ("1,200 BTC", "35 BTC"),
        ("5.2", "52"),
        ("SUI", "SEI"),
        ("급등", "급락"),
    ],
)
@pytest.mark.parametrize("words", [0, 20, 300])
def test_another_figure_or_ticker_is_other_news(build, prose, one, other, words):
    texts = [f"지난 하루 동안의 변동은 {fact} 였다고 한다\n{prose(0, words)}".strip() for fact in (one, other)]
    assert build(texts)["texts"] == sorted(texts)


def test_another_time_stamp_is_not(build, prose):
    assert build([f"입력 2024.01.0{day} 1{day}:30\n{prose(0, 200)}" for day in (1, 2)])["documents"] == 1


def test_a_headline_is_a_copy_if_words_were_only_added(build):
    headline = "미국 비트코인 현물 상장지수펀드에서 사흘 연속 대규모 자금 "
    corpus = build([headline + "유입", headline + "유입 중단", headline + "이탈", f"[속보] {headline}유입"])
    assert corpus["texts"] == [headline + "유입", headline + "유입 중단", headline + "이탈"]


def test_a_chain_of_edits_is_not_followed_for_ever(build, prose):
    sentences = [prose(seed, 10) for seed in range(60)]
    texts = [" ".join(sentences[start : start + 20]) for start in range(0, 40, 2)]
    kept = build(texts)["texts"]
    assert texts[0] in kept
    assert 7 <= len(kept) <= 12


@pytest.mark.parametrize("characters_at_once", [10**9, 1_000])
def test_lines_that_one_source_repeats_go(build, prose, monkeypatch, characters_at_once):
    monkeypatch.setattr(lines, "_CHARACTERS_AT_ONCE", characters_at_once)
    menu, stories = "홈 시세 뉴스 로그인", [prose(seed) for seed in range(7)]
    texts = [f"{menu}\n{story}\n{menu}" for story in stories]
    corpus = build(pd.DataFrame({"text": [*texts, menu], "source": list("aaaaaaba")}))
    assert corpus["texts"] == sorted([*stories[:6], texts[6], menu])
    assert corpus["repeated_lines"] == {"removed": 12, "samples": {menu: 12}}
    assert corpus["characters"] == sum(map(len, corpus["texts"]))


def test_a_much_copied_article_stays_whole(build, prose):
    story = prose(0, 20, lines=8)
    assert build([story, *(edited(story, seed, one_in=50) for seed in range(40))])["texts"] == [story]


def test_flashes_under_a_long_footer_are_not_copies(build, prose):
    footer, flashes = prose(0, 200), [prose(seed, 10) for seed in range(1, 30)]
    corpus = build([f"{flash}\n{footer}" for flash in flashes])
    assert sorted(text.split("\n")[0] for text in corpus["texts"]) == sorted(flashes)
    assert sum(footer in text for text in corpus["texts"]) == 1


def test_copies_are_found_under_different_furniture(build, prose):
    story = prose(0, 100)
    rows = [
        {"source": site, "text": f"{prose(site, 80)}\n{text}"}
        for site, first in (("a", story), ("b", edited(story, 0)), ("c", story))
        for text in (first, *(prose(f"{site}{seed}", 100) for seed in range(6)))
    ]
    corpus = build(pd.DataFrame(rows))
    assert story in corpus["texts"]
    assert corpus["dropped"] == {"duplicate": 1, "near_duplicate": 1}


def test_a_text_without_letters_may_come_first(build, prose):
    assert build(["🚀", prose(0)])["texts"] == [prose(0)]


def test_notices_from_one_template_differ_by_their_headlines(build, prose):
    notices = [f"{coin} 입출금 일시 중단 안내\n{coin} {prose(0, 100)}" for coin in ("솔라나(SOL)", "에이다(ADA)")]
    assert build(notices)["texts"] == notices


def test_a_much_quoted_paragraph_stays_in_its_own_article(build, prose):
    story, others = f"제목입니다\n{prose(0)}", [prose(seed, 200) for seed in range(1, 7)]
    assert build([story, *(f"{text}\n{prose(0)}" for text in others)])["texts"] == sorted([story, *others])


def test_a_match_is_always_a_document_that_stayed(build, prose, tmp_path):
    build([prose(0, 100), *[edited(prose(0, 100), 0)] * 2])
    assert set(pd.read_json(tmp_path / "corpus/duplicates.jsonl", lines=True)["match"]) == {"DataFrame, row 1"}
