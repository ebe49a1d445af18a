import numpy as np
import pandas as pd
import pytest

from benchmarks.book_worlds import planted_book
from hojae import InputError
from hojae.data.books import Book
from hojae.data.depth import level_columns
from hojae.trading.book.labels import Gauges, classes_of, decide, fit_margins, outcomes
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.simulation import results, trades_of
from hojae.trading.book.ticks import Ticks


def read(book, **options):
    return Ticks.read(Book(book), BookSettings(**{"horizons": "3,8", "window": 5} | options), ())


def sticky(count, moves):
    """A book whose prices change at only that share of its ticks."""
    book = planted_book(count, 0, seed=0, levels=4)
    prices = book.columns[book.columns.str.contains("price")]
    book.loc[np.random.default_rng(1).random(count) > moves, prices] = np.nan
    return book.ffill().bfill()


def mid_of(book):
    return (book.ask_price_1 + book.bid_price_1) / 2


def test_each_feature_is_its_formula():
    book = sticky(300, 0.3).assign(bought=np.arange(300) % 5, sold=np.arange(300) % 3)
    ticks, mid, before = read(book), mid_of(book), book.shift().fillna(book)

    def flow(side, level, retreat=1):
        price, size = f"{side}_price_{level}", f"{side}_size_{level}"
        advance = (book[price] - before[price]) * (1 if side == "bid" else -1)
        return pd.Series(
            np.select([advance > 0, advance == 0], [book[size], book[size] - before[size]], -retreat * before[size])
        )

    def imbalance(levels):
        bids, asks = (book.filter(like=f"{side}_size").iloc[:, :levels].sum(axis=1) for side in ("bid", "ask"))
        return (bids - asks) / (bids + asks)

    share, move = (imbalance(1) + 1) / 2, mid.pct_change().fillna(0) * 1e4
    plain = {
        "bid_price_3": (book.bid_price_3 / mid - 1) * 1e4,
        "ask_size_2": book.ask_size_2 ** (1 / 3),
        "spread": (book.ask_price_1 - book.bid_price_1) / mid * 1e4,
        "micro_price": ((share * book.ask_price_1 + (1 - share) * book.bid_price_1) / mid - 1) * 1e4,
        "imbalance_1": imbalance(1),
        "imbalance_3": imbalance(3),
        "imbalance": imbalance(4),
        "ofi": flow("bid", 1) - flow("ask", 1),
        "voi": flow("bid", 1, 0) - flow("ask", 1, 0),
        "ofi_deep": sum(flow("bid", level) - flow("ask", level) for level in range(1, 5)),
        "tfi": book.bought - book.sold,
        "tfi_40": (book.bought - book.sold).ewm(halflife=40).sum(),
        "move_5": move.ewm(halflife=5).sum(),
        "known_8": (mid / mid.rolling(8).mean() - 1) * 1e4,
        "calm": np.log1p(move.groupby((move != 0).cumsum()).cumcount()),
    }
    ours = pd.DataFrame(ticks.rows, columns=ticks.layout.names)
    for name, values in plain.items():
        np.testing.assert_allclose(ours[name][20:], values[20:], rtol=1e-5, atol=1e-6, err_msg=name)


def test_the_raw_inputs_are_the_papers_41_and_windows_are_views():
    book = planted_book(50, 0, seed=0)
    ticks = read(book, inputs="raw")
    windows = ticks.windows(5)
    np.testing.assert_allclose(windows[7], np.column_stack([book[level_columns(10)], mid_of(book)])[7:12], rtol=1e-7)
    assert np.shares_memory(windows, ticks.rows)


def test_blocks_and_disorder_change_nothing(tmp_path, monkeypatch):
    book = planted_book(400, 0, seed=0, levels=2)
    trades = pd.DataFrame({"time": book.time - pd.Timedelta("1ms"), "size": np.arange(400), "side": "buy"})
    book.to_parquet(tmp_path / "book.parquet")
    book.iloc[np.r_[200:400, :200]].to_parquet(tmp_path / "swapped.parquet")
    monkeypatch.setattr("hojae.data.books._BYTES_AT_ONCE", 3_000)
    assert len(list(Book(tmp_path / "book.parquet").blocks())) > 5
    sources = book, tmp_path / "book.parquet", tmp_path / "swapped.parquet"
    whole, *others = (Ticks.read(Book(source, trades=trades), BookSettings(), ()).rows for source in sources)
    np.testing.assert_equal(others, [whole, whole])


