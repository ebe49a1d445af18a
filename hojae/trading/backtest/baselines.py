"""What traders with no forecast would have made of the same prices, through the same engine."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hojae.data.terminal import progress
from hojae.trading.backtest.engine import Ledger, held_bars, simulate
from hojae.trading.backtest.tape import Tape, make_tape
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.settings import Market, Plan, Policy

RANDOM_TRADERS = 1_000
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


def random_traders(plan: Plan, tape: Tape, advices: Advices, ours: Ledger) -> Iterator[Ledger]:
    """Each makes our trades, with their sides, sizes, lengths, exits and costs, in a random order at random times."""
    random, bars = np.random.default_rng(0), len(tape.starts) - 1
    entries, lengths = held_bars(ours, tape)
    sides, exposures = ours.trades["side"], advices.exposure[entries]

    def shuffled() -> Advices:
        order = random.permutation(len(lengths))
        idle = np.sort(random.integers(bars - lengths.sum() + 1, size=len(lengths)))
        ends = idle + lengths[order].cumsum()
        starts = ends - lengths[order]
        enter, turns, exposure = np.zeros(bars, np.int8), np.zeros(bars + 1, np.int8), np.zeros(bars)
        enter[starts], exposure[starts] = sides[order], exposures[order]
        # Nothing is kept at an entry, so that one trade ends where the next begins even on the same side.
        turns[starts + 1] += enter[starts]
        turns[ends] -= enter[starts]
        return advices._replace(enter=enter, keep=turns.cumsum(dtype=np.int8), exposure=exposure)

    with progress("Random traders", RANDOM_TRADERS) as advance:
        for _ in range(RANDOM_TRADERS):
            yield simulate(plan, tape, shuffled())
            advance(1)
