from enum import StrEnum
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from hojae import InputError
from hojae.data.command import AsJson, new_app, run, show

_MODULES = sorted(Path(__file__).parent.glob("[!_]*.py"))
Name = StrEnum("Name", [path.stem for path in _MODULES if "def measure(" in path.read_text("utf-8")])
Only = Annotated[str | None, typer.Option(help="Of `interfaces`, the cases whose names match this pattern.")]
app = new_app()


@app.command()
def benchmark(name: Name, only: Only = None, as_json: AsJson = False) -> None:
    """Time hojae and its peers on the real data in $HOJAE_DATA. Each ratio is the peer's time over ours."""
    if only and name != "interfaces":
        raise InputError("--only chooses among the cases of `interfaces`")
    with TemporaryDirectory() as scratch:
        show(import_module(f"benchmarks.{name}").measure(Path(scratch), *([only] if only else [])), as_json)


if __name__ == "__main__":
    run(app, "python -m benchmarks")
