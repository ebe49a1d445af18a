"""Where fine-tuning should start, given as many labels as one person makes in an afternoon."""

from pathlib import Path
from typing import Any

import hojae
from benchmarks.harness import headlines
from hojae.finetune.settings import DEFAULT_BASE


def measure(scratch: Path) -> dict[str, Any]:
    early, late = headlines()
    rows, figures = early.sample(400, random_state=0).sort_values("time"), {}
    for name, base in {"default": "default", "minilm": DEFAULT_BASE}.items():
        hojae.finetune_classifier(rows, scratch / name, base=base)
        tests = {"2021_2022": early.drop(rows.index), "2024": late}
        figures[name] = {years: hojae.evaluate(test, scratch / name) for years, test in tests.items()}
    return figures
