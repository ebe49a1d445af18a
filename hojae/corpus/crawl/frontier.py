"""Every URL that a crawl has met and what became of it, in SQLite, so that a kill loses nothing."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from hojae.corpus.crawl.listings import Link
from hojae.corpus.crawl.settings import CrawlSettings
from hojae.corpus.crawl.urls import Scope, canonical, host_of
from hojae.corpus.crawl.visit import Visit
from hojae.data.errors import InputError

_MOST_HOPS = 10
_REDIRECTED, _ORDINARY, _NESTED = range(3)  # a redirect is seen through, and a sitemap's pages precede the next sitemap
_NO_LOCATION = re.compile(r"(?i)\s*(?:mailto|javascript|tel|sms|data|about):")
_OTHER_TYPE = re.compile(
    r"(?i)https?://[^/]*/[^?]*\.(?:jpe?g|png|gif|webp|avif|svg|ico|css|js|woff2?|mp[34]|mov|avi|webm|zip|7z|rar|exe|dmg"
    r"|apk|hwpx?|docx?|xlsx?|pptx?)(?:\?|$)"
)
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;  -- held until the process ends, however it ends
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS urls (
    url TEXT NOT NULL UNIQUE, host TEXT, status TEXT, depth INT, turn INT, via TEXT, time INT, known_at INT,
    seed INT, kept INT DEFAULT 0, failed INT DEFAULT 0
);
CREATE INDEX IF NOT EXISTS queue ON urls (host, failed, depth, turn) WHERE status = 'queued';
CREATE TABLE IF NOT EXISTS pages (url TEXT, text TEXT, time INT, known_at INT);  -- until they are in a shard
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
COMMIT;
"""
_ADD = """
INSERT INTO urls (url, host, status, depth, turn, via, time, known_at, seed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (url) DO UPDATE SET
    depth = min(depth, excluded.depth), turn = min(turn, excluded.turn), seed = max(seed, excluded.seed),
    time = coalesce(time, excluded.time),
    known_at = coalesce(max(known_at, excluded.known_at), known_at, excluded.known_at)
WHERE excluded.depth < depth OR excluded.turn < turn OR excluded.seed > seed OR excluded.known_at IS NOT NULL
"""


class Entry(NamedTuple):
    url: str
    depth: int = 0
    via: str = ""  # the redirects and sitemap indexes that led here, with spaces between
    time: int | None = None  # microseconds, from a feed or a news sitemap
    known_at: int | None = None
    seed: bool = False  # or where a seed redirects to
    kept: bool = False


