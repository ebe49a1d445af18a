"""Recording news: every item once, with the time that it was received if the feed was being watched."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

from hojae.feeds.clock import MINUTE, SECOND, Clock
from hojae.feeds.settings import COINNESS
from hojae.feeds.sources import Coinness, Item, Web, read_feed
from hojae.feeds.store import Store, to_times

_OVERLAP = 10 * MINUTE  # flashes can appear some time after their stamp


class Recorder:
    def __init__(
        self, path: Path, clock: Clock, *, tries: int, poll: float = 0, url: str | None = None, tz: str | None = None
    ) -> None:
        self.store = Store(path, {"kind": "news"}, "id")
        self._clock, self._tz, self._web = clock, tz, Web(clock, tries)
        self.coinness = Coinness(self._web, url)
        self._watched = max(5 * MINUTE, 2 * poll * SECOND)  # after a longer silence, news is history

    def fetch(self, feed: str, start: int, end: int | None = None) -> Iterator[pd.DataFrame]:
        """Add what the store lacks from `start` to `end`, or to now, and yield the new rows page by page."""
        asked, name = self._clock.now(), name_of(feed)
        spans = self.store.spans(name)
        polled = spans[-1][1] if spans else None
        watched = polled is not None and asked - polled <= self._watched
        if feed != COINNESS:  # it lists what it lists, and has no history to ask for
            items = read_feed(self._web, feed, self._tz)
            yield from self._add(items, polled, watched)
            oldest = min((item.time for item in items if item.time), default=asked)
            self.store.cover(min(oldest, polled if polled and watched else asked), asked, name)
            return

        past = min(asked, end) if end else min(asked, polled or start)
        for first, last in self.store.missing(start, past, name):
            for items, reached in self.coinness.pages(first, last):
                yield from self._add([item for item in items if first <= (item.time or 0) < last], None, False)
                self.store.cover(min(reached, last), last, name)
        if end is None:
            for items, reached in self.coinness.pages(max(start, past - _OVERLAP), None):
                yield from self._add([item for item in items if start <= (item.time or 0)], polled, watched)
                self.store.cover(min(reached, asked), asked, name)

    def _add(self, items: list[Item], polled: int | None, watched: bool) -> Iterator[pd.DataFrame]:
        """History keeps no received time, and `read_news` gives it the usual lag."""
        received, rows = self._clock.now(), []
        for item in items:
            if item.id in self.store or not (item.title or item.body):
                continue
            time = min(item.time or received, received)  # a stamp in the future has a wrong zone
            came_late = polled is not None and time <= polled
            known_at = received if watched or came_late or time != item.time else item.known_at
            rows.append(item._replace(time=time, known_at=known_at and min(known_at, received)))
        if rows:
            columns = dict(zip(Item._fields, map(list, zip(*rows, strict=True)), strict=True))
            times = {name: to_times(columns[name]) for name in ("time", "known_at")}
            yield self.store.add(pd.DataFrame(columns | times))


def name_of(feed: str) -> str:
    """A name to store and show; a feed's URL can hold a token."""
    if feed == COINNESS:
        return feed
    return f"{urlsplit(feed).hostname} ({hashlib.sha256(feed.encode()).hexdigest()[:6]})"
