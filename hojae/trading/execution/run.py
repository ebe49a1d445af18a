"""`hojae execute`: learn to work orders on the earlier minutes, and test on later ones and on other symbols."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.candles import read_bars
from hojae.data.formats import Source
from hojae.data.rendering import to_csv
from hojae.data.storage import PathLike, as_path, check_replaceable, new_folder, write_manifest
from hojae.trading.execution.baselines import fixed_schedules
from hojae.trading.execution.charts import learning_curves, sample_schedules
from hojae.trading.execution.environment import both_sides
from hojae.trading.execution.learners import train
from hojae.trading.execution.minutes import MINUTE, Minutes, every_minute
from hojae.trading.execution.oracle import oracle
from hojae.trading.execution.practice import Practice
from hojae.trading.execution.report import report, verdict
from hojae.trading.execution.schedule import KIND, POLICY
from hojae.trading.execution.scores import Outcome, Sample
from hojae.trading.execution.settings import STEPS, ExecutionSettings
from hojae.trading.execution.split import split


def execute(bars: Source, out: PathLike, *, tz: str | None = None, **options: Any) -> dict[str, Any]:
    """Train and test ways to work an order, save the report and the student's policy to `out`, and return the figures.

    `bars` holds minutes, of one symbol or many. `options` are the fields of `ExecutionSettings`. Rewards and price
    advantages are fractions of the price, so 0.0001 is a basis point.
    """
    settings, out = ExecutionSettings(**options), as_path(out)
    check_replaceable(out, KIND)
    table = read_bars(bars, tz)
    markets = dict(list(table.groupby("symbol"))) if "symbol" in table else {"the market": table}
    symbols = list(map(str, markets))
    minutes = Minutes(list(map(every_minute, markets.values())), settings.minutes // STEPS, settings.sees == "minutes")
    rows = split(minutes, symbols, settings)

    validation, orders = (both_sides(minutes, starts, settings.impact) for starts in (rows.validated, rows.tested))
    learned = train(Practice(minutes, rows.trained, validation, settings.impact, settings.updates), settings)
    schedules = {method: shares[None] for method, shares in fixed_schedules(minutes, orders, rows.trained).items()}
    for method in (*reversed(settings.rivals), "opd", "teacher"):
        schedules[method] = np.array([orders.play(network) for network, _ in learned[method]])
    schedules["oracle"] = orders.play(oracle(orders))[None]
    outcomes = {method: Outcome.of(orders, shares) for method, shares in schedules.items()}

    times, names = minutes.times[orders.starts], np.array(symbols)[minutes.market[orders.starts]]
    moments, is_other = times.to_numpy("datetime64[m]"), np.isin(names, rows.held_out)
    everything = Sample(moments, orders.sides, np.ones(len(orders), bool))
    seed = int(np.argmax([max(curve.values()) for _, curve in learned["opd"]]))
    figures = everything.table(outcomes)
    for name, chosen in (("later_days", ~is_other), ("other_symbols", is_other)):
        figures[name] = Sample(moments, orders.sides, chosen).table(outcomes) if chosen.any() else None
    bound = figures["reward"]["oracle"]
    figures |= {
        "over_twap": everything.lead(outcomes["opd"], outcomes["twap"]),
        "distillation": everything.lead(outcomes["opd"], outcomes["opds"]) if "opds" in outcomes else None,
        "teacher_share_of_bound": figures["reward"]["teacher"] / bound if bound > 0 else None,
        "reward_by_seed": {method: outcomes[method].reward.mean(1).tolist() for method in learned},
        "saved_policy": {"seed": seed} | everything.scores(Outcome._make(part[[seed]] for part in outcomes["opd"])),
        "trained_symbols": [symbol for symbol in symbols if symbol not in rows.held_out],
        "held_out_symbols": rows.held_out,
        "tested_from": times.min().isoformat(),
        "tested_until": (times.max() + settings.minutes * MINUTE).isoformat(),
    }
    figures = {"verdict": verdict(figures)} | figures | {"report": str(out / "report.html")}

    points = [
        (method, run, *point)
        for method, runs in learned.items()
        for run, (_, curve) in enumerate(runs)
        for point in curve.items()
    ]
    curves = pd.DataFrame(points, columns=["method", "seed", "update", "validation_reward"])
    shown = {method: schedules[method][seed if method in learned else 0] for method in ("opd", "teacher", "oracle")}
    page = report(
        figures, settings, curves=learning_curves(curves), schedules=sample_schedules(orders, names, times, shown)
    )
    fitted_until = minutes.times[rows.validated].max() + settings.minutes * MINUTE
    with new_folder(out, KIND) as folder:
        learned["opd"][seed].network.save(folder / POLICY)
        (folder / "curves.csv").write_bytes(to_csv(curves))
        (folder / "report.html").write_text(page, encoding="utf-8")
        write_manifest(folder, KIND, settings=asdict(settings), fitted_until=fitted_until.isoformat(), figures=figures)
    return figures
