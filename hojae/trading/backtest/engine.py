"""The backtest's loop: `account.step` over every bar, compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from hojae.data.storage import digest
from hojae.trading.backtest import account as accounts
from hojae.trading.backtest import worked
from hojae.trading.backtest.account import Account, Candle, Trade, act, aged, closed, equity, through
from hojae.trading.backtest.tape import Tape
from hojae.trading.backtest.worked import NO_WORK, begin, work_through
from hojae.trading.policy import orders
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.orders import (
    END,
    FLAT,
    LIQUIDATION,
    REASONS,
    STAY,
    STOP,
    TARGET,
    Advice,
    Terms,
    compilable,
    terms_of,
)
from hojae.trading.policy.settings import Plan

_ROW = np.dtype([("entry", int), ("exit", int), *Trade.__annotations__.items()], align=True)


class Ledger(NamedTuple):
    equity: np.ndarray  # at the tape's marks
    trades: np.ndarray  # records: the candles of the entry and exit, then the fields of `Trade`
    too_small: int  # entries not made because the market takes no order that small


def simulate(plan: Plan, tape: Tape, advices: Advices) -> Ledger:
    """Act on `advices[i]` at the open of the tape's bar i. What is open at the last close is closed there."""
    bars = len(tape.starts) - 1
    if any(len(column) < bars for column in advices):
        raise ValueError(f"{bars} bars need as many rows of advice")
    curve, trades = np.empty(bars + 1), np.empty(np.count_nonzero(advices.enter), _ROW)
    count, too_small = _loop(terms_of(plan), plan.capital, tape.columns, tape.starts, tape.due, advices, curve, trades)
    return Ledger(curve, trades[:count], too_small)


def trade_table(ledger: Ledger, tape: Tape) -> pd.DataFrame:
    """The trades for people. A time is the open of the candle in which the fill took place."""
    table = pd.DataFrame(ledger.trades).rename(columns={"entry": "entry_time", "exit": "exit_time"})
    return table.assign(
        entry_time=tape.times[ledger.trades["entry"]],
        exit_time=tape.times[ledger.trades["exit"]],
        reason=np.array(REASONS)[ledger.trades["reason"]],
        side=np.where(ledger.trades["side"] > 0, "long", "short"),
    )


def held_bars(ledger: Ledger, tape: Tape) -> tuple[np.ndarray, np.ndarray]:
    """Each trade's first decision bar, and in how many bars it was open."""
    trades = ledger.trades
    first, last = (tape.starts.searchsorted(trades[name], side="right") - 1 for name in ("entry", "exit"))
    inside = np.isin(trades["reason"], (STOP, TARGET, LIQUIDATION)) & (last < len(tape.starts) - 1)
    return first, last - first + inside


def equity_before(ledger: Ledger) -> np.ndarray:
    """The equity with which each trade was opened."""
    profits = ledger.trades["profit"]
    return (ledger.equity[0] + profits.cumsum() - profits).clip(ledger.equity[0] * 1e-12)


@compilable
def _record(row: np.record, entry: int, exit: int, trade: Trade) -> None:
    row["entry"], row["exit"], row["reason"], row["side"] = entry, exit, trade.reason, trade.side
    row["quantity"], row["entry_price"], row["exit_price"] = trade.quantity, trade.entry_price, trade.exit_price
    row["fees"], row["slippage"], row["funding"] = trade.fees, trade.slippage, trade.funding
    row["forfeit"], row["profit"], row["ambiguous"] = trade.forfeit, trade.profit, trade.ambiguous


def _compile(sources: str) -> Callable[..., tuple[int, int]]:
    """numba's cache notices changes to this file and to a closure, but not to the files that the loop calls into."""

    @njit(cache=True, nogil=True, error_model="numpy")
    def loop(
        terms: Terms,
        capital: float,
        columns: tuple[np.ndarray, ...],
        starts: np.ndarray,
        due: np.ndarray | None,  # with None, numba compiles none of the branches for worked orders
        advices: Advices,
        curve: np.ndarray,
        trades: np.ndarray,
    ) -> tuple[int, int]:
        _ = sources
        account, count, too_small, entry = Account(capital, FLAT, 0.0), 0, 0, 0
        enter, keep, exposure, stop, close = advices
        opens, highs, lows, closes, within, after = columns
        curve[0], work = capital, NO_WORK
        for bar in range(len(starts) - 1):
            if not account.position.side and not enter[bar]:
                curve[bar + 1] = account.cash
                continue
            first, beyond = starts[bar], starts[bar + 1]
            sides = int(np.int64(enter[bar])), int(np.int64(keep[bar]))  # numba's int() leaves an int8 as it is
            advice = Advice(sides[0], sides[1], exposure[bar], stop[bar], close[bar])
            if due is None:
                account, trade = act(terms, account, advice, opens[first])
                has_order = account.position.side != 0
            else:
                account, trade, work = begin(terms, account, advice, opens[first])
                has_order = account.position.side != 0 or work.whole.side != 0
            if trade.reason != STAY:
                _record(trades[count], entry, first, trade)
                count += 1
            if not has_order:
                too_small += advice.enter != 0 and account.cash > 0
            elif not account.position.bars:
                entry = first
            for at in range(first, beyond):
                candle = Candle(opens[at], highs[at], lows[at], closes[at], within[at], after[at])
                if due is None:
                    account, trade = through(terms, account, candle)
                else:
                    entry = entry if account.position.side else at
                    account, trade, work = work_through(terms, account, work, due[0, at], due[1, at], candle)
                if trade.reason != STAY:
                    _record(trades[count], entry, at, trade)
                    count += 1
                    break
            account = aged(account)
            curve[bar + 1] = equity(account, closes[beyond - 1])
        if account.position.side:
            account, trade = closed(terms, account, END, closes[-1], False)
            _record(trades[count], entry, len(closes), trade)
            count, curve[-1] = count + 1, account.cash
        return count, too_small

    return loop


_loop = _compile(digest(Path(accounts.__file__), Path(orders.__file__), Path(worked.__file__)))
