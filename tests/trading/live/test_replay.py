"""The short forms of the `live` benchmark."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.chaos import chaos
from benchmarks.loopback.audit import Audit
from benchmarks.replay import MARKET, replay, trades_apart
from hojae.trading.forecast.folder import load_study
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.saved import read_run
from tests.trading.conftest import Numerals

POLICY = {"min_edge": None, "hurdle": 0, "trailing_stop": 0.012, "take_profit": 0.02, "max_bars": 2}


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
    desk.bybit.order_create(desk.bybit.orders[0] | {"orderLinkId": "again"})
    desk.account.stop = Decimal(0)
    desk.clock.sleep(3600)
    audit.watch()
    assert all(audit.verdict()[name] for name in counts)
