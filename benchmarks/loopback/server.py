"""What the stand-ins share: HTTP on loopback, a clock that never waits, and a bar to every other address."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import RawValue
from typing import Any, NamedTuple
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

from hojae.feeds.clock import Clock

_HOST, _REAL = "127.0.0.1", Clock()
_PORTS: set[int] = set()  # that this process is serving


class Request(NamedTuple):
    path: str
    payload: str  # the query or the body, as sent
    values: dict[str, Any]
    headers: Message


class Reply(NamedTuple):
    content: Any  # bytes, or anything for JSON
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


Answer = Callable[[Request], Reply | None]


class SimulatedClock(Clock):
    """Sleeping moves the world on at once. A child process that is handed this clock shares its time."""

    def __init__(self, start: int) -> None:
        self._time, self._skew = RawValue("q", start), RawValue("q", 0)

    def true(self) -> int:
        return self._time.value

    def set(self, moment: int) -> None:
        self._time.value = moment

    def skew(self, milliseconds: int) -> None:
        """Put the machine's clock ahead of the world's."""
        self._skew.value = milliseconds

    def local(self) -> int:
        return self._time.value + self._skew.value

    def sleep(self, seconds: float) -> None:
        self._time.value += round(seconds * 1000)


@contextmanager
def serve(answer: Answer, now: Callable[[], int] = _REAL.now) -> Iterator[str]:
    """Yield the URL of a server that answers one request at a time. An answer of None drops the line."""
    turn = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:  # the sender was killed
                return
            values = json.loads(body) if body else dict(parse_qsl(query))
            with turn:
                reply = answer(Request(path, body.decode() or query, values, self.headers))
            if reply is None:
                self.close_connection = True
                return
            content = reply.content if isinstance(reply.content, bytes) else json.dumps(reply.content).encode()
            self.send_response_only(reply.status)
            date = formatdate(now() / 1000, usegmt=True)
            for header in (("Date", date), ("Content-Length", str(len(content))), *reply.headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET  # noqa: N815

        def handle(self) -> None:
            with suppress(ConnectionError):  # the client was killed
                super().handle()

    with ThreadingHTTPServer((_HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        _PORTS.add(server.server_port)
        try:
            yield f"http://{_HOST}:{server.server_port}"
        finally:
            _PORTS.remove(server.server_port)
            server.shutdown()


@contextmanager
def only_loopback(*urls: str) -> Iterator[None]:
    """Allow connections only to this process's servers and to `urls`, since the clients' defaults are real services."""
    look_up, given = socket.getaddrinfo, {urlsplit(url).port for url in urls}

    def check(host: object, port: object) -> None:
        if host != _HOST or port not in _PORTS | given:
            raise SystemExit(f"{host}:{port} is no stand-in")  # which no client takes for a passing failure

    def checked_look_up(host: Any, port: Any, *rest: Any, **named: Any) -> Any:
        check(host, port)
        return look_up(host, port, *rest, **named)

    def checked(connect: Callable[..., Any]) -> Callable[..., Any]:
        def checked_connect(self: socket.socket, address: Any) -> Any:
            if self.family != socket.AF_UNIX:  # by which multiprocessing starts its children
                check(*address[:2])
            return connect(self, address)

        return checked_connect

    connects = {name: checked(getattr(socket.socket, name)) for name in ("connect", "connect_ex")}
    with patch("socket.getaddrinfo", checked_look_up), patch.multiple(socket.socket, **connects):
        yield