@pytest.mark.parametrize("label", ["paper", "forward"])
def test_the_labels_are_their_formulas(label):
    book, places = sticky(300, 0.3), np.arange(10, 290)
    mid = mid_of(book)
    values, changes = outcomes(read(book, label=label), places)
    earlier = mid.rolling(8).mean() if label == "paper" else mid
    np.testing.assert_allclose(values[:, 1], (mid.rolling(8).mean().shift(-8) / earlier - 1)[places] * 1e4, atol=1e-6)
    np.testing.assert_allclose(changes[:, 0], (mid.shift(-3) / mid - 1)[places] * 1e4, atol=1e-6)


def test_a_third_of_the_labels_are_flat_or_else_those_where_nothing_moved():
    for moves in (1, 0.02):
        ticks = read(book := sticky(3_000, moves))
        train = ticks.splits().train
        classes = classes_of(outcomes(ticks, train)[0], Gauges.fit(ticks, train).thresholds)[:, 1]
        if moves == 1:
            np.testing.assert_allclose(np.bincount(classes) / len(train), 1 / 3, atol=0.05)
        else:
            near = mid_of(book).rolling(16)
            assert ((classes == 1) == (near.max() == near.min()).shift(-8)[train]).all()


def test_no_tick_serves_two_splits_and_no_window_spans_a_gap():
    book = planted_book(2_000, 0, seed=0, levels=1).assign(follows_gap=np.arange(2_000) == 300)
    book.loc[700:, "time"] += pd.Timedelta(minutes=2)
    train, validation, test = read(book, window=20).splits()
    assert train.tolist() == [*range(19, 292), *range(319, 692), *range(719, 1_192)]
    assert (validation[0], validation[-1], test[0], test[-1]) == (1_219, 1_391, 1_419, 1_991)
    with pytest.raises(InputError, match="raise --max-pause"):
        read(book, max_pause=0.01).splits()


def test_the_rule_is_overruled_only_where_that_paid():
    true, said = np.arange(400)[:, None] % 2 * 2, np.ones((400, 1), np.int8)
    sure = np.eye(3)[true] * 0.7 + 0.1
    assert (decide(sure, said, fit_margins(sure, said, true)) == true).all()
    assert (decide(sure, said, fit_margins(sure, said, said)) == said).all()


def test_the_simulation_fills_late_never_reverses_at_once_and_pays_the_spread():
    mids = 100 + np.arange(30.0)
    quotes = {"ask_price_1": mids + 0.5, "ask_size_1": 1, "bid_price_1": mids - 0.5, "bid_size_1": 1}
    ticks = read(pd.DataFrame({"time": pd.date_range("2024", periods=30, freq="s", tz="UTC")} | quotes), fees="0.001")
    places = np.arange(9)
    trades = trades_of(np.array([1, 2, 2, 1, 0, 0, 1, 2, 2]), places, delay=5)
    assert np.transpose(trades).tolist() == [[6, 9, 1], [10, 12, -1]]

    found = {(result["fill"], result["fee"]): result for result in results(trades, ticks, places)}
    assert found["mid", 0]["total_return"] == pytest.approx(109 / 106 * (2 - 112 / 110) - 1)
    crossed = (108.5 / 106.5 - 0.001) * (2 - 112.5 / 109.5 - 0.001) - 1
    assert found["crossed", 0.001]["total_return"] == pytest.approx(crossed, abs=1e-7)
    periods = np.log([109 / 106, 2 - 112 / 110] + [1] * 28)
    yearly = periods.mean() / periods.std(ddof=1) * (365 * 86_400 / (13 / 30)) ** 0.5
    assert found["mid", 0]["sharpe"] == pytest.approx(yearly)
