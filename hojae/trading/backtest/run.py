"""`hojae backtest`: trade a run's forecasts, and add the report, the trades and the tested plan to its folder."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hojae.data.errors import check_range
from hojae.data.formats import Source
from hojae.data.rendering import to_csv
from hojae.data.storage import PathLike, add_files
from hojae.trading.backtest import findings
from hojae.trading.backtest.baselines import rule_baselines
from hojae.trading.backtest.chance import against_random, random_traders
from hojae.trading.backtest.charts import charts
from hojae.trading.backtest.engine import simulate, trade_table
from hojae.trading.backtest.flattery import flatteries
from hojae.trading.backtest.history import TRIALS, History
from hojae.trading.backtest.performance import deflated, performance
from hojae.trading.backtest.report import report
from hojae.trading.backtest.verdict import judge
from hojae.trading.execution.schedule import read_schedule
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.settings import Plan, make_plan


def backtest(
    run: PathLike,
    *,
    policy: str = "default",
    funding: Source | None = None,
    minutes: Source | None = None,
    work: PathLike | None = None,
    work_minutes: int | None = None,
    tz: str | None = None,
    tried: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """Write report.html and trades.csv into a run from `forecast`, and return the verdict and the figures.

    `policy` names a preset, and `settings` change `capital` or any field of `Policy`, `Costs` and `Market`. The run
    counts the settings tried on it; `tried` adds those tried elsewhere. `trade` uses the plan of the latest backtest.
    `work` is "twap" or a folder from `execute`, and sends orders in slices over `minutes`, the market's minute bars.
    """
    plan = make_plan(policy, **settings)
    check_range("tried", tried, 0, below=1e12)
    history = History(run, funding, tz, plan.market.spot)
    schedule = read_schedule(work, work_minutes, (history.bars.end - history.bars.time).max())
    if schedule or minutes is not None:
        history.use_minutes(minutes, tz, schedule)
    tape, years, signals = history.tape, history.years, history.outlook.signals(plan)
    trusted = history.outlook.trusted(plan, signals)
    advices = signals.only_where(trusted)
    ours, others = simulate(plan, tape, advices), rule_baselines(plan, history.run.bars, history.outlook.first)
    if plan.policy.min_edge is not None:
        others["never_aside"] = simulate(plan, tape, signals)
    if schedule:
        others["at_once"] = simulate(plan, tape._replace(due=None), advices)
    trials, trials_file = history.trials_with([plan])
    traders = random_traders(ours, tape)

    figures = performance(ours.equity, years) | deflated(ours.equity, years, trials + tried)
    figures |= findings.activity(ours, tape)
    figures |= {
        "signals": int(np.count_nonzero(signals.enter[:-1])),
        "stood_aside": None if plan.policy.min_edge is None else float(np.mean(~trusted[:-1])),
        "costs": findings.costs(ours),
        "break_even_fee": findings.break_even_fee(plan, tape, advices) if len(ours.trades) else None,
        "by_year": findings.by_year(ours, others["buy_and_hold"], tape),
        "large_moves": findings.large_moves(history.run.forecasts),
        **{name: performance(other.equity, years) | {"trades": len(other.trades)} for name, other in others.items()},
        "random_traders": against_random(ours, traders, tape),
        "simulated": history.run.simulated,
    }
    if schedule:
        figures["work"] = findings.gain_from_working(ours, others["at_once"], years) | {"schedule": str(schedule)}
    if "never_aside" in others:
        figures["never_aside"]["break_even_fee"] = findings.break_even_fee(plan, tape, signals)
    figures["notes"] = history.notes() + _warnings(plan, advices, trusted, figures)
    verdict = judge(figures, flatteries(history, ours))
    figures = {"verdict": f"{verdict.headline} {verdict.reasons}", "pays": verdict.answer} | figures

    curves = {name: ledger.equity for name, ledger in ({"strategy": ours} | others).items()}
    page = report(history, plan, verdict, figures, charts(tape.marks, curves, traders, history.run.simulated))
    trades = to_csv(trade_table(ours, tape).assign(symbol=history.run.symbol))
    files = {"report.html": page.encode(), "trades.csv": trades, TRIALS: trials_file}
    tested = {"plan": asdict(plan), "work": schedule and schedule.facts(), "figures": figures}
    add_files(history.run.folder, "run", files, backtest=tested)
    return figures | {"report": str(history.run.folder / "report.html")}


def _warnings(plan: Plan, advices: Advices, trusted: np.ndarray, figures: dict[str, Any]) -> list[str]:
    warnings = ["This policy has no stop: one bar can take the account."] * (not plan.policy.has_stop)
    if count := figures["ambiguous_bars"]:
        warnings.append(
            f"In {count:,} bars the price reached both the stop and the target, and the stop was taken as first. "
            "Forecast from finer bars to settle them."
        )
    if count := figures["orders_too_small"]:
        least = np.maximum((plan.market.lot or 0) * advices.close, plan.market.min_value) / advices.exposure
        warnings.append(
            f"{count:,} orders were below one lot or the least value, and were not made. "
            f"To make them all, equity must stay above {1.01 * least[advices.enter != 0].max():,.0f}."
        )
    if figures["trades"] and not trusted[-1]:
        warnings.append("At the last bar the record shows no edge, so the policy is standing aside.")
    return warnings
