"""What traders with no forecast would have made of the same prices, through the same engine."""

import numpy as np
import pandas as pd

from hojae.trading.backtest.engine import Ledger, simulate
from hojae.trading.backtest.tape import make_tape
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.settings import Market, Plan, Policy

_OLMAR_WINDOW = 5  # bars
_TREND_WINDOW = "200D"


def rule_baselines(plan: Plan, bars: pd.DataFrame, first: int) -> dict[str, Ledger]:
    """Rules that hold the coin or cash from bar `first` on. They pay the plan's costs, and no funding."""
    close = bars.set_index("end").close
    holding = {
        "buy_and_hold": np.ones(len(close), bool),
        "trend": (close > close.rolling(_TREND_WINDOW).mean()).to_numpy(),
        "olmar": olmar(close),
    }
    spot = Plan(preset="baseline", policy=Policy(), costs=plan.costs, market=Market(spot=True), capital=plan.capital)
    tape, ledgers = make_tape(bars[first + 1 :]), {}
    for name, holds in holding.items():
        side = holds[first:].astype(np.int8)
        ledgers[name] = simulate(spot, tape, Advices(side, side, np.ones(len(side)), *np.zeros((2, len(side)))))
    return ledgers


def olmar(close: pd.Series) -> np.ndarray:
    """Li and Hoi, "On-Line Portfolio Selection with Moving Average Reversion", on one coin and cash.

    At the paper's threshold of 10 every update overshoots the simplex, so it is all in below the mean, and else out.
    """
    gap = close.rolling(_OLMAR_WINDOW).mean() / close - 1
    return (gap.where(gap.abs() > 1e-12).ffill() > 0).to_numpy()
