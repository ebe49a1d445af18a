import gzip
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.book_worlds import planted_book
from hojae import InputError
from hojae.data.books import Book
from hojae.data.depth import Depth, level_columns

START = 1_704_067_200_000
SNAPSHOT = {"lastUpdateId": 100, "bids": [["99", "1"], ["98", "2"]], "asks": [["101", "3"], ["102", "4"]]}


def update(first, last, bids=(), asks=(), **more):
    return {"e": "depthUpdate", "E": START + last, "s": "BTCUSDT", "U": first, "u": last, "b": bids, "a": asks} | more


def recording(tmp_path, messages, tail=""):
    lines = [f"{(START + n) * 10**6} {json.dumps({'stream': 's', 'data': m})}\n" for n, m in enumerate(messages)]
    (path := tmp_path / "stream.gz").write_bytes(gzip.compress(("".join(lines) + tail).encode()))
    return path


@pytest.fixture
def book():
    return planted_book(20, 0, seed=0, levels=2)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_our_columns_in_any_order(book, tmp_path, suffix):
    path, shuffled = tmp_path / f"book{suffix}", book.iloc[::-1, ::-1]
    if suffix == ".jsonl":
        shuffled.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        getattr(shuffled, f"to_{suffix[1:]}")(path, index=False)
    pd.testing.assert_frame_equal(hojae.read_book(path), book)


def test_tardis_rows_are_stamped_on_receipt_and_may_lack_deep_levels(tmp_path):
    header = [
        f"{side}[{level}].{field}" for level in (0, 1) for side in ("asks", "bids") for field in ("price", "amount")
    ]
    (path := tmp_path / "tardis.csv").write_text(
        f"exchange,symbol,timestamp,local_timestamp,{','.join(header)}\n"
        f"deribit,BTC,{START}000,{START}250,101,3,99,1,,,98,2\n"
    )
    read = hojae.read_book(path)
    assert read.time[0] == pd.Timestamp("2024-01-01 00:00:00.00025Z")
    np.testing.assert_equal(read[level_columns(2)].to_numpy()[0], [101, 3, 99, 1, np.nan, np.nan, 98, 2])


def test_crossed_and_empty_books_are_counted_and_named(book):
    book.loc[[3, 4], "bid_price_1"] = book.ask_price_1[[3, 4]] + [0, 1]
    book.loc[7, ["ask_price_1", "ask_size_1"]] = np.nan
    with pytest.warns(UserWarning, match="left out") as warned:
        read = hojae.read_book(book)
    assert read.time.tolist() == book.time.drop([3, 4, 7]).tolist()
    assert read.attrs["faults"] == {"crossed": 2, "empty": 1, "gaps": 0, "unused_updates": 0}
    assert "2 crossed" in str(warned[1].message)
    assert "00:00:00.3" in str(warned[1].message)


def test_a_gap_before_a_dropped_row_passes_to_the_next(book):
    book = book.assign(follows_gap=book.index == 5, bid_size_1=book.bid_size_1.mask(book.index == 5, 0))
    rows = Book(book).whole()
    assert rows.time[rows.follows_gap].tolist() == [book.time[6]]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda book: book.drop(columns="bid_size_2"), "no bid_size_2 column"),
        (lambda book: book[["time"]].assign(close=1), "no ask_price_1 column"),
        (lambda book: book.assign(ask_size_2="many"), "row 1: ask_size_2 'many' is not a number"),
        (lambda book: book.assign(ask_size_2=-1), "is negative"),
        (lambda book: book.assign(ask_price_2=1), "put the best first"),
        (lambda book: book.iloc[:, :5].assign(bid_price_1=1e6), "not swapped"),
        (lambda book: book.assign(symbol=["BTC", "ETH"] * 10), "BTC, ETH; keep one"),
        (lambda book: book.assign(time=book.time.dt.tz_localize(None)), "no time zone"),
    ],
)
def test_a_bad_book_is_explained(book, spoil, message):
    with pytest.raises(InputError, match=message):
        hojae.read_book(spoil(book))


