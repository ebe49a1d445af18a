import logging
import sqlite3
import threading

import pandas as pd
import pytest

import hojae
from benchmarks.loopback.bybit import KEY, SECRET, Bybit
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import Reply, serve
from hojae.trading.live.session import open_loop
from hojae.trading.live.settings import HOSTS, TradeSettings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "live"}, "give both --mode live and --real-money"),
        ({"real_money": True}, "give both --mode live and --real-money"),
        ({"mode": "demo", "url": "https://api.example"}, "no demo address"),
        ({"url": "http://api.example"}, "must start with https"),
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
    desk.start()
    refused("the capital was set at 10000", capital=500)
    desk.study.bars = desk.study.bars.assign(close=3000.0)
    refused("last close is 3000, but BTC/USDT:USDT then closed at 50000")
    desk.script(0, uses_extra=True)
    refused("--extra is needed")
    desk.bybit.hedged = True
    refused("hedge mode")
    desk.bybit.user += 1
    refused("another account's")
    monkeypatch.delenv("HOJAE_TESTNET_SECRET")
    refused("set HOJAE_TESTNET_KEY and HOJAE_TESTNET_SECRET")


def test_a_lone_flash_at_midnight_is_known_minutes_later(desk):
    given, midnight = [], pd.Timestamp("2024-06-02", tz="UTC")
    flash = pd.DataFrame({"time": [midnight], "title": "속보", "body": ""})
    with serve(Coinness(flash, desk.clock.true)) as url:
        desk.script(0, uses_news=True, extend=lambda bars, news, extra: given.append(news))
        desk.start(coinness_url=url).next_close(21)
    assert given[0].known_at.tolist() == [midnight + pd.Timedelta(minutes=2)]


def test_extra_series_are_read_again_at_each_close(desk, tmp_path):
    given, path = [], tmp_path / "dominance.csv"
    path.write_text("time,dominance\n2024-06-01T03:00Z,50\n")
    desk.script(0, uses_extra=True, extend=lambda bars, news, extra: given.append(extra)).start(extra=path)
    path.write_text("time,dominance\n2024-06-01T04:30Z,51\n")
    desk.next_close()
    assert given[0].dominance.tolist() == [51]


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


def test_modes_keep_separate_state_and_none_is_guessed(desk, command):
    desk.script(1).start(mode="paper").script(-1).start(mode="live", real_money=True)
    assert "give --mode live --symbol BTCUSDT or --mode paper" in command("flatten", status=2)
    paper, live = (command(f"status --mode {mode} --json") for mode in ("paper", "live"))
    assert (paper["position"]["side"], paper["running"]) == ("long", False)
    assert (live["position"]["side"], live["running"]) == ("short", True)


def test_testnet_forecasts_from_the_real_markets_bars(desk, monkeypatch):
    real = Bybit(desk.account)
    with serve(real) as url:
        monkeypatch.setitem(HOSTS, "live", url)
        monkeypatch.setitem(HOSTS, "testnet", desk.world.urls["url"])
        desk.script(0, 1).start(url=None).next_close()
    assert (len(desk.sent), real.orders) == (1, [])
    assert [any("kline" in asked.path for asked in host.asked) for host in (real, desk.bybit)] == [True, False]


def test_history_lists_and_writes_every_kind(desk, command):
    assert "nothing has been traded" in command("history", status=2)
    desk.script(0, 1, -1).start(step=False)
    for hours in (0, 1, 1):
        for kind in ("trades", "decisions", "fills", "events"):
            assert kind in command(f"history {kind} --json")
        desk.next_close(hours)
    assert "signal" in command("history")
    command("history decisions --out decisions.csv")
    assert pd.read_csv("decisions.csv").enter.tolist() == [0, 1, -1]
    assert "short 0.199" in command("status")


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


