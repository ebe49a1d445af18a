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


def swapped(book, one, other):
    return book.rename(columns=lambda name: name.replace(*((one, other) if one in name else (other, one))))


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


def test_what_is_read_can_be_changed_and_leaves_its_source_alone(book, tmp_path):
    book.to_parquet(tmp_path / "book.parquet")
    for source in (book, tmp_path / "book.parquet"):
        read = hojae.read_book(source)
        read.loc[0, "ask_size_1"] = -1
    assert book.ask_size_1[0] > 0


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


def test_a_lone_level_needs_no_number_and_a_file_may_run_backwards(book):
    best = book.iloc[:, :5].assign(time=book.time.dt.floor("500ms"))
    quotes = best.set_axis(["time", "ask_price", "ask_amount", "best_bid_price", "best_bid_qty"], axis=1)
    pd.testing.assert_frame_equal(hojae.read_book(quotes[::-1]), best)


def test_the_gap_and_the_trades_of_a_dropped_row_pass_to_the_next_even_in_another_file(book, tmp_path):
    book = book.assign(follows_gap=book.index == 5, bought=book.index, sold=0)
    book.loc[[5, 6], "bid_size_1"] = 0
    for number, part in enumerate((book[:6], book[6:7], book[7:])):
        part.to_parquet(tmp_path / f"book-{number}.parquet")
    for rows in (Book(book).whole(), pd.concat(Book(tmp_path).blocks())):
        assert rows.time[rows.follows_gap].tolist() == [book.time[7]]
        assert rows.bought.tolist() == [*range(5), 5 + 6 + 7, *range(8, 20)]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda book: book.drop(columns="bid_size_2"), "no bid_size_2 column"),
        (lambda book: book[["time"]].assign(close=1), "no ask_price_1 column"),
        (lambda book: book.assign(ask_size_2="many"), "row 1: ask_size_2 'many' is not a number"),
        (lambda book: book.assign(ask_size_2=-1), "is negative"),
        (lambda book: book.assign(ask_price_2=1), "put the best first"),
        (lambda book: book.iloc[:, :5].assign(bid_price_1=1e6), "no usable book. 20 crossed"),
        (lambda book: swapped(book, "ask", "bid"), "asks and bids are swapped, since bid_price_1 and ask_price_1"),
        (lambda book: swapped(book, "price", "size"), "prices and sizes are swapped, since ask_size_1 and bid_size_1"),
        (lambda book: swapped(book.iloc[:, :5], "price", "size"), "prices and sizes are swapped"),
        (lambda book: swapped(book, "bid_price", "bid_size"), "swapped, since ask_price_1 and bid_size_1"),
        (lambda book: book.assign(ask_qty_1=1), "ask_size_1 and ask_qty_1 both mean ask_size_1"),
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


def test_trades_of_another_time_or_of_two_markets_are_refused(book, tmp_path):
    trades = pd.DataFrame({"time": book.time, "size": 1, "side": "buy"})
    with pytest.raises(InputError, match=r"from 2024-01-01 09:00 .* none falls within"):
        hojae.read_book(book, trades=trades.assign(time=book.time + pd.Timedelta("9h")))
    with pytest.raises(InputError, match="BTC, ETH; keep one"):
        hojae.read_book(book, trades=trades.assign(symbol=["BTC", "ETH"] * 10))
    with pytest.raises(InputError, match="holds no trades"):
        hojae.read_book(recording(tmp_path, [SNAPSHOT]), trades=True)


@pytest.mark.parametrize("is_future", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_random_stream_with_losses_and_repeats_gives_the_exchanges_own_books(seed, is_future):
    """The exchange is two dictionaries. A snapshot comes up to five messages late, and so may be stale."""
    random, depth = np.random.default_rng(seed), Depth(3)
    sides, prices = {"a": {}, "b": {}}, {"a": range(101, 108), "b": range(93, 100)}
    last, truth, delivered, snapshots, on_its_way = 0, {}, [], [], {}
    for number in range(1, 300):
        changes = {}
        for side, sizes in sides.items():
            changes[side] = [[str(random.choice(prices[side])), str(random.integers(3))] for _ in range(3)]
            sizes |= {float(price): float(size) for price, size in changes[side]}
        held = {side: sorted((pair for pair in sides[side].items() if pair[1]), reverse=side == "b") for side in sides}
        truth[number] = np.hstack([(held[side] + [(np.nan, np.nan)] * 3)[:3] for side in "ab"]).ravel()

        before, last = last, last + int(random.integers(2, 6))
        numbers = {"U": before + 2, "pu": before} if is_future else {}  # a future's numbers have holes
        if random.random() > 0.05:
            message = update(before + 1, last, changes["b"], changes["a"]) | numbers
            delivered.append((message, number))
            depth.take(message, number)
        if delivered and random.random() < 0.1:
            depth.take(delivered[-random.integers(1, len(delivered) + 1)][0], number)
        if depth.needs_snapshot and not on_its_way:
            on_its_way[number + random.integers(6)] = {"lastUpdateId": last, "asks": held["a"], "bids": held["b"]}
            snapshots.append(number)
        if number in on_its_way:
            depth.take(on_its_way.pop(number), number)

    rows = depth.rows()
    given = rows.time.astype("int64").tolist()
    np.testing.assert_equal(rows[level_columns(3)].to_numpy(), np.array([truth[number] for number in given]))
    assert rows.follows_gap.tolist() == (np.diff(given, prepend=-1) > 1).tolist()
    assert given == sorted(set(given))
    # Every update has its row if an unbroken run of them leads to it from a snapshot that has come.
    expected, arrived = [], {number for _, number in delivered}
    for number in sorted(arrived):
        if number - 1 in snapshots[: len(snapshots) - len(on_its_way)] or expected[-1:] == [number - 1]:
            expected.append(number)
    assert given == expected
    assert len(depth.gaps) >= 3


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


@pytest.mark.parametrize(("count", "indent"), [(1, 2), (3, None)])
def test_bybits_replies_are_rows_whether_one_is_laid_out_or_each_has_a_line(tmp_path, count, indent):
    result = {"s": "BTCUSDT", "b": SNAPSHOT["bids"], "a": SNAPSHOT["asks"], "ts": START, "u": 7}
    replies = [{"retCode": 0, "result": result, "time": START + 50 + number} for number in range(count)]
    (path := tmp_path / "book.json").write_text("\n".join(json.dumps(reply, indent=indent) for reply in replies))
    read = hojae.read_book(path)
    assert read[level_columns(2)].to_numpy().tolist() == [[101, 3, 99, 1, 102, 4, 98, 2]] * count
    assert read.time[0] == pd.Timestamp("2024-01-01 00:00:00.05Z")


def test_ready_made_snapshots_are_rows(tmp_path):
    assert hojae.read_book(recording(tmp_path, [SNAPSHOT] * 3)).ask_price_2.tolist() == [102] * 3


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([update(1, 2)], "no snapshot leads"),
        ([{"e": "trade", "q": "1", "m": True}], "A stream needs Binance's depth updates"),
        ([update(1, 2), update(1, 2, s="ETHUSDT")], "line 2: it holds both"),
        ([SNAPSHOT, update(101, 102, [["x"]])], "line 2: .* is no depth message"),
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