class Frontier:
    def __init__(self, path: Path, scope: Scope) -> None:
        self._scope = scope
        self._db = sqlite3.connect(path, timeout=0)
        try:
            self._db.executescript(_SCHEMA)
            self.kept: int = self._db.execute("SELECT count(*) FROM urls WHERE kept").fetchone()[0]
            self.unsaved: int = self._db.execute("SELECT total(length(text)) FROM pages").fetchone()[0]  # characters
        except sqlite3.DatabaseError as error:
            self.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"another crawl is writing {path.parent}; wait for it or name another folder"
                ) from None
            raise InputError(f"{path} cannot be used ({error}); restore it or name a new folder") from None

    def close(self) -> None:
        self._db.close()

    def recall(self, name: str) -> Any:
        return self._db.execute("SELECT coalesce(max(value), 0) FROM facts WHERE name = ?", [name]).fetchone()[0]

    def remember(self, name: str, value: float) -> None:
        """Commits, together with whatever came before it."""
        with self._db:
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def begin(self, seeds: Iterable[str], settings: CrawlSettings) -> None:
        """Queue the seeds, and again whatever may turn out otherwise this time."""
        with self._db:
            self._add(Entry(url, seed=True) for url in seeds)
            self._db.execute(
                """UPDATE urls SET status = 'queued' WHERE failed OR status = 'robots_txt'
                OR status = 'too_large' AND :larger
                OR :finished AND (status = 'listing' OR seed AND (:follows OR NOT kept))""",
                {
                    "larger": settings.max_bytes > self.recall("max_bytes"),
                    "finished": self.recall("finished"),
                    "follows": settings.depth > 0,
                },
            )
            self.remember("finished", False)
        self.remember("max_bytes", settings.max_bytes)

    def next(self, host: str, depth: int) -> Entry | None:
        """The nearest to a seed. What failed on an earlier run comes last, so that it cannot block the rest."""
        row = self._db.execute(
            f"""SELECT {", ".join(Entry._fields)} FROM urls WHERE status = 'queued' AND host = ?
            AND failed IN (0, 1) AND depth <= ? ORDER BY failed, depth, turn, rowid LIMIT 1""",
            [host, depth],
        ).fetchone()
        return row and Entry(*row)

    def add(self, links: Iterable[str], base: str) -> None:
        """Queue what a robots.txt names."""
        with self._db:
            self._add(map(Entry, links), base)

    def settle(self, entry: Entry, visit: Visit, failed: bool = False) -> None:
        """Record a visit, its text and its links in one transaction."""
        status, base = visit.status, visit.base or entry.url
        via = f"{entry.via} {entry.url}"
        may_hop = len(via.split()) <= _MOST_HOPS
        is_new = visit.page is not None and not entry.kept
        with self._db:
            if status == "redirect":
                target = canonical(visit.links[0].url, base)
                if may_hop and not (target and self._scope.secured(target) in via.split()):
                    self._add([entry._replace(url=visit.links[0].url, via=via)], base, _REDIRECTED)
                else:
                    status = "redirect_loop"
            else:
                depth = entry.depth + (status != "listing")
                self._add((_entry(link, depth) for link in visit.links if not link.is_sitemap), base)
                nested = [Entry(link.url, depth, via) for link in visit.links if link.is_sitemap]
                self._add(nested if may_hop else (), base, _NESTED)
                status = "too_nested" if nested and not may_hop else status
            if visit.page and is_new:
                text, *dates = visit.page
                self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?)", [entry.url, text, *map(_microseconds, dates)])
                self.unsaved += len(text)
            self._db.execute(
                "UPDATE urls SET status = ?, failed = ?, kept = kept OR ? WHERE url = ?",
                [status, failed, is_new, entry.url],
            )
        self.kept += is_new

    def _add(self, entries: Iterable[Entry], base: str = "", turn: int = _ORDINARY) -> None:
        for entry in entries:
            if url := canonical(entry.url, base):
                url = self._scope.secured(url)
                host, status = host_of(url), "other_type" if _OTHER_TYPE.match(url) and not entry.seed else "queued"
            elif _NO_LOCATION.match(entry.url):
                continue
            else:
                url, host, status = entry.url[:200], "", "bad_url"
            self._db.execute(
                _ADD, [url, host, status, entry.depth, turn, entry.via, entry.time, entry.known_at, entry.seed]
            )

    def unsaved_pages(self) -> list[tuple[str, str, int | None, int | None, str]]:
        """Text, source, time, known_at and URL. Between a page and its feed, the later known_at holds."""
        return self._db.execute(
            """SELECT text, host, coalesce(p.time, u.time),
            coalesce(max(p.known_at, u.known_at), p.known_at, u.known_at), url
            FROM pages p CROSS JOIN urls u USING (url) ORDER BY p.rowid"""
        ).fetchall()

    def mark_saved(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM pages")
            self.remember("shards", self.recall("shards") + 1)
        self.unsaved = 0

    def outcomes(self) -> Iterator[tuple[str, str, str, int]]:
        """URL, host, status and depth, in the order that they were met."""
        return self._db.execute("SELECT url, host, iif(kept, 'page', status), depth FROM urls ORDER BY rowid")


def _entry(link: Link, depth: int) -> Entry:
    return Entry(link.url, depth, time=_microseconds(link.time), known_at=_microseconds(link.known_at))


def _microseconds(moment: datetime | None) -> int | None:
    return round(moment.timestamp() * 1e6) if moment else None
