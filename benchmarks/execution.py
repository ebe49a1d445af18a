"""Order execution: the environment's speed, and studies on real and simulated minutes."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hojae
from benchmarks.harness import data, python, seconds
from benchmarks.worlds import minute_market
from hojae.data.headers import OHLCV
from hojae.data.storage import MANIFEST, read_json
from hojae.trading.execution.environment import BUY, SELL, Orders, both_sides
from hojae.trading.execution.minutes import Minutes, every_minute
from hojae.trading.execution.practice import ORDERS
from hojae.trading.execution.schedule import read_schedule
from hojae.trading.execution.scores import Outcome, Sample
from hojae.trading.execution.settings import STEPS, ExecutionSettings
from tests.trading.execution.twin import PlainOrder

MINUTES = "bars/perps-1m.parquet"
_STEP, _IMPACT = ExecutionSettings.minutes // STEPS, ExecutionSettings.impact
_PLAIN_ORDERS = 256
_TEST_DAYS, _WALKS = 12.5, 200  # as long as the real minutes' test


def measure(scratch: Path) -> dict[str, Any]:
    return speeds() | whole_study(scratch) | simulated(scratch) | by_minute(scratch)


def speeds() -> dict[str, Any]:
    markets = [every_minute(bars) for _, bars in hojae.read_bars(data(MINUTES)).groupby("symbol")]
    rates = {"plain_loop": _speed(markets, False), "plain_loop_by_minute": _speed(markets, True)}
    return {"ratios": {name: rate["hojae"] / rate["plain"] for name, rate in rates.items()}, "steps_a_second": rates}


def _speed(markets: list[pd.DataFrame], by_minute: bool) -> dict[str, float]:
    """From bars in memory, both set up orders, then observe and step eight times. We take one learner's orders."""
    minutes, random = Minutes(markets, _STEP, by_minute), np.random.default_rng(0)
    starts, sides = (
        random.choice(minutes.starts(), (ExecutionSettings.updates, ORDERS)),
        random.choice([BUY, SELL], ORDERS),
    )
    actions = random.integers(2, size=(STEPS, ORDERS))
    lists = [market[list(OHLCV)].to_numpy().tolist() for market in markets]
    places = [
        (lists[at := minutes.market[row]], markets[at].index.get_loc(minutes.times[row]))
        for row in starts[0, :_PLAIN_ORDERS]
    ]

    def together() -> None:
        laid_out = Minutes(markets, _STEP, by_minute)
        for batch in starts:
            orders = Orders(laid_out, batch, sides, _IMPACT)
            for step in actions:
                orders.observe()
                orders.step(step)

    def one_by_one() -> None:
        for place, side, steps in zip(places, sides.tolist(), actions.T.tolist(), strict=False):
            order = PlainOrder(*place, side, _STEP, _IMPACT, minutes.bar)
            for action in steps:
                order.observe()
                order.step(action)

    return {"hojae": STEPS * starts.size / seconds(together, 3), "plain": STEPS * len(places) / seconds(one_by_one, 3)}


def whole_study(scratch: Path) -> dict[str, Any]:
    """The command, from the start of its process."""
    started = time.perf_counter()
    python("-m", "hojae", "execute", data(MINUTES), "--out", scratch / "real")
    return {"study_seconds": time.perf_counter() - started, "real": read_json(scratch / "real" / MANIFEST)["figures"]}


def simulated(scratch: Path) -> dict[str, Any]:
    """Markets of the real minutes' size, from other seeds than those on which the settings were fixed."""
    reverting, walk = _reverting(), minute_market(51, 2, symbols=6)
    return {
        "reverting": hojae.execute(reverting, scratch / "reverting"),
        "random_walk": hojae.execute(walk, scratch / "walk", rivals="none"),
        "fresh_walks": fresh_walks(scratch / "walk"),
    }


def by_minute(scratch: Path) -> dict[str, Any]:
    """The student with every minute in its state, as in the paper."""
    studies = {}
    for name, bars in {"real_by_minute": data(MINUTES), "reverting_by_minute": _reverting()}.items():
        started = time.perf_counter()
        studies[name] = hojae.execute(bars, scratch / name, sees="minutes", rivals="none", seeds=2)
        studies[f"{name}_seconds"] = time.perf_counter() - started
    return studies


def _reverting() -> pd.DataFrame:
    return minute_market(51, 1, half_life=60, symbols=6)


def fresh_walks(study: Path) -> dict[str, float]:
    """A saved policy on many walks, where its true advantage is zero: what it earns, and how intervals fare."""
    policy, advantages, intervals = read_schedule(study, None, pd.Timedelta(days=1)).policy, [], []
    for seed in range(1000, 1000 + _WALKS):
        minutes = Minutes([every_minute(minute_market(1 + _TEST_DAYS, seed))], _STEP)
        orders = both_sides(minutes, minutes.starts()[::_STEP])
        sample = Sample(orders.starts, orders.sides, np.ones(len(orders), bool))
        figures = sample.mean(Outcome.of(orders, orders.play(policy)[None]).advantage).figures("mean")
        advantages.append(figures["mean"])
        intervals.append(figures["mean_interval"])
    low, high = np.array(intervals).T
    return {
        "price_advantage": float(np.mean(advantages)),
        "standard_error": float(np.std(advantages) / np.sqrt(_WALKS)),
        "intervals_above_zero": float(np.mean(low > 0)),
        "intervals_below_zero": float(np.mean(high < 0)),
    }
