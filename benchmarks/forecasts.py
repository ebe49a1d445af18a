"""Forecasts of BTC and ETH over 2021-2024, the next bar, the audit, a real panel and one of the paper's size."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hojae
from benchmarks.harness import data, seconds
from hojae.data.headers import OHLCV
from hojae.trading.bars import merge
from hojae.workflows.forecasting import resume

_ASSETS, _DAYS = 388, 3_900


def measure(scratch: Path) -> dict[str, Any]:
    figures = {}
    for coin in ("btc", "eth"):
        bars = data(f"bars/{coin}usdt-1h.parquet")
        figures[coin] = _command("forecast", "--bars", bars, "--from", "2021-01-01", "--out", scratch / coin)
    btc = data("bars/btcusdt-1h.parquet")
    merge(hojae.read_bars(btc))[["time", *OHLCV]].to_parquet(scratch / "btc-4h.parquet")
    for name, flags in {
        "btc_ensemble": ("--bars", btc, "--model", "ensemble"),
        "btc_cbits_features": ("--bars", btc, "--chart", "cbits"),
        "btc_no_finer_bars": ("--bars", scratch / "btc-4h.parquet"),
    }.items():
        figures[name] = _command("forecast", *flags, "--from", "2021-01-01", "--out", scratch / name)
    figures["audit"] = _command("audit", scratch / "btc")
    figures["next_bar_seconds"] = _next_bar_seconds(scratch / "eth", hojae.read_bars(bars))
    _wide_panel().to_csv(scratch / "panel.csv", index=False)
    wide = _command("panel", scratch / "panel.csv", "--out", scratch / "panel")
    figures["panel"] = _command("panel", data("bars/sp500-daily-sample.parquet"), "--out", scratch / "real")
    return figures | {"wide_panel": {"assets": wide["assets"], "seconds": wide["seconds"]}}


def _command(*arguments: object) -> dict[str, Any]:
    """Its figures, and its time from the start of Python."""
    line, started = [sys.executable, "-m", "hojae", *map(str, arguments), "--json"], time.perf_counter()
    printed = subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed) | {"seconds": time.perf_counter() - started}


def _next_bar_seconds(run: Path, hourly: pd.DataFrame) -> float:
    study = resume(run, until=hourly.time.iloc[-24])
    batches = (hourly.iloc[start : start + 4] for start in range(len(hourly) - 24, len(hourly), 4))
    return float(np.median([seconds(lambda: study.extend(next(batches))) for _ in range(6)]))


def _wide_panel() -> pd.DataFrame:
    """The sample's stocks over and over, each copy with noise of its own."""
    sample, random = pd.read_parquet(data("bars/sp500-daily-sample.parquet")), np.random.default_rng(0)
    stocks = [own[:_DAYS] for _, own in sample.groupby("symbol")]
    bars = pd.concat(stocks[number % len(stocks)].assign(symbol=f"S{number}") for number in range(_ASSETS))
    prices = bars[["open", "high", "low", "close"]] * random.lognormal(0, 0.005, (len(bars), 4))
    prices = prices.assign(high=prices.max(axis=1), low=prices.min(axis=1)).round(4)
    return bars.assign(**{name: column.to_numpy() for name, column in prices.items()})
