"""The peak memory of a whole study, and of training DLSTM, on ten million ticks, the paper's size."""

import resource
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import hojae
from benchmarks.book_worlds import planted_book
from benchmarks.harness import apart

_PART, _PARTS, _STEPS = 250_000, 40, 200


def measure(scratch: Path) -> dict[str, Any]:
    path = scratch / "book.parquet"
    apart(_write, path)
    return {"ticks": _PART * _PARTS, "study": apart(_study, path, scratch / "study"), "dlstm": apart(_train, path)}


def _write(path: Path) -> None:
    part = planted_book(_PART, 0.3, seed=0)
    with pq.ParquetWriter(path, pa.Table.from_pandas(part).schema) as file:
        for number in range(_PARTS):
            file.write_table(pa.Table.from_pandas(part.assign(time=part.time + number * _PART * pd.Timedelta("100ms"))))


def _study(path: Path, out: Path) -> dict[str, float]:
    hojae.book(path, out, steps=_STEPS)
    return _used()


def _train(path: Path) -> dict[str, float]:
    from benchmarks.book import prepared
    from hojae.data.books import Book
    from hojae.trading.book.fitting import fit

    fit(*prepared(Book(path), model="dlstm", width=0, steps=_STEPS))
    return _used()


def _used() -> dict[str, float]:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"peak_gb": peak / 1e9, "core_seconds": time.process_time()}
