"""One HTTP request, bounded in time and size. It follows no redirect and retries nothing."""

import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import quote

from urllib3 import HTTPHeaderDict, HTTPResponse
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, NewConnectionError
from urllib3.exceptions import TimeoutError as Urllib3TimeoutError
from urllib3.util import parse_url

from hojae import __version__
from hojae.corpus.crawl.settings import CrawlSettings

AGENT = "hojae"
_YEAR = 365 * 86_400


class SkipError(Exception):
    """Why a URL gave nothing, under the name that the report counts it by."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class TemporaryError(SkipError):
    """A failure that may pass. `wait` is the seconds that the host asked for."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        self.reason, self.wait = reason, wait


class Reply(NamedTuple):
    headers: HTTPHeaderDict
    body: bytes = b""
    moved_to: str | None = None


def fetch(url: str, settings: CrawlSettings, read: Callable[[HTTPResponse], bytes]) -> Reply:
    """`read` takes as much of a successful reply's body as it wants."""
    contact = f"; +{settings.contact}" if settings.contact else ""
    headers = {"User-Agent": f"{AGENT}/{__version__} (corpus crawler{contact})", "Accept-Encoding": "gzip"}
    deadline = time.monotonic() + settings.timeout
    try:
        with closing(_connect(url, settings.timeout)) as connection:
            # A socket's time-out starts again with each byte, so a slow drip has to be cut from outside.
            watchdog = threading.Timer(deadline - time.monotonic(), _cut, [connection.sock])
            watchdog.daemon = True
            watchdog.start()
            try:
                connection.request("GET", parse_url(url).request_uri, headers=headers, preload_content=False)
                with connection.getresponse() as response:
                    reply = _reply(response, read)
            finally:
                watchdog.cancel()
    except ssl.SSLCertVerificationError:
        raise TemporaryError("bad_certificate") from None
    except (HTTPError, HTTPException, OSError) as error:
        slow = isinstance(error, Urllib3TimeoutError) and not isinstance(error, NewConnectionError)
        raise TemporaryError("timeout" if slow or time.monotonic() >= deadline else "connection_failed") from None
    if time.monotonic() >= deadline:  # a body of no stated length looks whole when it is cut
        raise TemporaryError("timeout")
    return reply


_tls = cache(ssl.create_default_context)


def _connect(url: str, timeout: float) -> HTTPConnection:
    parts = parse_url(url)
    host = str(parts.host).strip("[]")
    connection = (
        HTTPSConnection(host, parts.port or 443, timeout=timeout, ssl_context=_tls())
        if parts.scheme == "https"
        else HTTPConnection(host, parts.port or 80, timeout=timeout)
    )
    connection.connect()
    return connection


def _cut(wire: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(wire, socket.SHUT_RDWR)  # beneath TLS, whose state is the reading thread's


def _reply(response: HTTPResponse, read: Callable[[HTTPResponse], bytes]) -> Reply:
    status, headers = response.status, response.headers
    if location := response.get_redirect_location():
        # Headers are read as Latin-1, but servers put raw Korean in this one.
        return Reply(headers, moved_to=re.sub("[\x80-\xff]", lambda byte: quote(byte[0], encoding="latin-1"), location))
    if status in (408, 425, 429) or status >= 500:
        raise TemporaryError(f"http_{status}", _retry_after(headers))
    if not 200 <= status < 300:
        raise SkipError(f"http_{status}")
    return Reply(headers, read(response))


def _retry_after(headers: HTTPHeaderDict) -> float:
    asked = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        return min(float(asked), _YEAR)
    with suppress(ValueError, OverflowError):
        if until := parsedate_tz(asked):
            now = parsedate_tz(headers.get("Date", ""))  # the server's clock may differ from ours
            return min(mktime_tz(until) - (mktime_tz(now) if now else time.time()), _YEAR)
    return 0
