"""A policy's advice as a backtesting.py strategy. The tests compare its trades with ours, and `trading` its time."""

import warnings

import pandas as pd
from backtesting import Backtest, Strategy

from hojae.trading.policy.advice import Advices
from hojae.trading.policy.settings import Plan


def trade_in_backtesting(plan: Plan, bars: pd.DataFrame, advices: Advices) -> pd.Series:
    """Its statistics, in whole units and with no slippage. `advices[i]` is of bar i's close; it skips the first."""
    policy, fee = plan.policy, plan.costs.fee
    # Our sizes and levels come from the quote at the time of the order, which here is the next open.
    quotes = [*bars.open.tolist()[1:], None]
    enter, keep, exposure, stop, close = (column.tolist() for column in advices)

    class Advised(Strategy):
        def init(self) -> None:
            pass

        def next(self) -> None:
            bar = len(self.data) - 1
            if (quote := quotes[bar]) is None:
                return
            closing = 0.0
            for trade in self.trades:
                side = 1 if trade.is_long else -1
                if keep[bar] == side and bar - trade.entry_bar + 1 != policy.max_bars:
                    if policy.trailing_stop:
                        trailed = close[bar] * (1 - side * policy.trailing_stop)
                        if side * (trailed - trade.sl) > 0:
                            trade.sl = trailed
                    return
                trade.close()
                closing = trade.size * (quote - close[bar]) - abs(trade.size) * quote * fee
            if side := enter[bar]:
                (self.buy if side > 0 else self.sell)(
                    size=int((self.equity + closing) * exposure[bar] / (quote * (1 + exposure[bar] * fee))),
                    sl=quote * (1 - side * stop[bar]) if stop[bar] else None,
                    tp=quote * (1 + side * policy.take_profit) if policy.take_profit else None,
                )

    prices = bars.set_index("time")[["open", "high", "low", "close"]].rename(columns=str.capitalize)
    with warnings.catch_warnings(action="ignore"):  # of the trade left open, and of bars that reach both levels
        return Backtest(prices, Advised, cash=plan.capital, commission=fee, margin=0.2).run()
