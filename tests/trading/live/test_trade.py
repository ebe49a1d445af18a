"""`hojae trade` as a whole, on real runs."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import hojae
from benchmarks.loopback.server import serve
from benchmarks.loopback.upbit import upbit
from benchmarks.loopback.world import open_world
from hojae.feeds.clock import Clock
from hojae.workflows.forecasting import resume


def test_a_simulated_run_trades_on_paper_alone(market, priced, tmp_path, command, monkeypatch):
    simulated, _ = market(265, 0, 0)
    hojae.forecast(simulated, tmp_path / "run", model="linear")
    hojae.backtest(tmp_path / "run")
    bars, _ = priced(20)
    with open_world(tmp_path / "home", bars, bars.time[72]) as world:
        monkeypatch.setattr("hojae.trading.live.connection.Clock", lambda: world.clock)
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


def test_an_old_run_from_upbit_is_carried_on_there(priced, tmp_path, command, monkeypatch):
    monkeypatch.setattr("ccxt.Exchange.throttle", lambda *_: None)
    bars = priced(400)[0].drop(columns="symbol")
    hojae.forecast(bars[: 4 * 265].assign(symbol="KRW-BTC"), tmp_path / "run", model="linear")
    hojae.backtest(tmp_path / "run")
    with open_world(tmp_path / "home", bars, bars.time[4 * 390]) as world:
        monkeypatch.setattr("hojae.trading.live.connection.Clock", lambda: world.clock)
        with serve(upbit(bars, world.clock), world.clock.true) as url:
            assert "only on paper" in command(f"trade run --mode demo --url {url}", status=2)
            status = command(f"trade run --once --url {url} --json")
    assert (status["symbol"], status["troubles"]) == ("KRW-BTC", [])
    assert status["last_decision"]["time"] == "2024-03-06 00:00:00 UTC"


# The command, in a process that can reach the stand-ins alone, and whose clock runs as theirs does.
COMMAND = """
import sys
from benchmarks.loopback.server import only_loopback
from hojae.cli import main
from hojae.feeds.clock import Clock
shift, local = int(sys.argv.pop(1)), Clock.local
Clock.local = lambda clock: local(clock) + shift
with only_loopback(*(word for word in sys.argv if word.startswith("http://"))):
    main()
"""
PATIENCE = 600  # seconds


def wait_for(condition, process, log):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)


@pytest.mark.slow
def test_the_command_trades_a_run_with_its_text_model_until_it_is_flattened(
    priced, classifier, tmp_path, command, pytestconfig
):
    bars, news = priced(280)
    news["title"] = np.where(news.title.astype(float) > 0.5, "비트코인 급등", "비트코인 급락")
    run, close, log = tmp_path / "run", bars.time[4 * 275], tmp_path / "log"
    with open_world(tmp_path / "home", bars, close, news=news) as world:
        hojae.forecast(bars[: 4 * 269], run, news=news, sentiment=classifier, model="linear")
        line = f"trade {run} --mode demo --max-delay 3000 --url {world.urls['url']}"
        line += f" --coinness-url {world.urls['coinness_url']}"
        assert "hojae backtest" in command(line, status=2)
        hojae.backtest(run, min_edge=None, hurdle=0)
        # Time runs at its real pace from just after the close, whatever the time of day.
        shift = world.clock.true() - Clock().local()
        world.bybit.now = world.bybit.account.now = world.coinness.now = lambda: Clock().local() + shift

        for end, status in ((lambda: loop.send_signal(signal.SIGTERM), 143), (hojae.flatten, 0)):
            arguments = [sys.executable, "-c", COMMAND, str(shift), *line.split()]
            with log.open("w") as said, subprocess.Popen(arguments, stderr=said, cwd=pytestconfig.rootpath) as loop:
                try:
                    wait_for(lambda: "Started" in log.read_text(), loop, log)
                    wait_for(lambda: (hojae.trade_status()["last_decision"] or {}).get("outcome"), loop, log)
                    assert world.bybit.account.stop
                    assert "another process" in command(line, status=2)
                    end()
                    assert loop.wait(PATIENCE) == status
                finally:
                    loop.kill()
        assert (len(world.bybit.orders), world.bybit.account.size) == (2, 0)
        forecast = resume(run).extend(bars[bars.time < close], news).iloc[-1]
        assert hojae.trade_history("decisions").expected_return.tolist() == [forecast.expected_return]
