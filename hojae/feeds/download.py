"""`hojae download`: bars, funding or news into one Parquet file, which a later call resumes and extends."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from hojae.data.cache import sole_writer
from hojae.data.errors import InputError, check_choice, check_extra
from hojae.data.storage import PathLike, as_path
from hojae.data.terminal import progress, say
from hojae.data.times import parse_moment, parse_zone
from hojae.feeds.book_settings import RecordingSettings
from hojae.feeds.clock import DAY, MINUTE, Clock, UnavailableError, stamp
from hojae.feeds.settings import DEFAULT_SYMBOLS, DownloadSettings
from hojae.feeds.store import Span, Store, to_moment

_BEFORE_ALL = 1_498_867_200_000  # July 2017, before any of the three exchanges opened
_SECONDS_BETWEEN_SAVES = 10, 600  # the least and the most
_SHARE_OF_SAVING = 0.01  # of the time; a save writes the whole file, so a large one is saved less often


def download(kind: str, out: PathLike, **options: Any) -> dict[str, Any]:
    """Fetch "bars", "funding" or "news" into the Parquet file `out`, and return its counts and gaps.

    Only what the file lacks is fetched. `options` are the fields of `DownloadSettings`: exchange, start and so on.
    "book" records Binance's stream into the folder `out`, and takes the fields of `RecordingSettings`.
    """
    check_choice("the kind", kind, ("bars", "funding", "news", "book"))
    if kind == "book":
        check_extra("trade", "ccxt", "aiohttp")
        from hojae.feeds.book import record_book

        return record_book(as_path(out), RecordingSettings(**options))
    settings, path = DownloadSettings(**options), as_path(out)
    check_extra("trade", "ccxt", "feedparser")
    if path.suffix != ".parquet":
        raise InputError(f"{path} must end in .parquet")
    start, end = (
        to_moment(parse_moment(name, value)) if value else None
        for name, value in (("--from", settings.start), ("--to", settings.end))
    )
    if start and end and start >= end:
        raise InputError(f"--from {settings.start} is not before --to {settings.end}")
    with sole_writer(path):
        return _news(path, settings, start, end) if kind == "news" else _market(kind, path, settings, start, end)


def _market(kind: str, path: Path, settings: DownloadSettings, start: int | None, end: int | None) -> dict[str, Any]:
    from hojae.feeds.exchange import FUNDING_INTERVAL, Exchange
    from hojae.feeds.market import Series

    symbol = settings.symbol or DEFAULT_SYMBOLS[settings.exchange]
    exchange = Exchange(settings.exchange, symbol, Clock(), tries=settings.retries + 1, url=settings.url)
    series = Series(path, exchange, settings.period if kind == "bars" else None)
    exchange.sync()
    store, before = series.store, len(series.store)
    if start is None:
        start = store.spans()[0][0] if store.spans() else (exchange.market["created"] or _BEFORE_ALL) // DAY * DAY
    now = exchange.clock.now()
    start, end = max(start, _BEFORE_ALL), min(end or now, now)
    lacking = sum(last - first for first, last in store.missing(start, end)) // series.step if kind == "bars" else None
    with _saving(store) as take, progress(f"Downloading {kind}", lacking) as advance:
        take(series.fetch(start, end), advance)
    if not len(store):
        raise InputError(f"{exchange.name} has no {kind} of {symbol} in that time; check --from and --to")

    moments = store.rows.time.to_numpy("datetime64[ms]").astype(int)
    longest = series.step if kind == "bars" else FUNDING_INTERVAL + MINUTE  # Binance's stamps jitter
    after = (moments[1:] - moments[:-1] > longest).nonzero()[0]
    return _figures(store, before, [_gap((moments[place] + series.step, moments[place + 1])) for place in after])


def _news(path: Path, settings: DownloadSettings, start: int | None, end: int | None) -> dict[str, Any]:
    from hojae.feeds.news import Recorder, name_of

    parse_zone(settings.tz)
    clock = Clock()
    recorder = Recorder(
        path, clock, tries=settings.retries + 1, poll=settings.follow or 0, url=settings.url, tz=settings.tz
    )
    store, before = recorder.store, len(recorder.store)
    starts = {}
    for feed in settings.feeds:
        spans = store.spans(name_of(feed))
        starts[feed] = start or (spans[0][0] if spans else (end or clock.now()) - 30 * DAY)

    def report(count: int) -> None:
        say(f"{stamp(clock.now())}  {count} new")

    with _saving(store) as take:
        with progress("Downloading news", None) as advance:
            for feed, first in starts.items():
                take(recorder.fetch(feed, first, end), advance)
        with suppress(KeyboardInterrupt):
            while settings.follow:
                clock.sleep(settings.follow)
                for feed, first in starts.items():
                    try:
                        take(recorder.fetch(feed, first), report)
                    except (UnavailableError, InputError) as error:
                        say(f"{stamp(clock.now())}  {error}")
    if not len(store):
        raise InputError("the feeds have no news in that time; check --from and --to")

    gaps = [
        f"{name}: {_gap((earlier[1], later[0]))}"
        for name in map(name_of, settings.feeds)
        for earlier, later in pairwise(store.spans(name))
    ]
    gaps += [f"coinness: perhaps some flashes of {stamp(moment)}" for moment in sorted(recorder.coinness.crowded)]
    return _figures(store, before, gaps)


@contextmanager
def _saving(store: Store) -> Iterator[Callable[[Iterable[pd.DataFrame], Callable[[int], None]], None]]:
    """Yield a function that goes through pages and saves now and then. The store is saved however the block ends."""
    least, most = _SECONDS_BETWEEN_SAVES
    due = time.monotonic() + least

    def take(pages: Iterable[pd.DataFrame], advance: Callable[[int], None]) -> None:
        nonlocal due
        for rows in pages:
            advance(len(rows))
            if (started := time.monotonic()) > due:
                store.save()
                due = started + min(max((time.monotonic() - started) / _SHARE_OF_SAVING, least), most)

    try:
        yield take
    except UnavailableError as error:
        raise UnavailableError(f"{error}; what was fetched is kept, so run this again later") from None
    finally:
        store.save(spans_too=True)


def _gap(span: Span) -> str:
    return f"{stamp(int(span[0]))} to {stamp(int(span[1]))}"


def _figures(store: Store, before: int, gaps: list[str]) -> dict[str, Any]:
    first, last = (stamp(to_moment(store.rows.time.iloc[place])) for place in (0, -1))
    added = len(store) - before
    return {"rows": len(store), "added": added, "first": first, "last": last, "gaps": gaps, "out": str(store.path)}
