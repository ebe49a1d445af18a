"""A run's figures as they come: in metrics.jsonl, and in any of Accelerate's trackers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, filter_trackers, get_available_trackers

from hojae.data.errors import InputError, check_choice
from hojae.data.storage import new_file

METRICS = "metrics.jsonl"


def check_trackers(names: Sequence[str]) -> None:
    """Accelerate passes over a tracker that is not installed without a word."""
    for name in names:
        check_choice("track", name, LOGGER_TYPE_TO_CLASS)
        if name not in map(str, get_available_trackers()):
            raise InputError(f"the tracker {name} is not installed; run: pip install {name}")


class History:
    def __init__(self, folder: Path, accelerator: Accelerator) -> None:
        self._path, self._accelerator = folder / METRICS, accelerator
        self.lines = list(map(json.loads, self._path.read_text().splitlines())) if self._path.exists() else []

    def add(self, step: int, figures: Mapping[str, float]) -> None:
        """Lines from this step on are those of a run that was stopped after its last checkpoint."""
        self.lines = [line for line in self.lines if line["step"] < step] + [{"step": step, **figures}]
        if self._accelerator.is_main_process:
            with new_file(self._path) as scratch:
                scratch.write_text("".join(json.dumps(line) + "\n" for line in self.lines))
            self._accelerator.log(dict(figures), step)


@contextmanager
def tracking(accelerator: Accelerator, names: Sequence[str], out: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Trackers that write files do so in OUT.logs, which stays."""
    if names:
        logs = str(out.resolve().with_name(f"{out.resolve().name}.logs"))
        accelerator.log_with = filter_trackers(list(names), logs)
        accelerator.project_configuration.set_directories(logs)
        plain = {name: value if isinstance(value, int | float) else str(value) for name, value in settings.items()}
        accelerator.init_trackers("hojae", plain)
    try:
        yield
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()
