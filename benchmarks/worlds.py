"""Simulated markets whose true expected return is known, for the backtest's benchmarks and tests."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from hojae.data.storage import write_manifest
from hojae.trading.backtest.engine import simulate
from hojae.trading.backtest.performance import summary, years_of
from hojae.trading.backtest.tape import make_tape
from hojae.trading.bars import merge
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import Costs, Plan
from hojae.trading.simulated import SIMULATED
from hojae.trading.simulated import simulate as simulate_market

CORRELATION = 0.15
_SIGMA = 0.012  # of the simulated market's 4-hour return
_PERIOD, _BARS_A_YEAR = pd.Timedelta(hours=4), 6 * 365


class World(NamedTuple):
    hourly: pd.DataFrame
    bars: pd.DataFrame
    forecasts: pd.DataFrame


def planted(count: int, correlation: float, seed: int, persistence: float = 0.0) -> World:
    """A market, and forecasts from a signal that has `correlation` with the next return and `persistence` with itself.

    They always claim a correlation of 0.15: so at 0.15 they are the true expected return, and at 0 confident noise.
    """
    shocks = np.random.default_rng([seed, 1]).standard_normal(count)
    signal = lfilter([np.sqrt(1 - persistence**2)], [1, -persistence], shocks)
    hourly, _ = simulate_market(signal, correlation, seed)
    bars = merge(hourly, _PERIOD)
    classes = {"long": (signal > 0.5) * 1.0, "short": (signal < -0.5) * 1.0, "hold": 0.5}
    forecasts = pd.DataFrame({"time": bars.end, **classes, "expected_return": CORRELATION * _SIGMA * signal})
    return World(hourly, bars, forecasts)


def result(plan: Plan, bars: pd.DataFrame, forecasts: pd.DataFrame) -> dict[str, float]:
    tape = make_tape(bars[bars.time >= forecasts.time.iloc[0]])
    years = years_of(tape.marks)
    figures = summary(simulate(plan, tape, advise(plan, bars, forecasts)).equity, years)
    return figures | {"yearly_return": (1 + figures["total_return"]) ** (1 / years) - 1}


def knowing_sharpe(world: World) -> float:
    """The net Sharpe ratio of a trader who knows the true expected return, and shares no code with our policies.

    Its position follows the expected return, but only as far as each further unit pays for its cost. On these markets
    that beats any all-or-nothing rule.
    """
    cost, position, positions = Costs().round_trip / 2, 0.0, [0.0]
    for expected in world.forecasts.expected_return[:-1]:
        position = min(max(position, expected - cost), expected + cost)
        positions.append(position)
    net = positions[1:] * world.bars.close.pct_change()[1:].to_numpy() - cost * np.abs(np.diff(positions))
    return float(net.mean() / net.std() * np.sqrt(_BARS_A_YEAR))


def save_run(folder: Path, world: World, symbol: str = SIMULATED) -> Path:
    """As much of a run as a backtest reads, with these forecasts in place of a model's."""
    folder.mkdir()
    next_returns = world.bars.close.pct_change().shift(-1)
    tables = {"finer": world.hourly, "bars": world.bars, "forecasts": world.forecasts.assign(next_return=next_returns)}
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    unscored = dict.fromkeys(("accuracy", "macro_f1", "log_loss"), 0.0)
    write_manifest(folder, "run", symbol=symbol, figures=unscored | {"baseline": unscored, "notes": []})
    return folder
