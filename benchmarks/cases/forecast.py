"""`hojae forecast`, `audit`, `panel`, `backtest` and `sweep`, on simulated markets."""

from pathlib import Path

import numpy as np
import pandas as pd

import hojae
from benchmarks.cases import Case, Code
from benchmarks.harness import peer_python
from benchmarks.plain_backtests import OURS, VECTORBT
from benchmarks.worlds import minute_world, save_run
from hojae.trading.forecast.settings import AUDIT_CUTS
from hojae.trading.simulated import simulate

_PLAIN = "from benchmarks import plain_forecasts as plain"
_PEERS = "from benchmarks import plain_backtests as plain"
_START = "2001-01-01"
_BARS = 20_000  # of a backtest: as many as nine years of 4-hour bars
_RULES = {name: "off" if value is None else value for name, value in OURS.items()}


def forecast(folder: Path, scale: int) -> Case:
    file, period, size = _bars(folder, scale)
    options = f"period={period!r}, start={_START!r}"
    return Case(
        size,
        Code("import hojae", f"hojae.forecast({file!r}, out, {options}, barrier=0.0075)"),
        Code(_PLAIN, f"plain.forecast({file!r}, out, {options})"),
        "pandas, XGBoost and scikit-learn",
        command=f"forecast --bars {file} --period {period} --from {_START} --barrier 0.0075 --out OUT",
    )


def audit(folder: Path, scale: int) -> Case:
    (file, period, size), run = _bars(folder, scale), str(folder / "run")
    hojae.forecast(file, run, period=period, start=_START, barrier=0.0075)
    return Case(
        size,
        Code("import hojae", f"hojae.audit({run!r})"),
        Code(_PLAIN, f"plain.audit({file!r}, {period!r}, {AUDIT_CUTS})"),
        "as many feature tables and fits",
        is_floor=True,
        command=f"audit {run}",
    )


def panel(folder: Path, scale: int) -> Case:
    file, assets, days = str(folder / "panel.csv"), 20 * scale, 2_000
    markets = (simulate(np.arange(days // 4), 0, seed)[0].assign(symbol=f"S{seed}") for seed in range(assets))
    times = pd.date_range("2010-01-01", periods=days).strftime("%Y-%m-%d")
    pd.concat(bars.assign(time=times) for bars in markets).round(4).to_csv(file, index=False)
    return Case(
        f"{assets} assets by {days:,} days",
        Code("import hojae", f"hojae.panel({file!r}, out, models='multinomial,lstm')"),
        Code(_PLAIN, f"plain.panel({file!r}, out)"),
        "pandas, scikit-learn and PyTorch",
        command=f"panel {file} --models multinomial,lstm --out OUT",
    )


def backtest_vectorbt(folder: Path, scale: int) -> Case:
    return _backtest(folder, scale, "vectorbt", "in_vectorbt")


def backtest_backtesting(folder: Path, scale: int) -> Case:
    return _backtest(folder, scale, "backtesting.py", "in_backtesting")


def sweep(folder: Path, scale: int) -> Case:
    run = _run(folder, _BARS)
    stops, targets = (np.linspace(0.005, 0.03, count).round(6).tolist() for count in (10, 10 * scale))
    varied = _RULES | {"stop": ",".join(map(str, stops)), "take_profit": ",".join(map(str, targets))}
    return Case(
        f"{len(stops) * len(targets):,} settings on {_BARS:,} bars",
        Code("import hojae", f"hojae.sweep({run!r}, dict(stop={stops}, take_profit={targets}), **{OURS})"),
        Code(_PEERS, f"plain.sweep_in_vectorbt({run!r}, out, {stops}, {targets})"),
        "vectorbt",
        command=f"sweep {run} " + " ".join(f"--vary {name}={values}" for name, values in varied.items()),
    )


def _bars(folder: Path, scale: int) -> tuple[str, str, str]:
    """Two years, four bars to a decision. A larger job decides more often, so that it refits no more often."""
    count, minutes = 2 * 365 * 6 * scale, 240 // scale
    bars = simulate(np.arange(count), 0, seed=7)[0].drop(columns="symbol")
    times = pd.date_range(bars.time[0], periods=len(bars), freq=f"{minutes // 4}min")
    bars.assign(time=times).to_csv(folder / "bars.csv", index=False)
    return str(folder / "bars.csv"), f"{minutes}min", f"{count:,} decision bars"


def _backtest(folder: Path, scale: int, peer: str, function: str) -> Case:
    """Each side writes its figures, its trades and a page with the equity and drawdown."""
    run = _run(folder, _BARS * scale)
    return Case(
        f"{_BARS * scale:,} bars",
        Code("import hojae", f"hojae.backtest({run!r}, **{OURS})"),
        Code(_PEERS, f"plain.{function}({run!r}, out)"),
        peer,
        command=f"backtest {run} " + " ".join(f"--{name.replace('_', '-')} {value}" for name, value in _RULES.items()),
    )


def _run(folder: Path, bars: int) -> str:
    run = save_run(folder / "run", minute_world(bars, seed=7))
    hojae.backtest(run)  # compiling, like installing the peer, happens once and not for each job
    peer_python(VECTORBT)
    return str(run)


CASES = [forecast, audit, panel, backtest_vectorbt, backtest_backtesting, sweep]
