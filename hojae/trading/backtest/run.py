"""`hojae backtest`: trade a run's forecasts, and add the report, the trades and the tested plan to its folder."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hojae.data.errors import check_range
from hojae.data.formats import Source
from hojae.data.storage import PathLike, add_files
from hojae.data.writers import to_csv
from hojae.trading.backtest import findings
from hojae.trading.backtest.baselines import random_traders, rule_baselines
from hojae.trading.backtest.charts import charts, drawn_marks
from hojae.trading.backtest.engine import Ledger, held_bars, simulate, trade_table
from hojae.trading.backtest.history import TRIALS, History
from hojae.trading.backtest.performance import deflated, performance
from hojae.trading.backtest.report import report
from hojae.trading.backtest.verdict import judge
from hojae.trading.policy.advice import Advices
from hojae.trading.policy.settings import Plan, make_plan


def backtest(
    run: PathLike,
    *,
    policy: str = "default",
    funding: Source | None = None,
    tz: str | None = None,
    tried: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """Write report.html and trades.csv into a run from `forecast`, and return the verdict and the figures.

    `policy` names a preset, and `settings` change `capital` or any field of `Policy`, `Costs` and `Market`. The run
    counts the settings tried on it; `tried` adds those tried elsewhere. `trade` uses the plan of the latest backtest.
    """
    plan = make_plan(policy, **settings)
    check_range("tried", tried, 0, below=1e12)
    history = History(run, funding, tz, plan.market.spot)
    tape, years, advices = history.tape, history.years, history.outlook.advise(plan)
    ours, rules = simulate(plan, tape, advices), rule_baselines(plan, history.run.bars, history.outlook.first)
    trials, trials_file = history.trials_with([plan])
    drawn = drawn_marks(tape.marks)
    chance, random_curves = findings.against_random(ours, random_traders(plan, tape, advices, ours), tape, drawn)

    figures = performance(ours.equity, years) | deflated(ours.equity, years, trials + tried)
    figures |= findings.activity(ours, tape) | _restraint(plan, history, ours)
    figures |= {
        "costs": findings.costs(ours),
        "break_even_fee": findings.break_even_fee(plan, tape, advices) if len(ours.trades) else None,
        "by_year": findings.by_year(ours, rules["buy_and_hold"], tape),
        "large_moves": findings.large_moves(history.run.forecasts),
        **{name: performance(rule.equity, years) | {"trades": len(rule.trades)} for name, rule in rules.items()},
        "random_traders": chance,
        "simulated": history.run.simulated,
    }
    figures["notes"] = history.notes() + _warnings(plan, advices, history, figures)
    verdict = judge(figures, _funding_could_take_it(history, ours, figures))
    figures = {"verdict": f"{verdict.headline} {verdict.reasons}", "pays": verdict.answer} | figures

    curves = {name: ledger.equity for name, ledger in ({"strategy": ours} | rules).items()}
    page = report(history, plan, verdict, figures, charts(tape.marks, curves, random_curves, history.run.simulated))
    trades = to_csv(trade_table(ours, tape).assign(symbol=history.run.symbol))
    files = {"report.html": page.encode(), "trades.csv": trades, TRIALS: trials_file}
    add_files(history.run.folder, "run", files, backtest={"plan": asdict(plan), "figures": figures})
    return figures | {"report": str(history.run.folder / "report.html")}


def _restraint(plan: Plan, history: History, ours: Ledger) -> dict[str, Any]:
    """How often the signal asked for a trade, how long the policy distrusted it, and how many trades had hindsight."""
    outlook, least = history.outlook, plan.policy.min_edge
    return {
        "signals": int(np.count_nonzero(outlook.advise(plan.changed(min_edge=None)).enter[:-1])),
        "stood_aside": None if least is None else float(np.mean(outlook.edge(plan)[:-1] <= least)),
        "in_sample_trades": int(outlook.in_sample[held_bars(ours, history.tape)[0]].sum()),
    }


def _funding_could_take_it(history: History, ours: Ledger, figures: dict[str, Any]) -> bool:
    """Whether the usual rate, 0.01% every 8 hours, would take half the gain over the time with no recorded funding."""
    trades, times = ours.trades, history.tape.times
    periods = np.asarray((times[trades["exit"]] - times[trades["entry"]]) / np.timedelta64(8, "h"))
    usual = 0.0001 * np.sum(trades["side"] * trades["quantity"] * trades["entry_price"] * periods) / ours.equity[0]
    return bool(usual * history.unfunded_days / (history.years * 365) > figures["total_return"] / 2)


def _warnings(plan: Plan, advices: Advices, history: History, figures: dict[str, Any]) -> list[str]:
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
    if (
        figures["trades"]
        and plan.policy.min_edge is not None
        and history.outlook.edge(plan)[-1] <= plan.policy.min_edge
    ):
        warnings.append("At the last bar the record shows no edge, so the policy is standing aside.")
    return warnings
