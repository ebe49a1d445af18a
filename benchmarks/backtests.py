"""The default policy where the truth is known, and the three presets on BTC from 2021 on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hojae.trading import simulated
from hojae.trading.backtest.engine import simulate
from hojae.trading.backtest.performance import summary, years_of
from hojae.trading.backtest.tape import make_tape
from hojae.trading.bars import merge
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import Plan

_BARS, _CORRELATION, _SIGMA = 10_000, 0.15, 0.012


class World(NamedTuple):
    hourly: pd.DataFrame
    bars: pd.DataFrame
    forecasts: pd.DataFrame


def planted(count: int, correlation: float, seed: int) -> World:
    """A simulated market, and forecasts of a signal that has `correlation` with the next return.

    They always claim a correlation of 0.15: so at 0.15 they are the true expected return, and at 0 confident noise.
    """
    signal = np.random.default_rng([seed, 1]).standard_normal(count)
    hourly, _ = simulated.simulate(signal, correlation, seed)
    bars = merge(hourly, pd.Timedelta(hours=4))
    classes = {"long": (signal > 0.5) * 1.0, "short": (signal < -0.5) * 1.0, "hold": 0.5}
    forecasts = pd.DataFrame({"time": bars.end, **classes, "expected_return": _CORRELATION * _SIGMA * signal})
    return World(hourly, bars, forecasts)


def result(plan: Plan, bars: pd.DataFrame, forecasts: pd.DataFrame) -> dict[str, float]:
    tape = make_tape(bars[bars.time >= forecasts.time.iloc[0]])
    years = years_of(tape.marks)
    figures = summary(simulate(plan, tape, advise(plan, bars, forecasts)).equity, years)
    return figures | {"yearly_return": (1 + figures["total_return"]) ** (1 / years) - 1}
