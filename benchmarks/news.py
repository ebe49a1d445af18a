"""Not timings: whether real headlines help the forecasts of BTC, and whether a run that reads them pays."""

from pathlib import Path
from typing import Any

import hojae
from benchmarks.backtests import presets
from benchmarks.harness import data

_MODELS = "linear,lstm,tabnet,fusion"


def measure(scratch: Path) -> dict[str, Any]:
    bars, news, run = data("bars/btcusdt-1h.parquet"), data("news/english.parquet"), scratch / "run"
    figures = hojae.forecast(bars, run, news=news, start="2021-01-01", ablate=True, ablate_models=_MODELS)
    return {"forecast": figures, "backtests": presets(run, data("bars/btcusdt-funding.csv"))}
