from enum import StrEnum
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from hojae.data.command import AsJson, new_app, run, show

Name = StrEnum("Name", ["corpus", "vocabulary", "pretrain", "gpu", "encoders", "finetune", "scoring", "readers"])
app = new_app()


@app.command()
def benchmark(name: Name, as_json: AsJson = False) -> None:
    """Time hojae and its peers on the real data in $HOJAE_DATA. Each ratio is the peer's time over ours."""
    with TemporaryDirectory() as scratch:
        show(import_module(f"benchmarks.{name}").measure(Path(scratch)), as_json)


if __name__ == "__main__":
    run(app, "python -m benchmarks")
