"""What a download is told."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from hojae.data.errors import InputError, check_choice, check_range

COINNESS = "coinness"
DEFAULT_SYMBOLS = {"bybit": "BTC/USDT:USDT", "binance": "BTC/USDT:USDT", "upbit": "BTC/KRW"}


@dataclass(frozen=True, kw_only=True)
class DownloadSettings:
    exchange: str = "bybit"
    symbol: str | None = None  # as ccxt writes it; by default, bitcoin's main market there
    period: str = "1h"
    feeds: tuple[str, ...] = (COINNESS,)  # or the URLs of RSS and Atom feeds
    start: str | None = None  # by default, where the file starts; for a new one the listing, or 30 days of news
    end: str | None = None
    follow: float | None = None  # seconds between polls, to go on recording news
    tz: str | None = None
    url: str | None = None  # in place of the exchange's or Coinness's own address
    retries: int = 7

    def __post_init__(self) -> None:
        check_choice("exchange", self.exchange, DEFAULT_SYMBOLS)
        check_range("follow", self.follow, 1, below=3601)
        check_range("retries", self.retries, 0, below=100)
        check_feeds(self.feeds)
        check_address(self.url)
        if self.follow and self.end:
            raise InputError("--follow records what is new, so it cannot be given with --to")


def check_feeds(feeds: tuple[str, ...]) -> None:
    if isinstance(feeds, str):
        raise InputError(f"feeds is the text {feeds!r}; give a list of feeds")
    for feed in feeds:
        if feed != COINNESS and not _host(feed):
            raise InputError(f"the feed {feed!r} is neither {COINNESS} nor the http(s) URL of an RSS or Atom feed")


def check_address(url: str | None) -> None:
    if url is not None and not (_host(url) and (url.startswith("https://") or is_loopback(url))):
        raise InputError(f"the address {url!r} must start with https://, unless it is on this machine")


def is_loopback(url: str) -> bool:
    try:
        return _host(url) == "localhost" or ip_address(_host(url)).is_loopback
    except ValueError:
        return False


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.scheme in ("http", "https") else ""
