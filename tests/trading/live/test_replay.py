"""The short forms of the `live` benchmark, and the whole command on a real run."""

import signal
import subprocess
import sys
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.chaos import Audit, chaos
from benchmarks.loopback.world import open_world
from benchmarks.replay import MARKET, replay, trades_apart
from hojae.data.readers import NEWS_LAG
from hojae.feeds.clock import Clock
from hojae.trading.forecast.folder import load_study
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.saved import read_run
from hojae.workflows.forecasting import resume
from tests.trading.conftest import Numerals

POLICY = {"min_edge": None, "hurdle": 0, "trailing_stop": 0.012, "take_profit": 0.02, "max_bars": 2}


@pytest.fixture
def priced(market):
    """Bars and news as a real market's: at bitcoin's prices, on its ticks, and with no mark of a simulation."""

    def make(count, start="2024-01-01"):
        bars, news = market(count, 0.4, 1)
        shift = pd.Timestamp(start, tz="UTC") - bars.time[0]
        prices = (bars[["open", "high", "low", "close"]] * 500).round(1)
        news = news[["title", "body"]].assign(time=news.known_at + shift - NEWS_LAG, known_at=news.known_at + shift)
        return bars.assign(time=bars.time + shift, symbol="BTCUSDT", **prices), news

    return make


def funding_of(bars):
    times = bars.time[8::8].reset_index(drop=True)
    return pd.DataFrame({"time": times, "rate": np.arange(len(times)) % 5 / 1e4 - 1e-4})


@pytest.mark.parametrize("mode", ["paper", "testnet"])
def test_a_replay_gives_the_backtests_decisions_and_trades(priced, study, tmp_path, mode):
    (bars, news), run = priced(265), tmp_path / "run"
    _, forecasts = study("run", bars, news, model="linear", refit_days=4, votes="euclidean")
    hojae.backtest(run, funding=funding_of(bars).rename(columns={"rate": "funding_rate"}), **POLICY, **MARKET)
    first = load_study(read_run(run), Plugin(), Numerals(), forecasts.time[0])
    figures = replay(run, first, tmp_path / "home", news, funding_of(bars), mode)
    assert (figures["replay_mismatches"], figures["decisions"], figures["refits"]) == (0, len(forecasts), 2)
    assert figures["sides"].keys() == {"long", "short"}
    assert figures["exits"].keys() >= {"stop", "target", "signal", "time"}

    tested = pd.read_csv(run / "trades.csv", parse_dates=["entry_time", "exit_time"])
    for change in ({"quantity": tested.quantity + 0.001}, {"reason": "halt"}, {"fees": tested.fees + 1e-4}):
        assert trades_apart(tested, tested.assign(**change), pd.Timedelta(hours=1), forecasts.time.iloc[-1])


@pytest.mark.slow
def test_faults_and_kills_leave_no_duplicate_no_bare_position_and_a_true_journal(priced, tmp_path):
    bars, _ = priced(30)
    figures = chaos(tmp_path, bars, funding_of(bars), cycles=40, seed=0)
    assert (figures["duplicate_orders"], figures["unprotected_positions"], figures["ledger_mismatches"]) == (0, 0, 0)
    assert figures["decisions"] == 40
    assert figures["orders"] > 30
    assert figures["steps_killed_at"] > 50
    assert figures["faults"].keys() >= {"reply dropped", "504", "10006", "partial", "clock skew"}


def test_the_audit_of_those_cycles_sees_each_kind_of_failure(desk, tmp_path):
    audit = Audit(desk.bybit, tmp_path / "state/trade/testnet/BTCUSDT")
    desk.script(1).start()
    counts = ["duplicate_orders", "unprotected_positions", "ledger_mismatches"]
    assert not any(audit.verdict()[name] for name in counts)
    desk.bybit._order_create(desk.bybit.orders[0] | {"orderLinkId": "again"})
    desk.account.stop = Decimal(0)
    desk.clock.sleep(3600)
    audit.watch()
    assert all(audit.verdict()[name] for name in counts)


def test_a_simulated_run_trades_on_paper_alone(market, priced, tmp_path, command, monkeypatch):
    simulated, _ = market(265, 0, 0)
    hojae.forecast(simulated, tmp_path / "run", model="linear")
    hojae.backtest(tmp_path / "run")
    bars, _ = priced(20)
    with open_world(tmp_path / "home", bars, bars.time[72]) as world:
        monkeypatch.setattr("hojae.trading.live.session.Clock", lambda: world.clock)
        line = f"trade run --once --url {world.urls['url']}"
        assert "simulated data" in command(f"{line} --mode demo", status=2)
        assert "a folder from" in command(f"{line} --work nowhere", status=2)
        hojae.backtest(
            tmp_path / "run",
            minutes=simulated.resample("min", on="time").first().ffill().reset_index(),
            work="twap",
            work_minutes=12,
        )
        status = command(f"{line} --json")
        assert "working orders by TWAP over 12 minutes" in " ".join(hojae.trade_history("events").event)
    assert (status["mode"], status["troubles"], status["last_decision"]["outcome"]) == ("paper", [], "flat")


# The command, in a process that can reach the stand-ins alone.
COMMAND = """
import sys
from benchmarks.loopback.server import only_loopback
from hojae.cli import main
with only_loopback(*(word for word in sys.argv if word.startswith("http://"))):
    main()
"""


@pytest.mark.slow
def test_the_command_trades_a_run_with_its_text_model_until_it_is_flattened(
    priced, classifier, tmp_path, command, pytestconfig
):
    close = pd.Timestamp.now("UTC").floor("4h")
    bars, news = priced(280, f"{close - 275 * pd.Timedelta(hours=4):%F %T}")
    news["title"] = np.where(news.title.astype(float) > 0.5, "비트코인 급등", "비트코인 급락")
    run, past = tmp_path / "run", close - pd.Timedelta(days=1)
    with open_world(tmp_path / "home", bars, close, news=news) as world:
        world.bybit.now = world.bybit.account.now = world.coinness.now = Clock().now  # the command's clock is real
        hojae.forecast(bars[bars.time < past], run, news=news, sentiment=classifier, model="linear")
        line = f"trade {run} --mode demo --max-delay 20000 --url {world.urls['url']}"
        line += f" --coinness-url {world.urls['coinness_url']}"
        assert "hojae backtest" in command(line, status=2)
        hojae.backtest(run, min_edge=None, hurdle=0)

        for end, status in ((lambda: loop.send_signal(signal.SIGTERM), 143), (hojae.flatten, 0)):
            arguments = [sys.executable, "-c", COMMAND, *line.split()]
            with subprocess.Popen(arguments, stderr=subprocess.PIPE, cwd=pytestconfig.rootpath) as loop:
                try:
                    assert any(b"Started" in said for said in loop.stderr)
                    while not (hojae.trade_status()["last_decision"] or {}).get("outcome") and loop.poll() is None:
                        time.sleep(0.1)
                    assert world.bybit.account.stop
                    assert "another process" in command(line, status=2)
                    end()
                    assert loop.wait(300) == status
                finally:
                    loop.kill()
        assert (len(world.bybit.orders), world.bybit.account.size) == (2, 0)
        forecast = resume(run).extend(bars[bars.time < close], news).iloc[-1]
        assert hojae.trade_history("decisions").expected_return.tolist() == [forecast.expected_return]
