"""What the benchmarks share: the data, a clock, and a process of its own for each contender."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import hojae
from hojae import InputError


def data(name: str) -> Path:
    path = Path(os.environ.get("HOJAE_DATA", ""), name)
    if "HOJAE_DATA" not in os.environ or not path.exists():
        raise InputError(f"set HOJAE_DATA to a folder that holds {name}; docs/figures.md lists the files")
    return path


def headlines() -> tuple[Any, Any]:
    """The real labelled headlines of 2021-2022, on which choices are made, and those of 2024."""
    labelled = hojae.read_labelled(data("labelled/crypto-headlines.csv"))
    return labelled[labelled.time.dt.year < 2024], labelled[labelled.time.dt.year == 2024]


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The best of several runs, since noise only ever adds time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=sys.stderr)


def peer_python(*requirements: str) -> Path:
    """The interpreter of an environment that holds a peer, which is installed on first use."""
    from hojae.data.cache import cache_folder  # which a bare GPU image cannot import

    folder = cache_folder() / "peers" / hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:12]
    if not (folder / "installed").exists():
        python("-m", "venv", "--clear", folder)
        python("-m", "pip", "--python", folder / "bin/python", "install", "--quiet", *requirements)
        (folder / "installed").touch()
    return folder / "bin/python"


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """Call in a fresh process, so that no contender inherits another's threads, caches or memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_off_stdout, function, *arguments).result()


def _off_stdout(function: Callable[..., Any], *arguments: object) -> Any:
    with redirect_stdout(sys.stderr):
        return function(*arguments)
