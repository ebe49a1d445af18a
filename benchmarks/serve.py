"""Each route of `hojae serve`, small and large, beside the Python call that it wraps; then 32 clients for a minute."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import pandas as pd

import hojae
from benchmarks.harness import apart, data, seconds
from hojae.data.limits import MOST_REQUEST_RESULTS, MOST_REQUEST_TEXTS
from hojae.retrieval.stories import Stories
from hojae.workflows.market import Market

CLIENTS, SECONDS, ITEMS = 32, 60, 5_000
_SMALL, _LARGE = 21, 3  # requests of each kind


class Request(NamedTuple):
    path: str
    fields: dict[str, Any]


def measure(scratch: Path) -> dict[str, Any]:
    hojae.index_news(hojae.read_news(data("news/english.parquet"))[-ITEMS:], scratch / "index")
    return time_server(scratch / "index", data("bars/btcusdt-1h.parquet"))


def time_server(index: Path, bars: Path) -> dict[str, Any]:
    kinds, started = requests(), time.perf_counter()
    with serving("--index", index, "--bars", bars) as url:
        figures = {"start_seconds": time.perf_counter() - started, "routes": _alone(url, kinds)}
        figures |= _under_load(url, [kinds[name] for name in ("score", "search", "match")])
    for name, floor in apart(_floors, index, bars, kinds).items():
        figures["routes"][name]["python"] = floor
    return figures


@contextmanager
def serving(*flags: object) -> Iterator[str]:
    command = [sys.executable, "-m", "hojae", "serve", "--port", "0", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def requests() -> dict[str, list[Request]]:
    """Requests of each kind, no two alike."""
    news = hojae.read_news(data("news/korean.parquet"))
    titles = news.title.drop_duplicates().sample(frac=1, random_state=0).tolist()
    moments = pd.date_range("2022", "2024-12", periods=len(titles)).floor("min").astype(str).tolist()
    many = [titles[number::_LARGE][:MOST_REQUEST_TEXTS] for number in range(_LARGE)]
    return {
        "page": [Request("/", {})] * _SMALL,
        "loaded": [Request("/api/loaded", {})] * _SMALL,
        "score": [Request("/api/score", {"titles": [title]}) for title in titles],
        "score_large": [Request("/api/score", {"titles": some}) for some in many],
        "search": [Request("/api/search", {"query": title, "k": 10}) for title in titles],
        "search_large": [Request("/api/search", {"query": one, "k": MOST_REQUEST_RESULTS}) for one in titles[:_LARGE]],
        "match": [Request("/api/match", {"at": at, "k": 10}) for at in moments],
        "match_large": [Request("/api/match", {"at": at, "k": MOST_REQUEST_RESULTS}) for at in moments[:_LARGE]],
    }


def _connect(url: str) -> closing[HTTPConnection]:
    """The plainest client, since it shares the machine with the server."""
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=30))


def _ask(connection: HTTPConnection, request: Request) -> None:
    if request.path in ("/api/score", "/api/search"):
        headers = {"Content-Type": "application/json"}
        connection.request("POST", request.path, json.dumps(request.fields).encode(), headers)
    else:
        connection.request("GET", f"{request.path}?{urlencode(request.fields)}")
    with connection.getresponse() as reply:
        body = reply.read()
    if reply.status != 200:
        raise HTTPException(body)


def _times(call: Callable[[Request], object], some: list[Request]) -> dict[str, float]:
    first, *later = (seconds(partial(call, request)) for request in some[:_SMALL])
    return {"first": first, "later": median(later)}


def _alone(url: str, kinds: dict[str, list[Request]]) -> dict[str, dict[str, float]]:
    with _connect(url) as connection:
        return {name: _times(partial(_ask, connection), some) for name, some in kinds.items()}


def _floors(index: Path, bars: Path, kinds: dict[str, list[Request]]) -> dict[str, float]:
    """The same work without HTTP or JSON, and without the candles."""
    sentiment, stories, market = hojae.Sentiment.load(), Stories.load(index), Market(bars)
    calls = {
        "/api/score": lambda titles: sentiment(*titles) if len(titles) == 1 else sentiment.score(titles),
        "/api/search": stories.search,
        "/api/match": lambda at, k: market.match(pd.Timestamp(at, tz="UTC"), k),
    }
    return {
        name: _times(lambda request: calls[request.path](**request.fields), some)["later"]
        for name, some in kinds.items()
        if some[0].path in calls
    }


def _under_load(url: str, kinds: list[list[Request]]) -> dict[str, Any]:
    """Each client asks for one of each kind in turn."""
    stop = time.monotonic() + SECONDS

    def visit(number: int) -> tuple[list[tuple[str, float]], int]:
        answered, errors = [], 0
        with _connect(url) as connection:
            while time.monotonic() < stop:
                for request in (some[number % len(some)] for some in kinds):
                    try:
                        answered.append((request.path, seconds(partial(_ask, connection, request))))
                    except (OSError, HTTPException):
                        errors += 1
                number += CLIENTS
        return answered, errors

    with ThreadPoolExecutor(CLIENTS) as pool:
        answered, errors = zip(*pool.map(visit, range(CLIENTS)), strict=True)
    times = pd.DataFrame([row for own in answered for row in own], columns=["path", "seconds"])
    return {
        "requests": len(times),
        "errors": sum(errors),
        "median_seconds_under_load": times.groupby("path").seconds.median().to_dict(),
        "slowest_seconds": float(times.seconds.max()),
    }
