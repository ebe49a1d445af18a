"""The trading loop against stand-ins for Bybit and Coinness: a year's replay, then 1,000 cycles of faults and kills."""

from pathlib import Path
from typing import Any

import pandas as pd

import hojae
from benchmarks.chaos import chaos
from benchmarks.harness import data
from benchmarks.replay import MARKET, replay
from hojae.data.funding import read_funding
from hojae.workflows.forecasting import resume

HISTORY, START, END = "2023-01-01", "2023-07-01", "2024-07-01"  # a year with no gap in the bars or the news
# It trades every forecast, however weak, and has every kind of exit.
POLICY = {"min_edge": None, "hurdle": 0, "trailing_stop": 0.01, "take_profit": 0.015, "max_bars": 6}


def measure(scratch: Path) -> dict[str, Any]:
    bars, funding = hojae.read_bars(data("bars/btcusdt-1h.parquet")), read_funding(data("bars/btcusdt-funding.csv"))
    replayed = replay_year(scratch, bars, funding)
    (scratch / "chaos").mkdir()
    shaken = chaos(scratch / "chaos", bars[bars.time >= END], funding, cycles=1000, seed=0)
    counts = {name: shaken.pop(name) for name in ("duplicate_orders", "unprotected_positions", "ledger_mismatches")}
    headline = {"cycles": shaken.pop("cycles"), "replay_mismatches": replayed.pop("replay_mismatches")}
    return headline | counts | {"replay": replayed, "chaos": shaken}


def replay_year(scratch: Path, bars: pd.DataFrame, funding: pd.DataFrame, end: str = END) -> dict[str, Any]:
    bars, news = (
        table[(table.time >= HISTORY) & (table.time < end)]
        for table in (bars, hojae.read_news(data("news/english.parquet")))
    )
    run = scratch / "run"
    hojae.forecast(bars, run, news=news, start=START, refit_days=90, votes="euclidean")
    hojae.backtest(run, funding=data("bars/btcusdt-funding.csv"), **POLICY, **MARKET)
    return replay(run, resume(run, until=START), scratch / "replay", news, funding)
