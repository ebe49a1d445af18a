"""The accounts of a trader who starts with 1 and puts all of it into each trade, unlevered."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from hojae.trading.settings import Costs

_COLUMNS = [
    "entry_time",
    "exit_time",
    "side",
    "entry_price",
    "exit_price",
    "fees",
    "slippage",
    "profit",
    "return",
]


class Ledger(NamedTuple):
    equity: pd.Series  # at the first open, then at each bar's end
    trades: pd.DataFrame


def trade(bars: pd.DataFrame, held: np.ndarray, costs: Costs) -> Ledger:
    """Hold `held[i]` through bar i. Orders fill at a bar's open; what is still open is closed at the last close."""
    opens, closes, highs = (bars[name].to_numpy() for name in ("open", "close", "high"))
    exits = np.append(opens, closes[-1])
    times = pd.DatetimeIndex(pd.concat([bars.time, bars.end[-1:]]))
    changes = np.flatnonzero(np.diff(held, prepend=np.nan, append=np.nan))
    equity, cash, trades = np.zeros(len(bars)), 1.0, []

    for first, stop in pairwise(changes):
        side = held[first]
        if side == 0:
            equity[first:stop] = cash
            continue
        entry_price = opens[first] * (1 + side * costs.slippage)
        quantity = cash / (entry_price * (1 + costs.fee))
        stake = quantity * entry_price
        equity[first:stop] = stake + side * quantity * (closes[first:stop] - entry_price)

        quote = exits[stop]
        # An unlevered short is wiped out when the price doubles, even for a moment.
        if side < 0 and (ruin := np.flatnonzero(highs[first:stop] >= 2 * entry_price)).size:
            stop, quote = first + ruin[0] + 1, 2 * entry_price
        exit_price = quote * (1 - side * costs.slippage)
        left = max(0.0, stake + side * quantity * (exit_price - entry_price) - quantity * exit_price * costs.fee)
        fees, slippage = (
            quantity * (entry_price + exit_price) * costs.fee,
            quantity * (opens[first] + quote) * costs.slippage,
        )
        trades.append(
            (
                first,
                stop,
                "long" if side > 0 else "short",
                entry_price,
                exit_price,
                fees,
                slippage,
                left - cash,
                left / cash - 1,
            )
        )
        cash = left
        if cash == 0:
            equity[stop - 1 :] = 0
            break

    equity[-1] = cash
    table = pd.DataFrame(trades, columns=_COLUMNS)
    table = table.assign(**{name: times[table[name].to_numpy(int)] for name in ("entry_time", "exit_time")})
    return Ledger(pd.Series(np.append(1.0, equity), pd.concat([bars.time[:1], bars.end])), table)
