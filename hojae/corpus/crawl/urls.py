"""One spelling for each URL, and the hosts that a crawl may ask."""

import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, urljoin

from urllib3.util import Url, parse_url

from hojae.data.errors import InputError
from hojae.data.files import read_text
from hojae.data.storage import PathLike, as_path

_PORTS = {"http": 80, "https": 443}
_LONGEST = 4096  # characters; Hangul takes nine for each syllable
_TRACKING = re.compile(r"(?i)(?:utm_\w+|fbclid|gclid|dclid|msclkid|igshid|mc_[ce]id|_ga|NaPm|phpsessid)(?:=|$)")


def canonical(link: str, base: str = "") -> str | None:
    """The URL exactly as it will be sent, so that what is checked is what is asked for. None unless http(s)."""
    try:
        joined = urljoin(base, re.sub(r"[\t\r\n]", "", link.strip()))
        url = parse_url(re.sub(r"%([0-9A-Fa-f]{2})?", _respell, joined))
    except ValueError:
        return None
    if url.scheme not in _PORTS or not url.host:
        return None
    path = re.sub(r"(?i);jsessionid=[^/]*", "", url.path or "/")
    query = "&".join(pair for pair in (url.query or "").split("&") if pair and not _TRACKING.match(pair))
    port = None if url.port == _PORTS[url.scheme] else url.port
    text = Url(url.scheme, None, url.host, port, path, query or None).url
    return text if len(text) <= _LONGEST else None


def _respell(escape: re.Match[str]) -> str:
    """Undo needless escapes, so that /%2E%2E/ is seen for what it is, and escape a stray per cent sign."""
    return quote(bytes.fromhex(escape[1] or "25"), safe="")


def host_of(url: str) -> str:
    """With the port, unless it is the usual one: a site is the same host over http and https."""
    return url.split("/", 3)[2]


def root_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3]) + "/"


class Scope:
    """The hosts that were given."""

    def __init__(self, seeds: Iterable[str], others: Iterable[str]) -> None:
        urls = [*seeds, *map(_host_url, [others] if isinstance(others, str) else others)]
        self.hosts = list(dict.fromkeys(map(host_of, urls)))
        self._secure = set(self.hosts) - {host_of(url) for url in urls if url.startswith("http:")}

    def secured(self, url: str) -> str:
        """A host that was given as https is never asked over http."""
        return url.replace("http:", "https:", 1) if url.startswith("http:") and host_of(url) in self._secure else url


def _host_url(name: str) -> str:
    if url := canonical(name if "://" in name else f"http://{name}"):
        return url
    raise InputError(f"{name!r} is no host; write it as news.example.com or example.com:8080")


def read_seeds(given: PathLike | Iterable[PathLike]) -> list[str]:
    names = [given] if isinstance(given, str | os.PathLike) else given
    seeds = list(dict.fromkeys(url for name in names for url in _seeds(os.fspath(name))))
    if not seeds:
        raise InputError("there is no URL to start from; give a page, a sitemap, a feed or a file of URLs")
    return seeds


def _seeds(name: str) -> Iterator[str]:
    if url := canonical(name):
        yield url
    elif "://" in name or not as_path(name).is_file():
        raise InputError(f"{name!r} is neither an http(s) URL nor a file of them; write it as https://example.com/")
    else:
        for number, line in enumerate(map(str.strip, read_text(as_path(name)).splitlines()), 1):
            if url := canonical(line):
                yield url
            elif line and not line.startswith("#"):
                raise InputError(f"{name}, line {number}: {line[:60]!r} is no http(s) URL; give one on each line")
