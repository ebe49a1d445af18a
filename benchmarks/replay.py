"""A run's bars and news, fed through the trading loop close by close, beside its backtest."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hojae
from benchmarks.loopback.bybit import LOT, TICK
from benchmarks.loopback.world import UNGUARDED, open_world
from hojae.feeds.exchange import SETTLED
from hojae.feeds.store import to_moment
from hojae.trading.forecast.run import Study
from hojae.trading.forecast.saved import read_run
from hojae.trading.live.session import open_loop
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import load_plan

MARKET = {"lot": float(LOT), "tick": float(TICK), "min_value": 5.0}  # the stand-in's, which the backtest must share
_FORECAST = ["long", "short", "hold", "expected_return"]
_ENTRY, _EXIT = ["entry_time", "side", "quantity"], ["exit_time", "reason"]
_MONEY = ["entry_price", "exit_price", "fees", "funding", "profit"]


def replay(
    run: Path, study: Study, home: Path, news: pd.DataFrame | None, funding: pd.DataFrame | None, mode: str = "testnet"
) -> dict[str, Any]:
    """`study` is the run as it stood at its first forecast. It learns the rest from the stand-ins alone."""
    saved, plan = read_run(run), load_plan(run)
    closes, refits = saved.forecasts.time, 0
    # One more bar, so that the last close has a price after it.
    bars = pd.concat([saved.given, saved.given.tail(1).assign(time=closes.iloc[-1])], ignore_index=True)
    with (
        open_world(home, bars, closes.iloc[0], funding, news, plan.capital) as world,
        open_loop(study, plan, world.settings(mode=mode, **UNGUARDED), world.clock) as loop,
    ):
        for close in closes:
            world.clock.set(to_moment(close) + SETTLED)
            fitted_at = study.fitted_at
            loop.step()
            refits += study.fitted_at != fitted_at
        decisions, trades = (hojae.trade_history(kind, mode=mode) for kind in ("decisions", "trades"))

    advices = advise(plan, saved.bars, saved.forecasts)
    expected = saved.forecasts[["time", *_FORECAST]].assign(**advices._asdict())
    tested = pd.read_csv(run / "trades.csv", parse_dates=["entry_time", "exit_time"])
    return {
        "replay_mismatches": rows_apart(expected, decisions)
        + trades_apart(tested, trades, saved.step, closes.iloc[-1]),
        "decisions": len(decisions),
        "refits": refits,
        "sides": trades.side.value_counts().to_dict(),
        "exits": trades.reason.value_counts().to_dict(),
    }


def rows_apart(expected: pd.DataFrame, found: pd.DataFrame) -> int:
    """Rows that one table has and the other lacks, to the bit."""
    ours, theirs = (set(table[list(expected)].itertuples(index=False)) for table in (found, expected))
    return len(ours ^ theirs)


def trades_apart(tested: pd.DataFrame, traded: pd.DataFrame, step: pd.Timedelta, end: pd.Timestamp) -> int:
    """Times count by the bar. The backtest reckons in floats and the exchange in decimals, so money may differ by 1e-6.

    The backtest closes its last position because the bars end; of that trade, only the entry is compared.
    """
    traded = traded.assign(**{name: traded[name].dt.floor(step) for name in ("entry_time", "exit_time")})
    traded, ended = traded[traded.entry_time < end], tested[tested.reason != "end"]
    pairs = ended.merge(traded, on=_ENTRY + _EXIT, suffixes=("", "_"))
    money = pairs[_MONEY].to_numpy(float) - pairs[[f"{name}_" for name in _MONEY]].to_numpy(float)
    agreeing = int((np.abs(money) <= 1e-6).all(axis=1).sum())
    return rows_apart(tested[_ENTRY], traded) + len(ended) - agreeing
