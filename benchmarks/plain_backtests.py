"""A run's forecasts as a user would trade them with vectorbt or backtesting.py, from the files to the statistics.

Neither runs baselines, random traders or intervals.
"""

import sys
import warnings
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.harness import peer_python, seconds

VECTORBT = "vectorbt==1.2.3"
FEE, HURDLE, STOP, TARGET, CAPITAL = 0.0001, 0.001, 0.01, 0.01, 1e12
OURS = {  # the same rules, for hojae
    "fee": FEE,
    "slippage": 0,
    "hurdle": HURDLE / (2 * FEE),
    "stop": STOP,
    "take_profit": TARGET,
    "capital": CAPITAL,
    "volatility": None,
    "min_edge": None,
}


def in_vectorbt(run: str, out: Path | None) -> pd.Series:
    portfolio = _portfolio(run, STOP, TARGET)
    if out:
        portfolio.plot(subplots=["cum_returns", "underwater"]).write_html(out.with_suffix(".html"))
        portfolio.trades.records_readable.to_csv(out.with_suffix(".csv"))
    return portfolio.stats()


def vectorbt_seconds(run: str) -> float:
    return seconds(lambda: in_vectorbt(run, None), 3)  # the first call compiles


def sweep_in_vectorbt(run: str, out: Path, stops: list[float], targets: list[float]) -> None:
    portfolio = _portfolio(run, *([list(column)] for column in zip(*product(stops, targets), strict=True)))
    figures = [portfolio.total_return(), portfolio.sharpe_ratio(), portfolio.max_drawdown(), portfolio.trades.count()]
    pd.concat(figures, axis=1).to_csv(out)


def in_backtesting(run: str, out: Path | None) -> pd.Series:
    from backtesting import Backtest, Strategy

    class Forecasts(Strategy):
        def init(self) -> None:
            self.expected = self.data.Expected.tolist()

        def next(self) -> None:
            expected = self.expected[len(self.data) - 1]
            if self.position.size * expected > 0:
                return
            self.position.close()
            if abs(expected) > HURDLE:
                side, close = 1 if expected > 0 else -1, self.data.Close[-1]
                (self.buy if side > 0 else self.sell)(sl=close * (1 - side * STOP), tp=close * (1 + side * TARGET))

    with warnings.catch_warnings(action="ignore"):
        backtest = Backtest(_read(run).rename(columns=str.capitalize), Forecasts, cash=CAPITAL, commission=FEE)
        statistics = backtest.run()
        if out:
            backtest.plot(filename=str(out.with_suffix(".html")), open_browser=False, superimpose=False)
            statistics["_trades"].to_csv(out.with_suffix(".csv"))
    return statistics


def _read(run: str) -> pd.DataFrame:
    bars = pd.read_parquet(f"{run}/bars.parquet", columns=["time", "open", "high", "low", "close"])
    expected = pd.read_parquet(f"{run}/forecasts.parquet", columns=["expected_return"]).expected_return
    return bars.assign(expected=expected).set_index("time").tz_localize(None)


@cache
def _vectorbt() -> Any:
    sys.path.insert(0, str(next(peer_python(VECTORBT).parents[1].glob("lib/*/site-packages"))))
    import vectorbt

    return vectorbt


def _portfolio(run: str, stop: object, target: object) -> Any:
    bars = _read(run)
    expected = bars.pop("expected").shift()
    return _vectorbt().Portfolio.from_signals(
        **bars,
        entries=expected > HURDLE,
        exits=expected <= 0,
        short_entries=expected < -HURDLE,
        short_exits=expected >= 0,
        price=bars.open,
        stop_entry_price="price",
        sl_stop=stop,
        tp_stop=target,
        fees=FEE,
        init_cash=CAPITAL,
        freq=bars.index[1] - bars.index[0],
        engine="numba",
    )
