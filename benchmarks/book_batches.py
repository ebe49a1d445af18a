"""Whether DeepLOB learns as much in a step from windows that overlap as from windows drawn one by one."""

from pathlib import Path
from typing import Any

from benchmarks.book import prepared
from benchmarks.book_worlds import planted_book
from hojae.data.books import Book
from hojae.trading.book.fitting import fit
from hojae.trading.book.scores import Truth

_OPTIONS = {"model": "deeplob", "window": 40, "horizons": 1, "label": "forward", "inputs": "relative", "steps": 200}


def measure(scratch: Path) -> dict[str, Any]:
    """R² of the next move on a planted correlation of 0.3, where 0.09 is the most that can be had."""
    figures: dict[str, dict[str, float]] = {"overlapping": {}, "one_by_one": {}}
    for seed in range(3):
        for kind, scores in figures.items():
            model, data, splits = prepared(Book(planted_book(30_000, 0.3, seed, levels=3)), seed=seed, **_OPTIONS)
            model.network.stride *= kind == "overlapping"
            fit(model, data, splits, quiet=True)
            changes = model.forecast(data, splits.test).changes
            scores[f"seed_{seed}"] = Truth(data, splits.test).score(None, changes)["1"]["r2"]
    return {"r2": figures}
