import pandas as pd
import pytest

import hojae
from benchmarks.loopback.binance import binance
from benchmarks.loopback.server import serve
from benchmarks.loopback.upbit import upbit

PRICES = ["open", "high", "low", "close"]


@pytest.fixture(autouse=True)
def _unpaced(monkeypatch):
    monkeypatch.setattr("ccxt.Exchange.throttle", lambda *_: None)  # which sleeps by the real clock


def test_a_run_in_won_trades_at_upbits_prices(desk, command):
    desk.bars[PRICES] *= 2000
    desk.bars.loc[21, "low"] = 97_000_000
    with serve(upbit(desk.bars, desk.clock), desk.clock.true) as url:
        desk.script(1).start(mode="paper", symbol="BTC/KRW", capital=5_000_000, url=url)
        assert desk.outcome == "long 0.04996751 at 100010000, stop 98000000, target 103000000"
        desk.next_close(2)
        desk.stop()
        assert command("flatten --json")["symbol"] == "KRW-BTC"
    assert desk.reasons() == ["stop", "flatten"]


def test_an_exit_follows_its_entry_though_the_clock_is_set_back(desk):
    desk.clock.sleep(5)
    desk.script(1).start(mode="paper").stop()
    desk.clock.sleep(-1)
    assert hojae.flatten()["position"] is None


def test_binances_funding_is_paid_though_its_stamps_jitter(desk):
    funding = pd.DataFrame({"time": [desk.bars.time[21] + pd.Timedelta(milliseconds=3)], "rate": 0.0001})
    with serve(binance(desk.bars, desk.clock, funding)) as url:
        desk.script(1, 0).start(mode="paper", exchange="binance", url=url).next_close()
    assert hojae.trade_history()[["reason", "funding"]].values.tolist() == [["signal", 0.995]]


def test_a_rate_that_is_published_after_the_exit_is_paid(desk):
    desk.account.rates, desk.bybit.rates_delay = {int(desk.account.opens[21]): 0.0001}, 30_000
    desk.script(1, -1).start(mode="paper").next_close()
    desk.after(60)
    assert hojae.trade_history().funding.tolist() == [0.995, 0]


def test_a_spot_market_has_no_funding_and_its_stop_works(desk):
    desk.script(0).start(mode="paper").next_close()  # the perpetual's bars are kept apart
    desk.script(0, 0, 1, 0).start(mode="paper", symbol="BTC/USDT").next_close()
    desk.account.candles[22][2] = 48_000.0
    desk.next_close()
    assert (desk.reasons(), desk.troubles) == (["stop"], "")
