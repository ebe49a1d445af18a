"""Random traders: each makes our trades, with their sides, sizes, lengths and costs, in a random order at random times.

A trade is held for its whole length, so its result needs only the prices at its two ends. That makes a thousand traders
as cheap as a few runs of the engine.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from hojae.trading.backtest.engine import Ledger, equity_before, held_bars
from hojae.trading.backtest.performance import drawdown, spread_over, yearly_sharpe, years_of
from hojae.trading.backtest.tape import Tape
from hojae.trading.bootstrap import interval

TRADERS = 1_000
_MARKS = 500  # at which a trader's equity is taken
_SHUFFLED = 1_000_000  # trades, over all traders; beyond that some share a shuffle, and start at different places in it


class Bets(NamedTuple):
    """Trades without their times. Sizes and costs are shares of the equity at the entry."""

    bars: np.ndarray
    size: np.ndarray  # below zero for a short
    cost: np.ndarray  # fees and slippage, in and out


class Prices(NamedTuple):
    """At each of a tape's marks."""

    close: np.ndarray  # at which equity is taken
    fill: np.ndarray  # the open that follows; at the last mark, the close
    funding: np.ndarray  # that one unit held long has paid so far

    @classmethod
    def of(cls, tape: Tape) -> "Prices":
        opens, _, _, closes, within, after = tape.columns
        paid = np.append(0, np.cumsum(within + after))
        columns = np.append(opens[0], closes), np.append(opens, closes[-1]), paid
        return cls(*np.column_stack([column[tape.starts] for column in columns]).T)  # a mark's three lie together


class RandomTraders(NamedTuple):
    marks: np.ndarray  # places among the tape's
    equity: np.ndarray  # a row for each trader, starting from 1
    gains: np.ndarray  # the sum of each trader's returns on its trades


def random_traders(ours: Ledger, tape: Tape) -> RandomTraders:
    bets, prices, random = bets_of(ours, tape), Prices.of(tape), np.random.default_rng(0)
    count, marks = len(bets.bars), spread_over(len(tape.marks), _MARKS)
    idle, sharing = len(tape.marks) - 1 - bets.bars.sum(), 1 + count * TRADERS // _SHUFFLED
    equity, gains = np.empty((TRADERS, len(marks))), np.empty(TRADERS)
    for trader, first in enumerate(random.integers(count + 1, size=TRADERS)):
        if trader % sharing == 0:
            order, cuts = random.permutation(count), np.sort(random.integers(idle + 1, size=count))
            shuffled, waits = Bets(*(column[order] for column in bets)), np.diff(np.concatenate([[0], cuts, [idle]]))
        equity[trader], gains[trader] = follow(shuffled, waits, first, prices, marks)
    return RandomTraders(marks, equity, gains)


def bets_of(ledger: Ledger, tape: Tape) -> Bets:
    trades, before = ledger.trades, equity_before(ledger)
    size = trades["side"] * trades["quantity"] * trades["entry_price"] / before
    return Bets(held_bars(ledger, tape)[1], size, (trades["fees"] + trades["slippage"]) / before)


@njit(cache=True, error_model="numpy")
def follow(bets: Bets, waits: np.ndarray, first: int, prices: Prices, marks: np.ndarray) -> tuple[np.ndarray, float]:
    """Wait and bet in turn, from the `first` wait round to the one before it. There is one more wait than bets.

    Returns the equity at `marks`, which run from the tape's first to its last, and the sum of the bets' returns.
    """
    (bars, sizes, costs), (close, fill, funding) = bets, prices
    curve, equity, gains, end, taken = np.empty(len(marks)), 1.0, 0.0, 0, 0
    for turn in range(first, first + len(waits)):
        bet = turn if turn < len(waits) else turn - len(waits)
        start = end = end + waits[bet]
        if bet == len(bars):
            continue
        end, units = start + bars[bet], sizes[bet] / fill[start]
        while taken < len(marks) - 1 and marks[taken] <= end:
            mark = marks[taken]
            gain = units * (close[mark] - fill[start] - funding[mark] + funding[start]) - costs[bet] / 2
            curve[taken] = equity * max(0.0, 1 + gain) if mark > start else equity
            taken += 1
        gain = units * (fill[end] - fill[start] - funding[end] + funding[start]) - costs[bet]
        equity, gains = equity * max(0.0, 1 + gain), gains + gain
    curve[taken:] = equity
    return curve, gains


def against_random(ours: Ledger, traders: RandomTraders, tape: Tape) -> dict[str, Any]:
    """The random traders' medians and middle 95%, and the share of them that we beat.

    That goes by the mean return of a trade. Compounding would mark them down for the swings that our stops spare us.
    """
    returns, sharpes = traders.equity[:, -1] - 1, yearly_sharpe(traders.equity, years_of(tape.marks))
    return {
        "total_return": float(np.median(returns)),
        "total_return_interval": interval(returns),
        "sharpe": float(np.median(sharpes)),
        "sharpe_interval": interval(sharpes),
        "max_drawdown": float(np.median(drawdown(traders.equity).max(1))),
        "trades": len(ours.trades),
        "count": len(returns),
        "beaten": float(np.mean(traders.gains < np.sum(ours.trades["profit"] / equity_before(ours)))),
    }
