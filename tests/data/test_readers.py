import unicodedata

import pandas as pd
import pytest

from hojae import read_labelled, read_news


def test_news_has_its_columns_in_utc_and_nfc():
    title = unicodedata.normalize("NFD", "\n\t비트코인  급등\u200b ") + "ㅋㅋㅠㅠ 10²"
    news = read_news(pd.DataFrame({"publishAt": ["2024-01-02T09:00+09:00"], "제목": [title], "본문": [None]}))
    time = pd.Timestamp("2024-01-02", tz="UTC")
    assert news.to_dict("records") == [
        {
            "time": time,
            "title": "비트코인 급등 ㅋㅋㅠㅠ 10²",
            "body": "",
            "source": "",
            "known_at": time + pd.Timedelta("2min"),
        }
    ]
    pd.testing.assert_frame_equal(read_news(news), news)


def test_labels_are_read_as_people_spell_them():
    labelled = read_labelled(pd.DataFrame({"text": list("abcd"), "label": ["호재", " Negative", "NEUTRAL", "bull"]}))
    assert labelled.label.tolist() == ["bullish", "bearish", "neutral", "bullish"]
    assert labelled.columns.tolist() == ["title", "body", "label"]


def test_a_source_that_is_an_object_gives_its_name():
    item = {"publishedAt": "2024-01-02T01:00Z", "title": "x", "source": {"id": None, "name": "코인뉴스"}}
    assert read_news(pd.DataFrame([item])).source.tolist() == ["코인뉴스"]


def test_items_of_one_minute_come_in_the_same_order_from_a_newest_first_file():
    items = pd.DataFrame({"time": [1610867400, 1610867400, 1610867460], "title": ["a", "b", "c"]})
    assert read_news(items[::-1]).title.tolist() == ["a", "b", "c"]


def test_one_text_with_two_labels_is_named_and_kept():
    rows = pd.DataFrame(
        {"title": list("abaa"), "body": ["", "", "other", ""], "label": ["호재", "중립", "중립", "악재"]}
    )
    with pytest.warns(UserWarning, match="row 4: 'a' is bearish, but bullish in row 1; all are kept"):
        assert len(read_labelled(rows)) == 4
