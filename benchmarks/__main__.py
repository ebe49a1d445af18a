from enum import StrEnum
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from hojae.data.command import AsJson, new_app, run, show

_MODULES = sorted(Path(__file__).parent.glob("[!_]*.py"))
Name = StrEnum("Name", [path.stem for path in _MODULES if "def measure(" in path.read_text("utf-8")])
app = new_app()


@app.command()
def benchmark(name: Name, as_json: AsJson = False) -> None:
    """Time hojae and its peers on the real data in $HOJAE_DATA. Each ratio is the peer's time over ours."""
    with TemporaryDirectory() as scratch:
        show(import_module(f"benchmarks.{name}").measure(Path(scratch)), as_json)


if __name__ == "__main__":
    run(app, "python -m benchmarks")
