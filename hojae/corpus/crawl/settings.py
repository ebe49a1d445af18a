"""What a crawl is told."""

from collections.abc import Sequence
from dataclasses import dataclass

from hojae.data.errors import InputError, check_range

_DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class CrawlSettings:
    hosts: Sequence[str] = ()  # allowed beside the seeds' own
    depth: int = 3  # links away from a seed; a redirect or an entry of a sitemap or feed adds none
    max_pages: int = 10_000  # kept in the folder, over all runs
    max_bytes: int = 20_000_000  # of one reply, unpacked
    delay: float = 1.0  # seconds from a host's reply to its next request
    timeout: float = 60.0  # seconds for one whole request
    retries: int = 3
    max_wait: float = 300.0  # seconds; a host that asks for more is left for the next run
    contact: str | None = None  # shown to sites in the User-Agent
    tz: str | None = None

    def __post_init__(self) -> None:
        check_range("depth", self.depth, 0)
        check_range("max_pages", self.max_pages, 1)
        check_range("max_bytes", self.max_bytes, 1, 2**30)
        check_range("delay", self.delay, 0, _DAY)
        check_range("timeout", self.timeout, 0.01, _DAY)
        check_range("retries", self.retries, 0, 100)
        check_range("max_wait", self.max_wait, 0)
        if self.contact and not (self.contact.isascii() and self.contact.isprintable()):
            raise InputError(f"contact is {self.contact!r}; give an e-mail address or a URL in ASCII")
