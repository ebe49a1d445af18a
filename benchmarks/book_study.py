"""What the models score on the real books, at 20 ticks under the paper's label."""

from pathlib import Path
from typing import Any

import hojae
from benchmarks.harness import data


def measure(scratch: Path) -> dict[str, Any]:
    books = {coin: data(f"books/{coin}usd-perp-book.parquet") for coin in ("btc", "eth")}
    studies = {coin: hojae.book(book, scratch / coin) for coin, book in books.items()}
    studies["every_network"] = hojae.book(books["btc"], scratch / "every", model="all", window=32, steps=200)
    return {
        name: {
            model: own["horizons"]["20"] | {"parameters": own["parameters"]} for model, own in study["models"].items()
        }
        for name, study in studies.items()
    }
