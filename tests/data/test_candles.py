import json

import numpy as np
import pandas as pd
import pytest

from hojae import InputError, read_bars
from hojae.data import delimited
from tests.data.spreadsheets import table_of

BAR = {"time": 1610867400, "open": 10, "high": 12, "low": 9, "close": 11, "volume": 5}
BARS = table_of("bars", np.random.default_rng(0), 6)
LISTS = [[int(time.timestamp()) * 1000, *values] for time, *values in BARS.itertuples(index=False)]


def lines(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("binance.csv", lines([*row, row[0] + 59_999, 1, 2, 3, 4, 0] for row in LISTS)),
        ("binance-2025.csv", lines([row[0] * 1000 ** (place > 2), *row[1:]] for place, row in enumerate(LISTS))),
        ("ccxt.json", json.dumps(LISTS)),
        ("ccxt.csv", pd.DataFrame(LISTS).to_csv()),
        ("units.csv", lines([["unix", *BARS.columns[1:5], "Volume BTC", "Volume USDT"], *([*r, 1] for r in LISTS)])),
        ("total.csv", lines([BARS.columns, ["", *["KRW"] * 4, "BTC"], *LISTS, ["Total", 9, 9, 9, 9, 9]])),
        ("yahoo.csv", lines([BARS.columns, *LISTS, [LISTS[-1][0] + 60_000, *["null"] * 5]])),
    ],
)
def test_candles_as_exchanges_and_sites_list_them(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    pd.testing.assert_frame_equal(read_bars(tmp_path / name), BARS)


@pytest.mark.parametrize("stamp", ["#VALUE!", "########", "yesterday"])
def test_a_last_bar_with_a_spoilt_time_is_not_taken_for_a_note(tmp_path, stamp):
    (tmp_path / "a.csv").write_text(lines([BARS.columns, *LISTS, [stamp, *LISTS[0][1:]]]))
    with pytest.raises(InputError, match=f"row 8: time '{stamp}' is no time"):
        read_bars(tmp_path / "a.csv")


def test_a_bybit_reply_gives_its_symbol(tmp_path):
    result = {"symbol": "BTCUSDT", "list": [[*map(str, row), "1"] for row in LISTS[::-1]]}
    (tmp_path / "a.json").write_text(json.dumps({"retCode": 0, "result": result, "time": 1709891679050}))
    pd.testing.assert_frame_equal(read_bars(tmp_path / "a.json"), BARS.assign(symbol="BTCUSDT"))


@pytest.mark.parametrize(
    "rows",
    [
        [[*row, 1, 2] for row in LISTS],  # Kraken's, whose sixth field is a price
        [["時間", "始値", "終値", "高値", "安値", "出来高"], *LISTS],
    ],
)
def test_the_order_of_unknown_columns_is_not_guessed(tmp_path, rows):
    (tmp_path / "a.csv").write_bytes(lines(rows).encode())
    with pytest.raises(InputError, match="no time column"):
        read_bars(tmp_path / "a.csv")


def saved(frame, path):
    {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}.get(path.suffix, id)(path)
    return path if path.suffix else frame


@pytest.mark.parametrize("name", ["frame", "a.csv", "a.xlsx", "a.parquet"])
def test_pyupbit_has_korean_time_for_an_unnamed_index(tmp_path, name):
    frame = BARS.set_index("time").tz_convert("Asia/Seoul").tz_localize(None).rename_axis(None).assign(value=1.0)
    source = saved(frame, tmp_path / name)
    pd.testing.assert_frame_equal(read_bars(source, "Asia/Seoul"), BARS)
    with pytest.raises(InputError, match="has no time zone"):
        read_bars(source)


@pytest.mark.parametrize("name", ["frame", "a.csv", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize("by_ticker", [False, True])
def test_yfinance_has_two_rows_of_names(tmp_path, name, by_ticker):
    one = BARS.set_index("time").tz_localize(None).rename_axis("Datetime").rename(columns=str.title)
    frame = pd.concat({"BTC-USD": one, "005930.KS": one[2:] * 2}, axis=1, names=["Ticker", "Price"])
    frame = frame if by_ticker else frame.swaplevel(axis=1).sort_index(axis=1)
    bars = read_bars(saved(frame, tmp_path / name), "UTC").groupby("symbol")
    pd.testing.assert_frame_equal(bars.get_group("BTC-USD").drop(columns="symbol").reset_index(drop=True), BARS)
    assert bars.get_group("005930.KS").close.tolist() == (BARS.close[2:] * 2).tolist()


def test_the_result_shares_nothing_with_the_frame_that_was_given():
    given = BARS.copy()
    result = read_bars(given)
    result.iloc[0] = BARS.iloc[1]
    pd.testing.assert_frame_equal(given, BARS)
    pd.testing.assert_frame_equal(read_bars(pd.DataFrame(LISTS)), BARS)


def test_a_close_that_rounding_left_outside_its_bar_is_taken_in():
    assert read_bars(pd.DataFrame([BAR | {"close": 12.000001}])).high[0] == 12.000001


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


@pytest.mark.parametrize("last", ["A", '"A"', "비트코인"])
def test_a_large_file_reads_as_a_small_one_whatever_its_last_row_holds(tmp_path, monkeypatch, last):
    bars = table_of("bars", np.random.default_rng(0), 1200).assign(symbol="A")
    (tmp_path / "a.csv").write_bytes((bars.to_csv(index=False).rstrip()[:-1] + last).encode("cp949"))
    small = read_bars(tmp_path / "a.csv")
    monkeypatch.setattr(delimited, "PART", 0)
    pd.testing.assert_frame_equal(read_bars(tmp_path / "a.csv"), small)
    assert small.symbol.iloc[-1] == last.strip('"')
