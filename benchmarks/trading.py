"""The engine and the whole backtest on a million bars with stops and targets, warm; a sweep; and TabNet's training."""

import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hojae
from benchmarks.backtesting_py import trade_in_backtesting
from benchmarks.harness import apart, peer_python, seconds
from benchmarks.plain_backtests import OURS, VECTORBT, in_backtesting, vectorbt_seconds
from benchmarks.worlds import minute_world, planted, save_run
from hojae.trading.backtest.engine import Ledger, simulate
from hojae.trading.backtest.tape import make_tape
from hojae.trading.policy.advice import Advices, advise
from hojae.trading.policy.settings import make_plan

_BARS = 1_000_000
_NINE_YEARS = 9 * 365 * 6
_GRID = {
    "hurdle": np.linspace(0.5, 2.75, 10),
    "stop_sigmas": np.linspace(1, 5.5, 10),
    "take_profit": np.linspace(0.005, 0.05, 10),
}
# With a capital that whole units and a million bars of fees do not exhaust.
_PLAN = make_plan(
    min_edge=None, volatility=None, stop=0.01, take_profit=0.01, fee=0.0001, slippage=0, lot=1, capital=1e12
)


def measure(scratch: Path) -> dict[str, Any]:
    from benchmarks.tabnet import tabnet_seconds

    figures, tabnet = engines(scratch), tabnet_seconds()
    figures["whole_seconds"] = whole = whole_seconds(scratch)
    figures["ratios"] |= {f"{peer}_whole": whole[peer] / whole["hojae"] for peer in ("vectorbt", "backtesting")}
    figures["ratios"]["tabnet"] = tabnet["pytorch_tabnet"] / tabnet["hojae"]
    figures["seconds"] |= {"sweep_of_1000": sweep_seconds(scratch)} | {
        f"tabnet_{name}": tabnet[name] for name in tabnet
    }
    return figures


def engines(scratch: Path) -> dict[str, Any]:
    """Each contender starts from bars and signals, and ends with an equity curve and a list of trades."""
    _, bars, forecasts = minute_world(_BARS, seed=0)
    advices = advise(_PLAN, bars, forecasts)

    def ours() -> Ledger:
        return simulate(_PLAN, make_tape(bars[1:]), advices)

    vectorbt, theirs = _vectorbt(bars, advices, scratch), []
    times = {
        "hojae": seconds(ours, 6),
        "vectorbt": vectorbt["seconds"],
        "vectorbt_orders_alone": vectorbt["orders_alone"],
        "backtesting": seconds(lambda: theirs.append(trade_in_backtesting(_PLAN, bars, advices))),
    }
    return {
        "ratios": {name: time / times["hojae"] for name, time in times.items() if name != "hojae"},
        "seconds": times | {"hojae_making_signals": seconds(partial(advise, _PLAN, bars, forecasts), 3)},
        "trades": {"hojae": len(ours().trades), "vectorbt": vectorbt["trades"], "backtesting": theirs[0]["# Trades"]},
    }


def whole_seconds(scratch: Path) -> dict[str, float]:
    """From a run's files to its statistics. Only hojae also runs baselines and bootstraps, and writes a report."""
    run = str(save_run(scratch / "whole", minute_world(_BARS, seed=0)))
    return {
        "hojae": seconds(partial(hojae.backtest, run, **OURS), 3),
        "vectorbt": apart(vectorbt_seconds, run),
        "backtesting": seconds(partial(in_backtesting, run, None)),
    }


def sweep_seconds(scratch: Path) -> float:
    """The whole call, from reading the run to writing the table, with hourly bars inside the 4-hour ones."""
    save_run(scratch / "run", planted(_NINE_YEARS, 0.15, seed=0))
    return seconds(partial(hojae.sweep, scratch / "run", _GRID), 2)


def _vectorbt(bars: pd.DataFrame, advices: Advices, scratch: Path) -> dict[str, float]:
    np.savez(
        scratch / "case.npz",
        **{name: bars[name][1:] for name in ("open", "high", "low", "close")},
        enter=advices.enter[:-1],
        keep=advices.keep[:-1],
        fees=_PLAN.costs.fee,
        slippage=_PLAN.costs.slippage,
        sl_stop=_PLAN.policy.stop,
        tp_stop=_PLAN.policy.take_profit,
        init_cash=_PLAN.capital,
    )
    command = [
        peer_python(VECTORBT),
        "-P",
        Path(__file__).with_name("vectorbt_signals.py"),
        scratch / "case.npz",
    ]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
