"""The trading loop against stand-ins for Bybit and Coinness: cycles of faults and kills, then a year's replay."""

import os
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

import hojae
from benchmarks.chaos import chaos
from benchmarks.harness import data
from benchmarks.replay import MARKET, replay
from hojae.data.funding import read_funding
from hojae.data.terminal import say
from hojae.trading.bars import one_symbol
from hojae.workflows.forecasting import resume

HISTORY, START, END = "2023-01-01", "2023-07-01", "2024-07-01"  # a year with no gap in the bars or the news
# It trades every forecast, however weak, and has every kind of exit.
POLICY = {"min_edge": None, "hurdle": 0, "trailing_stop": 0.01, "take_profit": 0.015, "max_bars": 6}
_COUNTS = "cycles", "duplicate_orders", "unprotected_positions", "ledger_mismatches"


def measure(scratch: Path) -> dict[str, Any]:
    bars, funding = hojae.read_bars(data("bars/btcusdt-1h.parquet")), read_funding(data("bars/btcusdt-funding.csv"))
    minutes, _ = one_symbol(hojae.read_bars(data("bars/perps-1m.parquet")), "BTCUSDT")
    minutes, shaken = minutes[minutes.time >= minutes.time[0].ceil("h")], {}
    for name, options in {
        "worked": {
            "bars": minutes,
            "funding": None,
            "cycles": 200,
            "work_minutes": 4,
        },
        "whole": {"bars": bars[bars.time >= END], "funding": funding, "cycles": 1000},
    }.items():
        shaken[name] = chaos(scratch / name, seed=0, **options)
        say(f"{name}: {shaken[name]}")
    replayed = replay_year(scratch, bars, funding)
    counts = {name: sum(figures[name] for figures in shaken.values()) for name in _COUNTS}
    return counts | {"replay_mismatches": replayed.pop("replay_mismatches"), "replay": replayed, **shaken}


def replay_year(scratch: Path, bars: pd.DataFrame, funding: pd.DataFrame) -> dict[str, Any]:
    bars, news = (
        table[(table.time >= HISTORY) & (table.time < END)]
        for table in (bars, hojae.read_news(data("news/english.parquet")))
    )
    run, sentiment = scratch / "run", hojae.Sentiment.load()
    # With an empty cache, since scores that other code left there may differ from the loop's.
    with patch.dict(os.environ, HOJAE_HOME=str(scratch / "home")):
        hojae.forecast(bars, run, news=news, sentiment=sentiment, start=START, refit_days=90, votes="euclidean")
    hojae.backtest(run, funding=data("bars/btcusdt-funding.csv"), **POLICY, **MARKET)
    return replay(run, resume(run, until=START, sentiment=sentiment), scratch / "replay", news, funding)
