"""Whom to ask next, and when. One thread decides and records; the others only fetch and read."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from hojae.corpus.crawl.fetch import SkipError, TemporaryError
from hojae.corpus.crawl.frontier import Entry, Frontier
from hojae.corpus.crawl.robots import Rules, fetch_rules
from hojae.corpus.crawl.settings import CrawlSettings
from hojae.corpus.crawl.urls import Scope, canonical, host_of, root_of
from hojae.corpus.crawl.visit import Visit, visit

_AT_ONCE = 16  # hosts
_ROBOTS_HOPS = 5  # after which RFC 9309 lets a robots.txt count as missing
_LEAST_BACKOFF = 0.25  # seconds
_MOST_FAILED = 10  # URLs in a row, each after all its retries
_MOST_BARREN = 500  # pages in a row with nothing to keep, which max_pages alone would never end


@dataclass
class Host:
    name: str
    delay: float
    ready_at: float
    busy: bool = False
    retry: Entry | None = None  # what is being tried again
    attempts: int = 0
    failed: int = 0
    barren: int = 0
    left: str | None = None  # the reason that this run asks it no more
    note: str = ""  # the same, for the user


class _Job(NamedTuple):
    entry: Entry
    robots: str | None  # what must be fetched before it
    hosts: tuple[Host, Host]  # the entry's and the one asked, which differ if its robots.txt redirects


class Scheduler:
    def __init__(self, frontier: Frontier, scope: Scope, seeds: Sequence[str], settings: CrawlSettings) -> None:
        self.hosts = {name: Host(name, settings.delay, frontier.recall(f"ready_at {name}")) for name in scope.hosts}
        self.requests = 0
        self._frontier, self._scope, self._settings = frontier, scope, settings
        self._site_seeds = {host_of(url) for url in seeds if url == root_of(url)}
        self._rules: dict[str, Rules] = {}  # by root, since http and https each have their own
        self._robots_hops: dict[str, list[str]] = {}
        self._finished: queue.SimpleQueue[tuple[_Job, Visit | Rules | str | Exception]] = queue.SimpleQueue()
        self._running = 0

    def run(self) -> Iterator[None]:
        """Crawl until nothing is left to ask, yielding after each reply."""
        while (wait := self._start_due()) is not None or self._running:
            try:
                job, result = self._finished.get(timeout=min(1, wait or 1))  # Windows sees Ctrl-C only between waits
            except queue.Empty:
                continue
            self._finish(job, result)
            yield

    def _start_due(self) -> float | None:
        """Start what may start, and return the seconds until more may."""
        waits = []
        for host in sorted(self.hosts.values(), key=lambda host: host.ready_at):
            if self._running >= min(_AT_ONCE, self._settings.max_pages - self._frontier.kept):
                break
            if host.busy or host.left or not (job := self._next(host)) or job.hosts[1].busy:
                continue
            ready_at = job.hosts[1].ready_at
            if (wait := ready_at - time.time()) > max(self._settings.max_wait, self._settings.delay):
                until = datetime.fromtimestamp(ready_at, UTC)
                host.left, host.note = "asked_to_wait", f"it is not to be asked before {until:%Y-%m-%d %H:%M:%S} UTC"
            elif wait > 0:
                waits.append(wait)
            else:
                host.busy = job.hosts[1].busy = True
                self._running += 1
                # A daemon, so that Ctrl-C need not wait for a slow server.
                threading.Thread(target=self._work, args=[job], daemon=True).start()
        return min(waits, default=None)

    def _next(self, host: Host) -> _Job | None:
        while entry := host.retry or self._frontier.next(host.name, self._settings.depth):
            root = root_of(entry.url)
            if root not in self._rules or self._rules[root].stale_at < time.time():
                robots = self._robots_hops.setdefault(root, [f"{root}robots.txt"])[-1]
                return _Job(entry, robots, (host, self.hosts[host_of(robots)]))
            if self._rules[root].allow(entry.url):
                return _Job(entry, None, (host, host))
            host.retry = None
            self._frontier.settle(entry, Visit("robots_txt"))
        return None

    def _work(self, job: _Job) -> None:
        ask: Callable[[str, CrawlSettings], Visit | Rules | str] = fetch_rules if job.robots else visit
        try:
            self._finished.put((job, ask(job.robots or job.entry.url, self._settings)))
        except Exception as error:
            self._finished.put((job, error))

    def _finish(self, job: _Job, result: Visit | Rules | str | Exception) -> None:
        host, asked = job.hosts
        host.busy = asked.busy = False
        self._running -= 1
        self.requests += 1
        if isinstance(result, Rules):
            host.delay = max(host.delay, min(result.delay, 1e9))
        pause = asked.delay
        if isinstance(result, TemporaryError):
            backoff = max(asked.delay, _LEAST_BACKOFF) * 2 ** (host.attempts + 1)
            pause = max(pause, result.wait if result.wait > 0 else min(backoff, self._settings.max_wait))
        for waiting in job.hosts:
            waiting.ready_at = max(waiting.ready_at, time.time() + max(pause, waiting.delay))
            self._frontier.remember(f"ready_at {waiting.name}", waiting.ready_at)

        if isinstance(result, TemporaryError) and host.attempts < self._settings.retries:
            host.retry, host.attempts = job.entry, host.attempts + 1
            return
        host.retry, host.attempts = None, 0
        if isinstance(result, SkipError) and job.robots:
            host.left, host.note = "robots_unreachable", f"{job.robots} gave {result.reason}, so nothing is allowed yet"
        elif isinstance(result, SkipError):
            self._settle(job, Visit(result.reason), failed=isinstance(result, TemporaryError))
        elif isinstance(result, Exception):
            raise result
        elif isinstance(result, Visit):
            self._settle(job, result)
        else:
            self._take_rules(job, result)

    def _settle(self, job: _Job, result: Visit, failed: bool = False) -> None:
        host = job.hosts[0]
        self._frontier.settle(job.entry, result, failed)
        host.failed = host.failed + 1 if failed else 0
        host.barren = 0 if result.page else host.barren + (result.status in ("no_text", "noindex"))
        if host.failed >= _MOST_FAILED:
            host.left, host.note = "host_failing", f"{host.failed} URLs in a row failed, the last with {result.status}"
        if host.barren >= _MOST_BARREN:
            host.left, host.note = "host_barren", f"{host.barren} pages in a row had nothing to keep"

    def _take_rules(self, job: _Job, result: Rules | str) -> None:
        host, root = job.hosts[0], root_of(job.entry.url)
        hops = self._robots_hops[root]
        if isinstance(result, str) and len(hops) <= _ROBOTS_HOPS:
            target = canonical(result, hops[-1])
            if target and host_of(target) in self.hosts:
                hops.append(self._scope.secured(target))
            else:
                self._frontier.add([result], hops[-1])
                remedy = f"allow that with --host {host_of(target)}" if target else "that is no http(s) URL"
                host.left, host.note = "robots_off_host", f"its robots.txt redirects to {result}; {remedy}"
            return
        self._rules[root] = rules = result if isinstance(result, Rules) else Rules()
        del self._robots_hops[root]
        if host.name in self._site_seeds:
            self._frontier.add(rules.sitemaps, root)
