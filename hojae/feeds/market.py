"""Filling a store with one market's bars or funding."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from hojae.feeds.clock import DAY
from hojae.feeds.exchange import Exchange
from hojae.feeds.store import Store, to_moment


class Series:
    def __init__(self, path: Path, exchange: Exchange, period: str | None) -> None:
        """Bars of that period, or with None the funding rates."""
        self._exchange, self._period = exchange, period
        self.step = exchange.period(period) if period else 1
        kind = f"{period} bars" if period else "funding"
        self.store = Store(path, {"exchange": exchange.name, "symbol": exchange.market["symbol"], "kind": kind}, "time")

    def fetch(self, start: int, end: int) -> Iterator[pd.DataFrame]:
        """Add what the store lacks from `start` to `end`, and yield the new rows page by page."""
        exchange, recent = self._exchange, self._exchange.clock.now() - DAY
        for hole in self.store.missing(start, end):
            pages = exchange.bars(self._period, *hole) if self._period else exchange.funding(*hole)
            for rows, (first, last) in pages:
                new = self.store.add(rows)
                # The newest rows may just be late, so what follows the last of them is asked for again next time.
                seen = to_moment(rows.time.max()) + self.step if len(rows) else first
                self.store.cover(first, max(seen, min(last, recent // self.step * self.step)))
                yield new
