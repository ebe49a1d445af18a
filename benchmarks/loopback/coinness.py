"""Coinness's flashes, as third-party clients describe them."""

from collections.abc import Callable
from datetime import datetime, timedelta, timezone

import pandas as pd

from benchmarks.loopback.server import Reply, Request

_SEOUL = timezone(timedelta(hours=9))


class Coinness:
    def __init__(self, news: pd.DataFrame, now: Callable[[], int], inclusive: bool = False, most: int = 100) -> None:
        """Lists each item of `news` (time, title, body) from its time on, and at `most` so many in a page."""
        self._moments = news.time.to_numpy("datetime64[ms]").astype(int)
        self._texts = list(zip(news.title, news.body, strict=True))
        self.now, self._inclusive, self._most = now, inclusive, most

    def __call__(self, request: Request) -> Reply:
        if request.path != "/feed/v3/breaking-news":
            return Reply(b"", 404)
        last = self.now()
        if "endAt" in request.values:
            last = min(last, pd.Timestamp(request.values["endAt"]).value // 10**6 - (not self._inclusive))
        end = int(self._moments.searchsorted(last, "right"))
        places = range(max(0, end - min(int(request.values["limit"]), self._most)), end)
        return Reply([self._flash(place) for place in reversed(places)])

    def _flash(self, place: int) -> dict:
        title, content = self._texts[place]
        time = datetime.fromtimestamp(self._moments[place] / 1000, _SEOUL).isoformat(timespec="milliseconds")
        return {"id": place, "title": title, "content": content, "publishAt": time, "bullCount": 7, "bearCount": 2}
