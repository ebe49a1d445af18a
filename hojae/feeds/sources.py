"""Coinness's flashes, and RSS and Atom feeds."""

import io
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import feedparser
import lxml.html
import urllib3

from hojae import __version__
from hojae.data.dates import read_dates
from hojae.data.errors import InputError
from hojae.data.files import korean_encoding
from hojae.data.limits import LARGEST_FEED
from hojae.data.text import one_line, tidy
from hojae.feeds.clock import Clock, UnavailableError
from hojae.feeds.settings import COINNESS

_COINNESS_URL = "https://api.coinness.com"
_PAGE, _LARGEST_PAGE = 20, 640
_SECONDS_BETWEEN_PAGES = 0.2  # Coinness states no limit
_EPOCH, _MILLISECOND = datetime.fromtimestamp(0, UTC), timedelta(milliseconds=1)


class Item(NamedTuple):
    time: int | None  # None where a feed gives no date
    known_at: int | None  # set where the date is vague, or the text was changed later
    title: str
    body: str
    source: str
    id: str
    url: str


class Web:
    def __init__(self, clock: Clock, tries: int) -> None:
        self.clock, self._tries = clock, tries
        only_redirects = urllib3.Retry(None, connect=0, read=0, other=0, redirect=5, respect_retry_after_header=False)
        headers = {"User-Agent": f"hojae/{__version__}"}
        self._pool = urllib3.PoolManager(headers=headers, timeout=10, retries=only_redirects)

    def get(self, url: str) -> bytes:
        return self.clock.retry(lambda: self._get(url), self._tries)

    def _get(self, url: str) -> bytes:
        host = urlsplit(url).hostname  # the rest can hold a token
        try:
            with self._pool.request("GET", url, preload_content=False) as reply:
                content = reply.read(LARGEST_FEED + 1)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", None) or error
            raise UnavailableError(f"{host} cannot be reached ({type(cause).__name__})") from None
        if reply.status in (408, 429) or reply.status >= 500:
            pause = reply.headers.get("Retry-After", "")
            raise UnavailableError(f"{host} answered {reply.status}", int(pause) if pause.isdecimal() else 0)
        if reply.status != 200:
            raise InputError(f"{host} answered {reply.status}; check the feed's address")
        if len(content) > LARGEST_FEED:
            raise InputError(f"{host} sent over {LARGEST_FEED:,} bytes; check the feed's address")
        return content


class Coinness:
    """Readers' votes are left out: they are totals as of the download, so on old news they hold the future."""

    def __init__(self, web: Web, url: str | None) -> None:
        self._web, self._url = web, (url or _COINNESS_URL).rstrip("/") + "/feed/v3/breaking-news"
        self.crowded: set[int] = set()  # moments that may have more flashes than paging can reach

    def pages(self, start: int, end: int | None) -> Iterator[tuple[list[Item], int]]:
        """Pages back from `end`, or from now, each with the time from which every flash has then been seen.

        Whether the cursor is inclusive is unknown, so it is set just after the oldest flash, which comes again.
        """
        size, pause = _PAGE, 0.0
        while end is None or end > start:
            self._web.clock.sleep(pause)
            items, pause = self._page(end, size), _SECONDS_BETWEEN_PAGES
            if not items:  # history has ended, or the server is busy: nothing is claimed, so it is asked for again
                return
            oldest = min(item.time or 0 for item in items)
            if end is not None and oldest > end:
                raise _changed("it no longer pages by endAt")
            if end is None or oldest + 1 < end:
                end, size = oldest + 1, _PAGE
            elif len(items) >= size and size < _LARGEST_PAGE:  # a whole page bears one time
                size *= 2
            else:
                if len(items) >= _PAGE:  # the server may have cut the page short
                    self.crowded.add(oldest)
                end -= 1
            yield items, max(start, end + 1)
        yield [], start

    def _page(self, end: int | None, size: int) -> list[Item]:
        query: dict[str, Any] = {"languageCode": "ko", "limit": size}
        if end is not None:
            query["endAt"] = (_EPOCH + end * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        content = self._web.get(f"{self._url}?{urlencode(query)}")
        try:
            flashes = json.loads(content)
        except ValueError:
            raise _changed("the reply is not JSON") from None
        if not isinstance(flashes, list):
            raise _changed("the reply is not a list")
        return list(map(_flash, flashes))


def _flash(flash: Any) -> Item:
    for name, kind in {"id": int | str, "title": str, "content": str | None, "publishAt": str}.items():
        if not isinstance(flash, dict) or name not in flash or not isinstance(flash[name], kind):
            raise _changed(f"a flash has no {name}")
    try:
        time = _moment(datetime.fromisoformat(flash["publishAt"]))
    except (ValueError, TypeError):
        raise _changed(f"publishAt {flash['publishAt'][:40]!r} is no time with a zone") from None
    title, body = one_line(flash["title"]), tidy(flash["content"] or "")
    return Item(time, None, title, body, COINNESS, f"{COINNESS}:{flash['id']}", str(flash.get("link") or ""))


def _changed(problem: str) -> InputError:
    return InputError(f"Coinness's unofficial API has changed: {problem}; upgrade hojae, or use an RSS feed or a file")


def read_feed(web: Web, url: str, tz: str | None) -> list[Item]:
    content, host = web.get(url), urlsplit(url).hostname or ""
    text = content.decode(korean_encoding(content), "replace").lstrip()
    # A stream, because feedparser would open bytes as a path.
    feed = feedparser.parse(io.BytesIO(text.encode()), response_headers={"content-type": "text/xml; charset=utf-8"})
    if not feed.get("version"):
        raise InputError(f"{host} sent no RSS or Atom feed; check the feed's address")
    items = []
    for entry in map(dict, feed.entries):
        published, updated = entry.get("published", ""), entry.get("updated", "")
        time, known_at = read_dates([published or updated], [updated], tz)
        title = one_line(_plain(entry.get("title_detail")))
        body = _plain(entry["content"][0] if entry.get("content") else entry.get("summary_detail"))
        link = entry.get("link", "")
        name = entry.get("id") or link or f"{published} {title or body}"
        late = _moment(known_at) if known_at and known_at != time else None
        items.append(Item(_moment(time) if time else None, late, title, body, host, f"{host}:{name}", link))
    return items


def _plain(detail: dict[str, str] | None) -> str:
    if not detail or "html" not in detail["type"]:
        return tidy(detail["value"]) if detail else ""
    root = lxml.html.fragment_fromstring(tidy(detail["value"]), create_parent=True)
    for block in root.iter("p", "br", "div", "li", "h1", "h2", "h3", "tr"):
        block.tail = "\n" + (block.tail or "")
    return tidy(root.text_content())


def _moment(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND
