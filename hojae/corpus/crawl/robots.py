"""What a site allows: its robots.txt (RFC 9309), and the noindex and nofollow of a page."""

import re
import time
from collections.abc import Iterable

from protego import Protego

from hojae.corpus.crawl.fetch import AGENT, SkipError, TemporaryError, fetch
from hojae.corpus.crawl.settings import CrawlSettings
from hojae.corpus.pages.html import decode

_LONGEST = 512 * 1024  # bytes; the RFC asks that at least 500 KiB be read
_FRESH_SECONDS = 86_400
_WITH_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


class Rules:
    def __init__(self, text: str = "") -> None:
        self._parsed = Protego.parse(text)
        rate = self._parsed.request_rate(AGENT)
        self.delay = max(self._parsed.crawl_delay(AGENT) or 0, rate.seconds / rate.requests if rate else 0)
        self.sitemaps = list(self._parsed.sitemaps)
        self.stale_at = time.time() + _FRESH_SECONDS

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, AGENT)


def fetch_rules(url: str, settings: CrawlSettings) -> Rules | str:
    """The rules, or the place that they have moved to."""
    try:
        reply = fetch(url, settings, lambda response: response.read(_LONGEST))
    except TemporaryError:
        raise
    except SkipError:  # a site with no robots.txt to show allows everything
        return Rules()
    whole_lines = reply.body if len(reply.body) < _LONGEST else reply.body.rpartition(b"\n")[0]
    return reply.moved_to or Rules(decode(whole_lines))


def refusals(tags: Iterable[str]) -> set[str]:
    """Which of noindex and nofollow these X-Robots-Tag headers and meta tags address to hojae."""
    words = set()
    for tag in tags:
        addressee = AGENT
        for directive in tag.lower().split(","):
            if (named := re.match(r"\s*([a-z][\w-]*)\s*:", directive)) and named[1] not in _WITH_VALUE:
                addressee, directive = named[1], directive[named.end() :]
            if addressee in (AGENT, "robots") and ":" not in directive:
                words.update(directive.replace(";", " ").split())
    return {word for word in ("noindex", "nofollow") if words & {word, "none"}}
