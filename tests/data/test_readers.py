import unicodedata

import pandas as pd
import pytest

from hojae import InputError, read_bars, read_labelled, read_news

BAR = {"time": 1610867400, "open": 10, "high": 12, "low": 9, "close": 11, "volume": 5}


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
    labelled = read_labelled(pd.DataFrame({"text": "x", "label": ["호재", " Negative", "NEUTRAL", "bull"]}))
    assert labelled.label.tolist() == ["bullish", "bearish", "neutral", "bullish"]
    assert labelled.columns.tolist() == ["title", "body", "label"]


def test_bars_from_a_korean_price_site():
    row = {
        "날짜": "2025- 11- 14",
        "종가": "1,608.5",
        "시가": "₩1,599",
        "고가": "1,613",
        "저가": "1,597",
        "거래량": "1.2K",
    }
    assert read_bars(pd.DataFrame([row])).iloc[0].tolist() == [
        pd.Timestamp("2025-11-14", tz="UTC"), 1599, 1613, 1597, 1608.5, 1200
    ]  # fmt: skip


def test_a_repeated_bar_is_kept_once_and_symbols_stay_apart():
    bars = read_bars(pd.DataFrame([BAR | {"symbol": name} for name in "AAB"]))
    assert bars.symbol.tolist() == ["A", "B"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"close": 10.5}, "repeats an earlier bar with other values"),
        ({"high": 9, "low": 12}, "high '9' is below the open or close"),
        ({"low": 0}, "low '0' is not a price"),
        ({"volume": -1}, "is negative"),
        ({"open": "n/a"}, "open 'n/a' is not a number"),
        ({"open": None}, "open '' is not a number"),
        ({"volume": float("inf")}, "is not a number"),
    ],
)
def test_an_impossible_bar_is_named(change, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        read_bars(pd.DataFrame([BAR, BAR | change]))
