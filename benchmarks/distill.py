"""A student of the default model: its macro-F1, size and speed beside its teacher on the stock runtimes.

It learns from the Korean news before 2024, without any story that has a labelled headline.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

import hojae
from benchmarks.harness import apart, data
from benchmarks.scoring import ours, ratios, real_texts, runtimes
from hojae.workflows.default_model import default_model


def measure(scratch: Path) -> dict[str, Any]:
    return train(student := scratch / "student") | time(student, scratch)


def train(student: Path) -> dict[str, Any]:
    labelled, news = data("labelled/crypto-headlines.csv"), hojae.read_news(data("news/korean.parquet"))
    figures = hojae.distill("default", news[news.time.dt.year < 2024], student, exclude=labelled)
    models = {"teacher": None, "student": student}
    return {
        **figures,
        "macro_f1": {name: hojae.evaluate(labelled, model)["macro_f1"] for name, model in models.items()},
    }


def time(student: Path, scratch: Path) -> dict[str, Any]:
    inputs = real_texts()
    results = {"hojae": apart(ours, student, inputs), **runtimes(default_model(), inputs, scratch)}
    return ratios(results) | {"peak_megabytes": memory(student, scratch)}


def memory(model: Path, scratch: Path) -> dict[int, float]:
    """The command's peak, by rows. They repeat 100 headlines, so that a million take minutes less."""
    titles, peaks = [title for title, _ in real_texts()["headlines"][:100]], {}
    for rows in (100_000, 1_000_000):
        pd.DataFrame({"title": titles * (rows // 100)}).to_csv(file := scratch / "rows.csv", index=False)
        command = [sys.executable, "-m", "hojae", "score", "--model", model, "--file", file]
        # A child's peak starts from its parent's, so a bare interpreter stands between.
        watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=2)"
        watch += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        peak = subprocess.check_output([sys.executable, "-c", watch, *command, "--out", scratch / f"{rows}.csv"])
        peaks[rows] = int(peak) / 1024
    return peaks
