"""Everything that a trading loop meets, in one place: the stand-ins, their clock, keys and a home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

from benchmarks.loopback.account import Account
from benchmarks.loopback.bybit import KEY, SECRET, Bybit
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import SimulatedClock, only_loopback, serve
from hojae.feeds.exchange import SETTLED
from hojae.feeds.store import to_moment
from hojae.trading.live.settings import TradeSettings

# For comparing with a backtest, which has no guards.
UNGUARDED = {"max_daily_loss": 0.99, "max_drawdown": 0.99, "max_position": 1e12, "max_silence": 1e6}


@dataclass
class World:
    clock: SimulatedClock
    bybit: Bybit
    coinness: Coinness
    urls: dict[str, str]
    environment: dict[str, str]

    def settings(self, **options: Any) -> TradeSettings:
        return TradeSettings(**{"mode": "testnet"} | self.urls | options)


@contextmanager
def open_world(
    home: Path,
    bars: pd.DataFrame,
    close: pd.Timestamp,
    funding: pd.DataFrame | None = None,
    news: pd.DataFrame | None = None,
    cash: float = 10_000,
) -> Iterator[World]:
    """A world in which the bar that ends at `close` has just finished, and nothing else can be reached."""
    clock = SimulatedClock(to_moment(close) + SETTLED)
    bybit = Bybit(Account(bars, funding, clock.true, cash))
    coinness = Coinness(bars[:0].assign(title="", body="") if news is None else news, clock.true)
    environment = {"HOJAE_HOME": str(home), "HOJAE_ALERTS": ""}
    for mode in ("DEMO", "TESTNET", "LIVE"):
        environment |= {f"HOJAE_{mode}_KEY": KEY, f"HOJAE_{mode}_SECRET": SECRET}
    with only_loopback(), patch.dict(os.environ, environment), serve(bybit) as url, serve(coinness) as coinness_url:
        yield World(clock, bybit, coinness, {"url": url, "coinness_url": coinness_url}, environment)


class Scripted:
    """In place of a run's study, where the orders are under test: it forecasts what it was told to."""

    uses_news = uses_extra = simulated = False
    news = None

    def __init__(self, bars: pd.DataFrame, expected: pd.Series) -> None:
        """`expected` holds the expected return by close, and its first close ends the run's bars."""
        self.period = self.step = bars.time.diff().min()
        self.fitted_at = expected.index[0]
        self.bars = bars[bars.time < self.fitted_at].assign(end=bars.time + self.step)
        self._script = pd.DataFrame(
            {"time": expected.index, "long": 0.25, "short": 0.25, "hold": 0.5, "expected_return": expected.to_numpy()}
        )

    @property
    def forecasts(self) -> pd.DataFrame:
        return self._script[: self._script.time.searchsorted(self.bars.end.iloc[-1], "right")]

    def extend(self, bars: pd.DataFrame, news: pd.DataFrame | None, extra: pd.DataFrame | None) -> None:
        new = bars[bars.time >= self.bars.end.iloc[-1]]
        self.bars = pd.concat([self.bars, new.assign(end=new.time + self.step)], ignore_index=True)

    def read_ahead(self, news: pd.DataFrame) -> None:
        """It has no text models."""
