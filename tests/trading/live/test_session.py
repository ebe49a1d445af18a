import logging
from decimal import Decimal

import pandas as pd
import pytest

import hojae
from benchmarks.loopback.bybit import KEY, SECRET
from hojae.trading.live.checks import with_market
from hojae.trading.live.session import open_loop
from hojae.trading.live.settings import TradeSettings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "live"}, "give both --mode live and --real-money"),
        ({"real_money": True}, "give both --mode live and --real-money"),
        ({"mode": "demo", "url": "https://api.example"}, "no demo address"),
        ({"url": "http://api.example"}, "must start with https"),
        ({"mode": "demo", "exchange": "upbit"}, "only on paper"),
        ({"max_drawdown": 20}, "below 1"),
    ],
)
def test_unsafe_settings_are_refused(options, message):
    with pytest.raises(hojae.InputError, match=message):
        TradeSettings(**options)


@pytest.mark.parametrize(
    ("change", "simulated", "message"),
    [
        ({"stop": None, "stop_sigmas": None}, False, "without a stop"),
        ({"spot": True}, False, "tested on spot"),
        ({"limit_target": True}, False, "resting target"),
        ({}, True, "simulated data"),
    ],
)
def test_exchange_modes_refuse_what_paper_takes(desk, change, simulated, message):
    desk.plan = desk.plan.changed(**change)
    with pytest.raises(hojae.InputError, match=message):
        desk.script(1, simulated=simulated).start()
    assert not desk.bybit.asked
    assert desk.start(mode=TradeSettings.mode).outcome.startswith("long 0.199")
    assert all(
        asked.path.startswith("/v5/market/") and "X-BAPI-SIGN" not in asked.headers for asked in desk.bybit.asked
    )


def test_a_start_that_cannot_be_right_is_refused(desk, monkeypatch):
    def refused(message, **options):
        with pytest.raises(hojae.InputError, match=message):
            desk.start(**options)

    desk.script(0)
    refused("the account has 10,000.00", capital=20_000)
    refused("no perpetual", symbol="BTC/USDT")
    bars = desk.study.bars
    desk.study.bars = bars.assign(close=3000.0)
    refused("last close is 3,000, but BTC/USDT:USDT on bybit then closed at 50,000")
    for days, message in ((-9, "has no bars to carry it on"), (1, "still to come")):
        desk.study.bars = bars.assign(time=bars.time + pd.Timedelta(days=days), end=bars.end + pd.Timedelta(days=days))
        refused(message)
    desk.script(0, uses_extra=True)
    refused("--extra is needed")
    desk.bybit.hedged = True
    refused("hedge mode")
    desk.bybit.user += 1
    refused("another account's")
    monkeypatch.delenv("HOJAE_TESTNET_SECRET")
    refused("set HOJAE_TESTNET_KEY and HOJAE_TESTNET_SECRET")


def test_the_capital_can_change_until_the_first_trade(desk):
    desk.account.cash = Decimal("9999.999999999999999")  # which as a float is more
    assert desk.script(0, 1).start().loop.journal.get("capital") == 9999.99
    desk.start(capital=1000).next_close()
    assert (desk.position[0], hojae.trade_status()["halt"]) == (0.019, None)
    with pytest.raises(hojae.InputError, match="the capital was set at 1000"):
        desk.start(capital=500)


@pytest.mark.parametrize(
    ("symbol", "spot", "traded"),
    [
        (None, False, "bybit BTC/USDT:USDT"),
        ("ETH/USDT", False, "bybit ETH/USDT:USDT"),
        ("BTCUSDT", True, "bybit BTC/USDT"),
        ("BINANCE:1000PEPEUSDT.P", False, "bybit 1000PEPE/USDT:USDT"),
        ("btc-usd", False, "bybit BTC/USDT:USDT"),
        ("KRW-XRP", False, "upbit XRP/KRW"),
    ],
)
def test_the_market_follows_from_the_run(symbol, spot, traded):
    settings = with_market(TradeSettings(), symbol, spot)
    assert f"{settings.exchange} {settings.symbol}" == traded


def test_a_run_of_a_longer_period_does_not_decide_an_earlier_close(desk):
    desk.script(0, 1).start().next_close()
    desk.script(-1, period=pd.Timedelta(hours=4)).start().after(60)
    assert (desk.sent, len(hojae.trade_history("decisions"))) == ([("Buy", "0.199")], 2)


@pytest.mark.parametrize("mode", ["demo", "testnet"])
def test_one_process_per_account_and_symbol_whatever_its_home(desk, tmp_path, monkeypatch, mode):
    desk.script(0).start(mode=mode)
    monkeypatch.setenv("HOJAE_HOME", str(tmp_path / "other"))
    second = open_loop(desk.study, desk.plan, desk.world.settings(mode=mode), desk.clock)
    with pytest.raises(hojae.InputError, match="another process is trading"), second:
        pass


def test_a_second_machine_cannot_repeat_an_entry(desk, tmp_path, monkeypatch):
    desk.script(1).start().stop()
    desk.account.fill(-desk.account.size)
    monkeypatch.setenv("HOJAE_HOME", str(tmp_path / "other"))
    assert "110072" in desk.start().outcome
    assert (len(desk.sent), desk.reasons()) == (1, [])


def test_keys_reach_no_file_log_or_error(desk, tmp_path, monkeypatch, capsys, caplog):
    caplog.set_level(logging.DEBUG)
    desk.script(1).start()
    desk.loop.exchange.client.secret = "wrong"  # Bybit's answer then quotes the key
    desk.after(60)
    assert "10004" in desk.troubles
    monkeypatch.setenv("HOJAE_TESTNET_KEY", "DemoKey")
    with pytest.raises(hojae.InputError, match="only in the mode that they were made for") as refusal:
        desk.start()
    assert refusal.value.__context__ is None
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    everything = files + f"{capsys.readouterr()} {caplog.text} {list(tmp_path.rglob('*'))}".encode()
    assert not [key for key in (KEY, SECRET) if key.encode() in everything]


@pytest.mark.parametrize(("content", "message"), [(b"not a journal" * 100, "cannot be read"), (None, "later hojae")])
def test_a_journal_that_cannot_be_trusted_is_refused(desk, content, message):
    journal = desk.script(0).start().loop.journal
    journal.database.execute("PRAGMA user_version = 99")
    desk.stop()
    if content:
        journal.path.write_bytes(content)
    with pytest.raises(hojae.InputError, match=message):
        desk.start()
