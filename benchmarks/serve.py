"""`hojae serve` under 32 clients for a minute, each asking for a score, a search and a match in turn."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd

import hojae
from benchmarks.harness import data

CLIENTS, SECONDS = 32, 60


def measure(scratch: Path) -> dict[str, Any]:
    hojae.index_news(data("news/english.parquet"), scratch / "index")
    return under_load("--index", scratch / "index", "--bars", data("bars/btcusdt-1h.parquet"))


@contextmanager
def serving(*flags: object) -> Iterator[str]:
    command = [sys.executable, "-m", "hojae", "serve", "--port", "0", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def under_load(*flags: object) -> dict[str, Any]:
    titles = hojae.read_news(data("news/korean.parquet")).title.tolist()
    moments = pd.date_range("2022", "2024-12", freq="7h").astype(str).tolist()

    def ask(client: httpx.Client, route: str, random: np.random.Generator) -> bool:
        title, moment = titles[random.integers(len(titles))], moments[random.integers(len(moments))]
        bodies = {"score": {"titles": [title]}, "search": {"query": title, "as_of": moment}}
        try:
            if route == "match":
                return client.get("/api/match", params={"at": moment}).is_success
            return client.post(f"/api/{route}", json=bodies[route]).is_success
        except httpx.HTTPError:
            return False

    def visit(seed: int, duration: float) -> list[dict[str, Any]]:
        calls, random, stop = [], np.random.default_rng(seed), time.monotonic() + duration
        with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
            while time.monotonic() < stop:
                for route in ("score", "search", "match"):
                    started, succeeded = time.perf_counter(), ask(client, route, random)
                    calls.append({"route": route, "seconds": time.perf_counter() - started, "failed": not succeeded})
        return calls

    with serving(*flags) as url, ThreadPoolExecutor(CLIENTS) as pool:
        alone = pd.DataFrame(visit(CLIENTS, 3))
        calls = pd.DataFrame([call for own in pool.map(visit, range(CLIENTS), [SECONDS] * CLIENTS) for call in own])
    return {
        "requests": len(calls),
        "errors": int(calls.failed.sum() + alone.failed.sum()),
        "median_seconds_alone": alone.groupby("route").seconds.median().to_dict(),
        "median_seconds": calls.groupby("route").seconds.median().to_dict(),
        "slowest_seconds": float(calls.seconds.max()),
    }
