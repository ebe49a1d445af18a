"""How long the trading loop takes from having a close's data to having its orders filled and their stops read back."""

from pathlib import Path
from typing import Any

import pandas as pd

import hojae
from benchmarks.harness import data
from benchmarks.live import POLICY
from benchmarks.loopback.world import UNGUARDED, open_world
from hojae.feeds.clock import MINUTE
from hojae.feeds.exchange import SETTLED
from hojae.feeds.store import to_moment
from hojae.trading.live.session import open_loop
from hojae.trading.policy.settings import load_plan
from hojae.workflows.forecasting import resume

HISTORY, START, NEWS, FIRST = "2022-09-01", "2024-02-05", "2024-02-20", "2024-03-01"
_CLOSES, _REFIT_DAYS = 60, 30  # which puts one refit among them


def measure(scratch: Path) -> dict[str, Any]:
    """The loop looks at the news a minute before each close, as it does unattended, and then at the close."""
    bars, news = hojae.read_bars(data("bars/btcusdt-1h.parquet")), hojae.read_news(data("news/english.parquet"))
    bars, news, run = bars[bars.time >= HISTORY], news[news.time >= NEWS], scratch / "run"
    past = bars[bars.time < FIRST]
    hojae.forecast(past, run, news=news[news.time < FIRST], start=START, refit_days=_REFIT_DAYS, votes="euclidean")
    hojae.backtest(run, **POLICY)
    study, refits = resume(run), []
    first, *closes = pd.date_range(FIRST, periods=_CLOSES + 1, freq=study.period, tz="UTC")
    with (
        open_world(scratch / "home", bars, first, news=news) as world,  # whose cache of scores is empty
        open_loop(study, load_plan(run), world.settings(**UNGUARDED), world.clock) as loop,
    ):
        loop.step()
        for close in closes:
            fitted_at = study.fitted_at
            for moment in (to_moment(close) - MINUTE, to_moment(close) + SETTLED):
                world.clock.set(moment)
                loop.step()
            refits.append(study.fitted_at != fitted_at)
        seconds, orders = hojae.trade_history("decisions").seconds[1:], len(world.bybit.orders)
    usual, refitting = seconds[[not refit for refit in refits]], seconds[refits]
    return {
        "closes": len(seconds),
        "orders": orders,
        "headlines": int(news.time.between(first, closes[-1]).sum()),
        "median_seconds": usual.median(),
        "most_seconds": usual.max(),
        "refit_seconds": refitting.tolist(),
    }
