"""Order books and order execution."""

import gzip
import re
from pathlib import Path

import numpy as np

import hojae
from benchmarks.book import prepared
from benchmarks.book_worlds import planted_book
from benchmarks.cases import Case, Code
from benchmarks.harness import data
from benchmarks.worlds import minute_market
from hojae.data.books import Book
from hojae.trading.book.labels import classes_of, outcomes

_TICKS = 50_000
_FLOORS = "from benchmarks import book_floors"


def read_snapshots(scratch: Path, scale: int) -> Case:
    book = planted_book(ticks := _TICKS * scale, 0.3, seed=7).round(2)
    received = book.pop("time").astype("int64")
    book.columns = [
        f"{side}s[{n}].{field}" for n in range(10) for side in ("ask", "bid") for field in ("price", "amount")
    ]
    book.assign(symbol="BTCUSDT", timestamp=received - 900, local_timestamp=received).to_csv(
        path := scratch / "tardis.csv", index=False
    )
    return Case(
        f"{ticks:,} ticks of ten levels, as Tardis's CSV",
        Code("import hojae", f"hojae.read_book('{path}')"),
        Code("import pandas as pd", f"pd.read_csv('{path}', engine='pyarrow')"),
        "pandas.read_csv on pyarrow, checking nothing",
        is_floor=True,
    )


def read_stream(scratch: Path, scale: int) -> Case:
    """The real recording over and over, each time an hour later and with higher numbers."""
    text = gzip.decompress(data("books/ethusdt-spot-stream.gz").read_bytes()).decode()
    parts = re.split(r'(?:(?<="U":)|(?<="u":)|(?<="lastUpdateId":)|^)(\d+)', text, flags=re.MULTILINE)
    numbers, copies = [int(number) for number in parts[1::2]], 3 * scale
    with gzip.open(path := scratch / "stream.gz", "wt", compresslevel=1) as file:
        for copy in range(copies):
            parts[1::2] = (str(number + copy * 3_600 * 10**9) for number in numbers)
            file.write("".join(parts))
    return Case(
        f"{copies * len(text.splitlines()):,} Binance messages",
        Code("import hojae", f"hojae.read_book('{path}')"),
        Code(_FLOORS, f"book_floors.rebuild('{path}')"),
        "a plain loop over two sorted lists, checking no sequence",
    )


def study(scratch: Path, scale: int) -> Case:
    path = _book(scratch, ticks := _TICKS * scale)
    _, scaled, splits = prepared(Book(path))
    ready = {}
    for name, places in splits._asdict().items():
        values, changes = outcomes(scaled.ticks, places)
        classes = classes_of(values, scaled.gauges.thresholds)
        ready |= {f"{name}_rows": scaled.ticks.rows[places], f"{name}_classes": classes, f"{name}_changes": changes}
    np.savez(scratch / "ready.npz", **ready)
    return Case(
        f"{ticks:,} ticks",
        Code("import hojae", f"hojae.book('{path}', out)"),
        Code(_FLOORS, f"book_floors.fit_models('{scratch / 'ready.npz'}')"),
        "the same MLP and trees in plain torch and XGBoost, on ready features, with no scoring",
        is_floor=True,
        command=f"book {path} --out OUT",
    )


def predict(scratch: Path, scale: int) -> Case:
    path = _book(scratch, ticks := 4 * _TICKS * scale)
    return Case(
        f"{ticks:,} ticks",
        Code(_loading(scratch), f"model.predict('{path}')"),
        Code(f"{_FLOORS}\nnetwork = book_floors.mlp(40)", f"book_floors.predict(network, '{path}')"),
        "reading the file and an MLP of the same size, with no features",
        is_floor=True,
    )


def tick_by_tick(scratch: Path, scale: int) -> Case:
    book = planted_book(ticks := _TICKS * scale // 2, 0.3, seed=7).drop(columns="time")
    np.save(path := scratch / "ticks.npy", np.ascontiguousarray(book))
    ticks_read = f"import numpy as np\nticks = np.load('{path}')"
    return Case(
        f"{ticks:,} ticks",
        Code(f"{ticks_read}\n{_loading(scratch)}\nstream = model.stream()", "for tick in ticks: stream.update(tick)"),
        Code(f"{ticks_read}\n{_FLOORS}\nnetwork = book_floors.mlp(40)", "book_floors.one_by_one(network, ticks)"),
        "eager torch, with no features",
    )


def execute(scratch: Path, scale: int) -> Case:
    minute_market(days := 10 * scale, 7, half_life=60, symbols=3).to_parquet(path := scratch / "minutes.parquet")
    updates = 5 * scale
    return Case(
        f"{days} days of three coins; five learners of {updates} updates",
        Code("import hojae", f"hojae.execute('{path}', out, seeds=1, updates={updates})"),
        Code(_FLOORS, f"book_floors.descend('{path}', steps={5 * updates * 20})"),
        "reading the file and as many steps of Adam on the same network, with no environment",
        is_floor=True,
        command=f"execute {path} --seeds 1 --updates {updates} --out OUT",
    )


def _book(scratch: Path, ticks: int) -> Path:
    planted_book(ticks, 0.3, seed=7).to_parquet(path := scratch / f"book-{ticks}.parquet")
    return path


def _loading(scratch: Path) -> str:
    hojae.book(_book(scratch, 12_000), scratch / "study", steps=20)
    return f"import hojae\nmodel = hojae.BookModel.load('{scratch / 'study'}')"


CASES = [read_snapshots, read_stream, study, predict, tick_by_tick, execute]