def test_a_trade_counts_for_the_first_tick_at_or_after_it(book):
    times = book.time[0] + pd.to_timedelta([100, 101, 150, 9_000], "ms")
    trades = pd.DataFrame({"time": times, "qty": [1, 2, 4, 8], "side": ["Buy", "sell", "sell", "buy"]})
    read = hojae.read_book(book, trades=trades)
    assert (read.bought.tolist(), read.sold.tolist()) == ([0, 1] + [0] * 18, [0, 0, 6] + [0] * 17)


def test_a_spot_stream_is_rebuilt_around_its_snapshot(tmp_path):
    sale = {"e": "trade", "s": "BTCUSDT", "q": "0.5", "m": True}
    messages = [update(90, 100, [["99", "7"]]), update(101, 103, [["99.5", "5"]]), SNAPSHOT, sale]
    path = recording(tmp_path, [*messages, update(104, 104, asks=[["101", "0"], ["500", "0"]])], tail='170 {"e": "dep')
    read = hojae.read_book(path, trades=True)
    expected = [[101, 3, 99.5, 5, 102, 4, 99, 1], [102, 4, 99.5, 5, np.nan, np.nan, 99, 1]]
    np.testing.assert_equal(read[level_columns(2)].to_numpy(), expected)
    assert read.time.dt.microsecond.tolist() == [1_000, 4_000]
    assert read.sold.tolist() == [0, 0.5]


@pytest.mark.parametrize("is_future", [False, True])
def test_after_a_missed_update_nothing_is_given_until_a_snapshot_bridges_it(tmp_path, is_future):
    def numbered(last):  # a future's numbers have holes, which are no gaps
        changes = [["99", str(last)]]
        return update(last - 3, last, changes, pu=last - 10) if is_future else update(last - 9, last, changes)

    stale, bridging = (SNAPSHOT | {"lastUpdateId": last} for last in (118, 148))
    messages = [SNAPSHOT | {"lastUpdateId": 108}, *map(numbered, (110, 120, 140)), stale, numbered(150), bridging]
    path = recording(tmp_path, [numbered(100), *messages, numbered(160), numbered(180)])
    with pytest.warns(UserWarning, match="gaps were found|no snapshot leads"):
        read = hojae.read_book(path)
    assert read.bid_size_1.tolist() == [110, 120, 150, 160]
    assert read.attrs["faults"] == {"crossed": 0, "empty": 0, "gaps": 2, "unused_updates": 1}
    assert Book(path).whole().follows_gap.tolist() == [True, False, True, False]


def test_ready_made_snapshots_are_rows(tmp_path):
    assert hojae.read_book(recording(tmp_path, [SNAPSHOT] * 3)).ask_price_2.tolist() == [102] * 3


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([update(1, 2)], "no snapshot leads"),
        ([update(1, 2), update(1, 2, s="ETHUSDT")], "line 2: it holds both"),
        ([SNAPSHOT, update(101, 102, [["x"]])], "line 2: .* is no Binance message"),
    ],
)
def test_a_bad_stream_is_explained(tmp_path, messages, problem):
    with pytest.raises(InputError, match=problem):
        hojae.read_book(recording(tmp_path, messages))


def test_a_real_stream_agrees_with_the_exchanges_own_best_quotes():
    path = Path(os.environ.get("HOJAE_DATA", "absent"), "books/ethusdt-spot-stream.gz")
    if not path.exists():
        pytest.skip("HOJAE_DATA holds no recording")
    depth, quotes, ids = Depth(1), {}, []
    for line in gzip.decompress(path.read_bytes()).splitlines():
        depth.take(message := json.loads(line.partition(b" ")[2]), 1)
        data = message.get("data", {})
        if "A" in data:
            quotes[data["u"]] = [float(data[key]) for key in "aAbB"]
        ids += [data["u"]] * ("U" in data) if "u" in data else []
    rebuilt = dict(zip(reversed(ids), depth.rows()[level_columns(1)].to_numpy()[::-1].tolist(), strict=False))
    shared = rebuilt.keys() & quotes.keys()
    assert len(shared) > 100
    assert all(rebuilt[number] == quotes[number] for number in shared)
