import signal

import numpy as np
import pytest

import hojae
from benchmarks.loopback.binance_book import binance_book
from benchmarks.loopback.server import only_loopback
from hojae import InputError
from hojae.data.books import Book
from hojae.feeds import book as recording


@pytest.fixture
def exchange():
    with binance_book() as exchange:
        yield exchange


@pytest.fixture(autouse=True)
def _only_loopback(exchange, monkeypatch):
    monkeypatch.setattr(recording, "_SECONDS_BETWEEN_SNAPSHOTS", 0.01)
    with only_loopback(exchange.url):
        yield


@pytest.mark.parametrize(("symbol", "path"), [("BTC/USDT", "/ws"), ("BTC/USDT:USDT", "/public/ws")])
def test_every_update_is_a_row_with_its_trades(command, exchange, symbol, path):
    figures = command(f"download book --symbol {symbol} --ticks 60 --levels 2 --url {exchange.url} --out book --json")
    assert figures == {"rows": 60, "added": 60, "gaps": [], "out": "book"}
    assert exchange.subscriptions == [(path, ["btcusdt@depth@100ms", "btcusdt@trade"])]
    book = hojae.read_book("book", trades=True)
    assert (book.bid_size_1.diff()[1:] == 1).all()
    assert (book.bid_price_2 == 98).all()
    assert book.bought.iloc[-1] == 0.25


@pytest.mark.parametrize("fault", ["skip", "close", "garble"])
def test_a_fault_leaves_a_marked_gap_and_the_recording_goes_on(exchange, tmp_path, monkeypatch, fault):
    def save_then_spoil(parts, rows, add=recording._Parts.add):
        add(parts, rows)
        exchange.faults = exchange.faults or {exchange.number + 30: fault}

    monkeypatch.setattr(recording._Parts, "add", save_then_spoil)
    figures = hojae.download("book", tmp_path / "book", url=exchange.url, ticks=300)
    rows = Book(tmp_path / "book").whole()
    assert len(figures["gaps"]) == 1
    assert rows.follows_gap.tolist() == (np.diff(rows.bid_size_1, prepend=-5) != 1).tolist()


def test_ctrl_c_keeps_what_came_and_a_later_call_adds_to_it(exchange, tmp_path, monkeypatch):
    def interrupt(parts, rows, add=recording._Parts.add):
        add(parts, rows)
        if parts.added >= 40 > parts.added - len(rows):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(recording, "_ROWS_IN_A_PART", 15)
    monkeypatch.setattr(recording, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(recording._Parts, "add", interrupt)
    first = hojae.download("book", tmp_path / "book", url=exchange.url, seconds=30)
    second = hojae.download("book", tmp_path / "book", url=exchange.url, ticks=20)
    assert 40 <= first["rows"] == second["rows"] - 20
    assert len(second["gaps"]) == 1
    with pytest.warns(UserWarning, match="1 gaps"):
        book = hojae.read_book(tmp_path / "book")
    assert book.bid_size_1.nunique() == len(book) == second["rows"]
    with pytest.raises(InputError, match="holds binance BTC/USDT, 10 levels"):
        hojae.download("book", tmp_path / "book", url=exchange.url, symbol="BTCUSDT", ticks=1)


def test_it_stops_on_time(exchange, tmp_path):
    assert hojae.download("book", tmp_path / "book", url=exchange.url, seconds=2)["rows"] > 0


def test_refusals(command, exchange, tmp_path):
    line, exchange.refuses = f"download book --url {exchange.url} --ticks 5 --retries 1", True
    assert "run this again later" in command(f"{line} --out book", status=2)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    assert "no part of a recording" in command(f"{line} --out mine", status=2)
    assert "must start with wss://" in command(f"{line} --out book --stream-url stream", status=2)
