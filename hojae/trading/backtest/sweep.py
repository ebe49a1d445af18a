"""`hojae sweep`: many settings on one run, and what picking the best of them is worth."""

from collections.abc import Iterable, Mapping
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, check_choice, check_range
from hojae.data.formats import Source
from hojae.data.rendering import to_csv
from hojae.data.storage import PathLike, add_files
from hojae.data.terminal import progress
from hojae.trading.backtest.engine import Ledger, simulate
from hojae.trading.backtest.flattery import flatteries
from hojae.trading.backtest.history import TRIALS, History
from hojae.trading.backtest.performance import bar_returns, deflated, performance, sharpe_of, summary
from hojae.trading.backtest.verdict import judge_sweep
from hojae.trading.policy.settings import SETTINGS, Plan, make_plan

_MOST_SETTINGS = 100_000
_FOLDS = 10


def sweep(
    run: PathLike,
    vary: Mapping[str, Iterable[Any]],
    *,
    policy: str = "default",
    funding: Source | None = None,
    tz: str | None = None,
    tried: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """Backtest every combination of the values in `vary`, and write sweep.csv into the run, best first.

    Returns the best in hindsight, deflated, beside the honest figure: that of a trader who picks the best so far as
    time goes on. The other arguments are those of `backtest`, whose later reports count these settings as tried.
    """
    check_range("tried", tried, 0, below=1e12)
    grid = _combinations(vary)
    plans = [_plan(**{"policy": policy} | settings | values) for values in grid]
    if len({plan.market.spot for plan in plans}) > 1:
        raise InputError("spot and perpetuals are different markets; sweep each on its own")
    history = History(run, funding, tz, plans[0].market.spot)
    folds = np.unique(np.linspace(0, len(history.bars), _FOLDS + 1).astype(int))

    rows, records = [], []
    with progress("Sweeping", len(plans)) as advance:
        for plan in plans:
            ledger = _traded(plan, history)
            rows.append(summary(ledger.equity, history.years) | {"trades": len(ledger.trades)})
            records.append(_record(ledger.equity, folds))
            advance(1)

    table = pd.DataFrame(grid).join(pd.DataFrame(rows)).sort_values("sharpe", ascending=False, kind="stable")
    best, (trials, trials_file) = table.index[0], history.trials_with(plans)
    winner = _traded(plans[best], history)
    # For each fold, the best setting of the folds before it; None, which is cash, while none has gained.
    picks = [None] + [int(record.argmax()) if record.max() > 0 else None for record in np.array(records).T[:-1]]
    walked = _followed([None if pick is None else plans[pick] for pick in picks], folds, history)
    figures = {
        "settings": len(plans),
        "profitable": float((table.total_return > 0).mean()),
        "best": {"settings": grid[best], "trades": rows[best]["trades"]}
        | performance(winner.equity, history.years)
        | deflated(winner.equity, history.years, trials + tried),
        "walk_forward": performance(walked, history.years),
        "picks": {
            start.isoformat(): None if pick is None else grid[pick]
            for start, pick in zip(history.tape.marks[folds[:-1]], picks, strict=True)
        },
        "simulated": history.run.simulated,
        "notes": history.notes(),
    }
    add_files(history.run.folder, "run", {"sweep.csv": to_csv(table), TRIALS: trials_file})
    verdict = judge_sweep(figures, flatteries(history, winner))
    return {"verdict": verdict} | figures | {"table": str(history.run.folder / "sweep.csv")}


def _combinations(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    choices = {}
    for name, values in vary.items():
        check_choice("a setting", name, ("policy", *SETTINGS))
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"{name} is {values!r}; give a list of values to try")
        plain = (value.item() if isinstance(value, np.generic) else value for value in values)
        choices[name] = list(dict.fromkeys(plain))
    count = prod(map(len, choices.values())) if choices else 0
    if not 0 < count <= _MOST_SETTINGS:
        raise InputError(f"that makes {count:,} combinations of settings; give between 1 and {_MOST_SETTINGS:,}")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _plan(policy: str, **settings: Any) -> Plan:
    return make_plan(policy, **settings)


def _traded(plan: Plan, history: History) -> Ledger:
    return simulate(plan, history.tape, history.outlook.advise(plan))


def _record(equity: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The Sharpe ratio from the start to each fold's end; 0 where the setting has lost money by then."""
    returns = bar_returns(equity)
    mean, square = (np.add.reduceat(values, folds[:-1]).cumsum() / folds[1:] for values in (returns, returns**2))
    return sharpe_of(mean, square) * (equity[folds[1:]] > equity[0])


def _followed(plans: list[Plan | None], folds: np.ndarray, history: History) -> np.ndarray:
    """The equity of following one plan in each fold."""
    returns, previous = np.zeros(folds[-1]), None
    for plan, (start, end) in zip(plans, pairwise(folds), strict=True):
        if plan:
            returns[start:end] = bar_returns(_traded(plan, history).equity)[start:end]
        if plan is not previous:  # out of one's largest position, and into the other's
            returns[start] -= sum(one.policy.leverage * one.costs.round_trip / 2 for one in (previous, plan) if one)
        previous = plan
    return np.append(1.0, np.cumprod((1 + returns).clip(0)))
