"""What a ledger shows beyond its equity: where the money went, and when."""

import math
import sys
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.backtest.engine import Ledger, equity_before, held_bars, simulate
from hojae.trading.backtest.performance import bar_returns, summary, years_of
from hojae.trading.backtest.tape import Tape
from hojae.trading.bootstrap import interval, mean_with_interval, resampled_means
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.orders import REASONS
from hojae.trading.policy.settings import Plan

HIGHEST_FEE = 0.019
MOVES = {"all": 1.0, "largest_quarter": 0.25, "largest_tenth": 0.1, "largest_hundredth": 0.01}
_FEWEST_MOVES = 30


def activity(ledger: Ledger, tape: Tape) -> dict[str, Any]:
    trades = ledger.trades
    return {
        "trades": len(trades),
        "win_rate": float(np.mean(trades["profit"] > 0)) if len(trades) else None,
        "time_in_market": float(held_bars(ledger, tape)[1].sum() / (len(tape.starts) - 1)),
        "turnover": turnover(ledger, tape),
        "exits": {REASONS[reason]: int(count) for reason, count in enumerate(np.bincount(trades["reason"])) if count},
        "ambiguous_bars": int(trades["ambiguous"].sum()),
        "orders_too_small": ledger.too_small,
    }


def turnover(ledger: Ledger, tape: Tape) -> float:
    """The value bought and sold in a year, in multiples of the equity at the time."""
    values = ledger.trades["quantity"] * ledger.trades["entry_price"]
    return float(2 * np.sum(values / equity_before(ledger)) / years_of(tape.marks))


def costs(ledger: Ledger) -> dict[str, float]:
    """As fractions of the starting capital. The gain before costs, less the others, is the total return."""
    names = {"fees": "fees", "slippage": "slippage", "funding": "funding", "liquidation": "forfeit"}
    paid = {name: float(ledger.trades[column].sum() / ledger.equity[0]) for name, column in names.items()}
    return {"gain_before_costs": float(ledger.trades["profit"].sum() / ledger.equity[0]) + sum(paid.values())} | paid


def break_even_fee(plan: Plan, tape: Tape, advices: Advices) -> float | None:
    """The fee on every fill at which the same decisions end where they began; None if they gain nothing even free."""

    @cache
    def growth(fee: float) -> float:
        """As a logarithm it is nearly straight in the fee, so few runs find its zero."""
        ledger = simulate(plan.changed(fee=fee, maker_fee=fee, lot=None, min_value=0), tape, advices)
        return math.log(max(ledger.equity[-1] / plan.capital, sys.float_info.min))

    if growth(0) <= 0:
        return None
    if growth(HIGHEST_FEE) > 0:
        return HIGHEST_FEE
    from scipy.optimize import brentq  # slow to import

    return float(brentq(growth, 0, HIGHEST_FEE, xtol=1e-9))


def gain_from_working(worked: Ledger, at_once: Ledger, years: float) -> dict[str, Any]:
    """The yearly return that working the orders added. Each slice pays the same slippage, so this is timing alone."""
    added = bar_returns(worked.equity) - bar_returns(at_once.equity)
    return mean_with_interval("yearly_gain", added * len(added) / years)


def by_year(ours: Ledger, holding: Ledger, tape: Tape) -> dict[str, dict[str, Any]]:
    """A bar counts in the year in which it opens, and so does a trade."""
    opens, entries = tape.times[tape.starts[:-1]], tape.times[ours.trades["entry"]].year
    results = {}
    for year in range(opens[0].year, opens[-1].year + 1):
        first, beyond = (opens.searchsorted(pd.Timestamp(str(start), tz="UTC")) for start in (year, year + 1))
        if first == beyond or ours.equity[first] <= 0:
            continue
        span = slice(first, beyond + 1)
        length, held = years_of(tape.marks[span]), holding.equity[span]
        results[str(year)] = summary(ours.equity[span], length) | {
            "trades": int(np.sum(entries == year)),
            "days": round(length * 365),
            "buy_and_hold": float(held[-1] / held[0] - 1),
        }
    return results


def large_moves(forecasts: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """How often the expected return had the right sign, by the size of the move. The large ones decide the profit."""
    known = forecasts.loc[forecasts.next_return.abs() > 0, ["expected_return", "next_return"]]
    size, rose = known.next_return.abs().to_numpy(), known.next_return.to_numpy() > 0
    right = (1 + np.sign(known.expected_return * known.next_return).to_numpy()) / 2  # no opinion is half right
    results = {}
    for name, share in MOVES.items():
        if len(size) * share < _FEWEST_MOVES:
            break
        large = size >= (least := np.quantile(size, 1 - share))
        hits, counts = resampled_means(right * large), resampled_means(large)
        results[name] = {
            "from_move": float(least),
            "bars": int(large.sum()),
            "accuracy": float(right[large].mean()),
            "accuracy_interval": interval(hits[counts > 0] / counts[counts > 0]),
            "commoner_direction": float(max(rose[large].mean(), 1 - rose[large].mean())),
        }
    return results
