"""Every feature through Python and the command, cold and warm, at two sizes, beside its peer or its floor."""

import json
import pkgutil
import re
import shlex
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import cases
from benchmarks.cases import Case, Code
from hojae.data.terminal import say

_SCALES = 1, 10
_PROGRAM = """
import json, os, re, time
from pathlib import Path
{setup}
out = Path({folder!r}, "cold")
{call}
_cold, _peak = time.time() - {started}, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
_warm = []
while sum(_warm) < 1 and len(_warm) < 20:
    out, _started = Path({folder!r}, f"warm{{len(_warm)}}"), time.perf_counter()
{indented}
    _warm.append(time.perf_counter() - _started)
Path({folder!r}, "times").write_text(json.dumps({{"cold": _cold, "warm": min(_warm), "megabytes": int(_peak) / 1024}}))
"""


def measure(scratch: Path, only: str = "") -> dict[str, Any]:
    """Cold is from the start of a process to its first result. Warm is the best of the calls that follow."""
    figures: dict[str, Any] = {"ratios": {}, "cases": {}}
    for module in pkgutil.iter_modules(cases.__path__):
        for make in import_module(f"{cases.__name__}.{module.name}").CASES:
            for scale in _SCALES:
                if re.search(only, name := f"{module.name}.{make.__name__}.x{scale}"):
                    (folder := scratch / name).mkdir()
                    figures["cases"][name] = timed = _time(make(folder, scale), folder)
                    for state in ("cold", "warm"):
                        figures["ratios"][f"{name}.{state}"] = timed["rival"][state] / timed["python"][state]
                    say(f"{name}: {json.dumps(timed, default=str)}")
    return figures


def _time(case: Case, scratch: Path) -> dict[str, Any]:
    timed = {"size": case.size, "floor" if case.is_floor else "peer": case.rival_name}
    timed |= {"python": _python(case.ours, scratch), "rival": _python(case.rival, scratch)}
    if case.command:
        words = [word.replace("OUT", str(scratch / "commanded")) for word in shlex.split(case.command)]
        started = time.perf_counter()
        _run("-m", "hojae", *words)
        timed["command"] = time.perf_counter() - started
    return timed


def _python(code: Code, scratch: Path) -> dict[str, float]:
    with TemporaryDirectory(dir=scratch) as folder:
        indented = "\n".join(f"    {line}" for line in code.call.splitlines())
        parts = {"setup": code.setup, "call": code.call, "indented": indented}
        _run("-c", _PROGRAM.format(folder=folder, started=time.time(), **parts))
        return json.loads(Path(folder, "times").read_text())


def _run(*arguments: str) -> None:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(done.stderr)
