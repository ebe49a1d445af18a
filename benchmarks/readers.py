"""The readers on CSV, beside pandas reading the same file, parsing its times and sorting. Ours also check each row."""

from pathlib import Path
from typing import Any

import pandas as pd

import hojae
from benchmarks.harness import data, seconds


def measure(scratch: Path) -> dict[str, Any]:
    minutes = pd.read_parquet(data("bars/perps-1m.parquet"))
    cases = {
        "bars_1000": (hojae.read_bars, minutes[:1000]),
        "bars_440000": (hojae.read_bars, minutes),
        "news_67000": (hojae.read_news, pd.read_parquet(data("news/english.parquet"))),
    }
    path, ours, ratios = scratch / "table.csv", {}, {}
    for name, (read, frame) in cases.items():
        frame.to_csv(path, index=False)
        ours[name] = seconds(lambda read=read: read(path), 3)
        ratios[name] = seconds(lambda: pd.read_csv(path, parse_dates=["time"]).sort_values("time"), 3) / ours[name]
    return {"ratios": ratios, "seconds": ours}
