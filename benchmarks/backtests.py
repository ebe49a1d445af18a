"""Not timings: the default policy and the verdict where the truth is known, and the three presets on real bars."""

from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

import hojae
from benchmarks.harness import data
from benchmarks.worlds import CORRELATION, World, knowing_sharpe, planted, result, save_run
from hojae.trading.forecast.saved import read_run
from hojae.trading.policy.settings import PRESETS, make_plan

_BARS = 10_000
_FITTED_WORLDS, _WALKS, _JUDGED_WALKS = 10, 200, 100
_PERSISTENCES = (0.0, 0.8, 0.95, 0.99)
_FIRST_SEED = 1_000  # the policy's defaults were chosen, and are tested, on lower seeds
_SHOWN = ("total_return", "sharpe", "sharpe_interval", "max_drawdown", "trades", "break_even_fee", "pays")
_OTHERS = ("never_aside", "buy_and_hold", "trend", "olmar", "random_traders")


def measure(scratch: Path) -> dict[str, Any]:
    return {
        "confident_noise": confident_noise(),
        "fitted": fitted(scratch),
        "false_yes": false_yes(scratch),
        "btc": real(scratch, "btcusdt", data("bars/btcusdt-funding.csv")),
        "eth": real(scratch, "ethusdt", None),
    }


def confident_noise() -> dict[str, Any]:
    """The yearly return on random walks, of forecasts that claim an edge; by how slowly they change."""
    plans, figures = {"default": make_plan(), "never_aside": make_plan(min_edge=None)}, {}
    for persistence in _PERSISTENCES:
        walks = (planted(_BARS, 0, seed, persistence) for seed in _seeds(_WALKS))
        rows = [{name: result(plan, *walk[1:])["yearly_return"] for name, plan in plans.items()} for walk in walks]
        figures[str(persistence)] = _means(rows)
    return figures


def fitted(scratch: Path) -> dict[str, Any]:
    """The whole chain: the default model has to find the signal, or that there is none, among its other features."""
    rows = []
    for seed in _seeds(_FITTED_WORLDS):
        world, walk = planted(_BARS, CORRELATION, seed), planted(_BARS, 0, seed)
        rows.append(
            {
                "sharpe": _forecast_and_trade(world, scratch / "fitted")["sharpe"],
                "sharpe_on_true_forecasts": result(make_plan(), *world[1:])["sharpe"],
                "knowing_sharpe": knowing_sharpe(world),
                "yearly_return_on_walks": _forecast_and_trade(walk, scratch / "fitted")["yearly_return"],
            }
        )
    figures, least = _means(rows), min(row["sharpe"] / row["knowing_sharpe"] for row in rows)
    return figures | {"kept": figures["sharpe"] / figures["knowing_sharpe"], "least_kept": least}


def false_yes(scratch: Path) -> dict[str, int]:
    """The verdicts on random walks at no cost, where half of all strategies gain."""
    runs = (save_run(scratch / str(seed), planted(2_000, 0, seed)) for seed in _seeds(_JUDGED_WALKS))
    answers = [hojae.backtest(run, min_edge=None, fee=0, slippage=0)["pays"] for run in runs]
    return {answer: answers.count(answer) for answer in ("no", "unproven", "yes")}


def real(scratch: Path, coin: str, funding: Path | None) -> dict[str, Any]:
    hojae.forecast(data(f"bars/{coin}-1h.parquet"), scratch / coin, start="2021-01-01")
    return presets(scratch / coin, funding)


def presets(run: Path, funding: Path | None) -> dict[str, Any]:
    figures = {}
    for preset in PRESETS:
        found = hojae.backtest(run, policy=preset, funding=funding)
        figures[preset] = {name: found[name] for name in (*_SHOWN, *_OTHERS) if name in found}
    return figures


def _forecast_and_trade(world: World, folder: Path) -> dict[str, float]:
    signal = pd.DataFrame({"known_at": world.forecasts.time, "signal": world.forecasts.expected_return})
    hojae.forecast(world.hourly, folder, extra=signal)
    run = read_run(folder)
    return result(make_plan(), run.bars, run.forecasts)


def _seeds(number: int) -> range:
    return range(_FIRST_SEED, _FIRST_SEED + number)


def _means(rows: list[dict[str, float]]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, values in pd.DataFrame(rows).items():
        mean, reach = values.mean(), stats.t.ppf(0.975, len(values) - 1) * values.sem()
        figures |= {str(name): mean, f"{name}_interval": [mean - reach, mean + reach]}
    return figures
