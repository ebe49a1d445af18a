"""Simulated markets whose true expected return is known, for benchmarks and tests."""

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
from hojae.trading.execution.environment import both_sides
from hojae.trading.execution.minutes import Minutes, every_minute
from hojae.trading.execution.network import Network
from hojae.trading.execution.schedule import KIND, POLICY
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import Costs, Plan
from hojae.trading.simulated import SIMULATED
from hojae.trading.simulated import simulate as simulate_market

CORRELATION = 0.15
_SIGMA = 0.012  # of the simulated market's 4-hour return
_PERIOD, _BARS_A_YEAR = pd.Timedelta(hours=4), 6 * 365


class World(NamedTuple):
    hourly: pd.DataFrame | None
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


def minute_world(count: int, seed: int) -> World:
    """A random walk by the minute, with no finer bars, and a signal that turns about every hour or two."""
    random = np.random.default_rng(seed)
    path = 100 * np.exp(random.normal(0, 0.0005, (count, 4)).cumsum()).reshape(count, 4)
    path = np.column_stack([np.append(100, path[:-1, -1]), path])
    times = pd.date_range("2020-01-01", periods=count + 1, freq="min", tz="UTC")
    prices = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, -1]}
    bars = pd.DataFrame({"time": times[:-1], "end": times[1:], **prices})
    expected = random.normal(0, 0.001, count // 50).repeat(50)
    expected[0] = 0  # backtesting.py skips the first bar
    forecasts = pd.DataFrame({"time": bars.end, "long": 0, "short": 0, "hold": 1, "expected_return": expected})
    return World(None, bars, forecasts)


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
        if table is not None:
            table.to_parquet(folder / f"{name}.parquet")
    unscored = dict.fromkeys(("accuracy", "macro_f1", "log_loss"), 0.0)
    write_manifest(folder, "run", symbol=symbol, figures=unscored | {"baseline": unscored, "notes": []})
    return folder


def minute_market(days: float, seed: int, half_life: float | None = None, symbols: int = 1) -> pd.DataFrame:
    """Minute bars that move 0.08% a minute: random walks, or prices that revert with a half-life of so many minutes."""
    random, count, ticks = np.random.default_rng([seed, 2]), round(days * 1440), 4
    kept = 0.5 ** (1 / (half_life * ticks)) if half_life else 1
    markets = []
    for place in range(symbols):
        shocks = random.normal(0, 0.0008 / np.sqrt(ticks), count * ticks)
        path = (50_000 * np.exp(lfilter([1], [1, -kept], shocks))).round(1).reshape(count, ticks)
        opens = np.append(50_000, path[:-1, -1])
        prices = {"open": opens, "high": np.maximum(opens, path.max(1)), "low": np.minimum(opens, path.min(1))}
        times = pd.date_range("2024-01-01", periods=count, freq="min", tz="UTC", unit="us")
        rest = {"close": path[:, -1], "volume": random.lognormal(3, 0.5, count), "symbol": f"COIN{place}"}
        markets.append(pd.DataFrame({"time": times} | prices | rest))
    return pd.concat(markets, ignore_index=True)


def save_policy(folder: Path, minutes: int, fitted_until: str = "2024-01-01") -> Path:
    """As much of an execution study as `--work` reads. Its policy is untrained, and its choices vary with the chart."""
    folder.mkdir()
    example = Minutes([every_minute(minute_market(2, 0))], minutes // 8)
    policy = Network.new(np.random.default_rng(0), both_sides(example, example.starts()[:1]))
    policy.weights[-1][0] = 0.002  # it waits more often than not
    policy.save(folder / POLICY)
    write_manifest(
        folder, KIND, settings={"minutes": minutes, "sees": "steps"}, fitted_until=f"{fitted_until}T00:00:00+00:00"
    )
    return folder