def test_flatten_needs_no_run_and_holds_until_resumed(desk, command):
    desk.script(1).start().stop()
    assert command("flatten --json")["position"] is None
    desk.start().next_close()
    assert (desk.position, desk.reasons()) == ((0, 0, 0), ["flatten"])
    command("resume")
    desk.next_close()
    assert desk.position[0] == 0.199


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_running_loop_wakes_at_each_close_and_ends_when_flattened(desk, monkeypatch):
    desk.script(1, -1).start(step=False, poll=700)
    sleep, later = desk.clock.sleep, desk.clock.true() + 4_000_000
    flatten = threading.Thread(target=hojae.flatten)
    monkeypatch.delenv("HOJAE_TESTNET_KEY")  # the loop has its keys, and the owner's shell need not

    def sleep_then_flatten(seconds):
        if desk.clock.true() < later:
            sleep(seconds)
        elif flatten.ident is None:
            flatten.start()

    monkeypatch.setattr(desk.clock, "sleep", sleep_then_flatten)
    desk.loop.run()
    desk.stop()
    flatten.join()
    assert desk.reasons() == ["signal", "flatten"]
    assert hojae.trade_history().entry_time.dt.strftime("%T").tolist() == ["04:00:01", "05:00:01"]


@pytest.mark.parametrize(("content", "message"), [(b"not a journal" * 100, "cannot be read"), (None, "later hojae")])
def test_a_journal_that_cannot_be_trusted_is_refused(desk, content, message):
    journal = desk.script(0).start().loop.journal
    journal.database.execute("PRAGMA user_version = 99")
    desk.stop()
    if content:
        journal.path.write_bytes(content)
    with pytest.raises(hojae.InputError, match=message):
        desk.start()


@pytest.fixture
def inbox(desk, monkeypatch):
    """What apprise has delivered. While the list ends in None, the service is down."""
    messages = []

    def receive(request):
        if messages[-1:] == [None]:
            return Reply(b"", 400)
        messages.append(request.values["message"])
        return Reply({})

    with serve(receive) as url:
        monkeypatch.setenv("HOJAE_ALERTS", url.replace("http", "json"))
        yield messages


def test_alerts_tell_of_trades_lasting_troubles_and_each_day(desk, inbox):
    desk.script(1).start()
    assert "long 0.199 at 50005" in inbox.pop()
    desk.bybit.fault = lambda request: "502"
    desk.after(60)
    assert not inbox
    for _ in range(3):
        desk.after(120)
    assert "Trouble: " in inbox.pop()
    desk.fail("")
    desk.next_close()
    assert "Over: " in inbox.pop()
    desk.next_close(19)
    assert "Running: equity 9,993.53, long 0.199" in inbox.pop()
    assert not inbox


def test_an_alert_outlasts_an_outage_and_a_restart(desk, inbox):
    inbox.append(None)
    desk.script(1).start()
    inbox.clear()
    desk.start()
    assert "long 0.199" in inbox[0]


def test_a_policy_that_has_changed_since_the_last_start_is_told(desk, inbox):
    desk.script(0).start().plan = desk.plan.changed(min_edge=1)
    desk.start().next_close()
    assert "min_edge was None and is 1.0" in inbox[-1]
    assert "the record shows no edge: flat" in hojae.trade_history("events").event.iloc[-1]


def test_a_crash_is_told_though_the_journal_is_what_failed(desk, inbox, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(desk.script(1).start(step=False).loop.journal, "intend", full)
    with pytest.raises(sqlite3.OperationalError):
        desk.loop.run()
    assert ("disk is full" in inbox[-1], desk.sent) == (True, [])


def test_a_telegram_url_is_taken_and_a_wrong_one_is_refused_unquoted(desk, monkeypatch):
    monkeypatch.setenv("HOJAE_ALERTS", "tgram://123456789:made_up/42 telegarm://hidden")
    with pytest.raises(hojae.InputError, match=r"^URL 2 in HOJAE_ALERTS") as refusal:
        desk.script(0).start(step=False)
    assert "hidden" not in str(refusal.value)
