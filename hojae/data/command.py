"""What all commands share: one-line errors and printed figures. It sits this low for `-m hojae.pretrain`."""

import atexit
import gc
import io
import json
import os
import signal
import sys
import warnings
from collections.abc import Mapping
from typing import Annotated, Any, NoReturn

import typer

from hojae.data.errors import InputError
from hojae.data.terminal import say

AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")]
Zone = Annotated[str | None, typer.Option(help="Zone of clock times that name none, such as Asia/Seoul.")]


def new_app(summary: str | None = None) -> typer.Typer:
    plain: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False, "rich_markup_mode": None}
    context = {"help_option_names": ["-h", "--help"], "max_content_width": 120}
    return typer.Typer(help=summary, context_settings=context, **plain)


def run(app: typer.Typer, name: str) -> NoReturn:
    """Run a command line. A user's mistake is one line and exit status 2."""
    gc.set_threshold(100_000)  # or the collector takes a sixth of the time of importing torch
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show Hangul
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that half-written output is cleared away
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name=name, standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
    except (InputError, OSError) as error:
        message = str(error)
    finally:
        atexit.register(gc.freeze)  # or leaving searches every library's objects for cycles
    say(f"error: {' '.join(message.split())}")
    sys.exit(2)


def show(figures: Mapping[str, Any], as_json: bool) -> None:
    if os.environ.get("RANK", "0") != "0":  # of several launched processes, one speaks
        return
    if as_json:
        print(json.dumps(json.loads(json.dumps(figures, default=str), parse_constant=lambda _: None)))  # NaN is no JSON
    else:
        print(*_lines(figures), sep="\n")


def _lines(figures: Mapping[str, Any], indent: str = "") -> list[str]:
    lines = []
    for name, value in figures.items():
        if value is None or value == [] or name.endswith("_interval"):
            continue
        if isinstance(value, list):
            lines += [f"{indent}{name.removesuffix('s')}: {entry}" for entry in value]
        elif isinstance(value, Mapping) and any(isinstance(inner, Mapping | list) for inner in value.values()):
            lines += [f"{indent}{name}", *_lines(value, indent + "  ")]
        else:
            interval = figures.get(f"{name}_interval")
            spread = f"  (95%: {_text(interval[0])} to {_text(interval[1])})" if interval else ""
            lines.append(f"{indent + name:<24} {_text(value)}{spread}")
    return lines


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_text(inner)}" for name, inner in value.items())
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4f}"
    return str(value)
