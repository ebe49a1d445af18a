"""The figures of an equity curve."""

from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.backtest.ledger import Ledger
from hojae.trading.bootstrap import interval, resampled_means

_YEAR = pd.Timedelta(days=365)


def drawdown(equity: pd.Series) -> pd.Series:
    """How far equity stands below its peak so far, as a share of that peak."""
    return 1 - equity / equity.cummax()


def performance(ledger: Ledger) -> dict[str, Any]:
    equity = ledger.equity
    returns = equity.pct_change().fillna(0).to_numpy()[1:]
    bars_a_year = len(returns) * (_YEAR / (equity.index[-1] - equity.index[0]))
    moments = np.column_stack([returns, returns**2, np.log1p(returns.clip(-1 + 1e-12))])
    mean, square, growth = np.vstack([moments.mean(0), resampled_means(moments)]).T
    sharpe = mean / np.sqrt((square - mean**2).clip(1e-18)) * np.sqrt(bars_a_year)
    return {
        "total_return": float(equity.iloc[-1] - 1),
        "total_return_interval": interval(np.expm1((growth[1:] * len(returns)).clip(max=700))),
        "sharpe": float(sharpe[0]),
        "sharpe_interval": interval(sharpe[1:]),
        "max_drawdown": float(drawdown(equity).max()),
        "trades": len(ledger.trades),
        "fees": float(ledger.trades.fees.sum()),
        "slippage": float(ledger.trades.slippage.sum()),
    }
