"""`hojae trade`, and the commands that look at a loop or stop it."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

from hojae.data.errors import check_extra
from hojae.data.storage import PathLike, as_path
from hojae.trading.live.folders import find
from hojae.trading.live.guards import lift
from hojae.trading.live.journal import Journal
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.status import status

if TYPE_CHECKING:
    import pandas as pd

_EXTRA = "trade", "apprise", "ccxt", "feedparser"


def trade(
    run: PathLike,
    *,
    once: bool = False,
    sentiment: PathLike | None = None,
    embedder: PathLike | None = None,
    plugin: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Trade a run under the policy of its latest backtest, until it is flattened or interrupted. Returns its status.

    `once` takes a single step. `sentiment`, `embedder` and `plugin` say where the run's own are, if they have moved.
    `options` are the fields of `TradeSettings`: mode, capital, the guards and so on.
    """
    settings = TradeSettings(**options)
    check_extra(*_EXTRA)
    from hojae.trading.forecast.saved import read_run
    from hojae.trading.live.checks import check_tradable, with_market, with_tested_work
    from hojae.trading.live.session import open_loop
    from hojae.trading.policy.settings import load_plan
    from hojae.workflows.forecasting import resume

    plan, saved = load_plan(run), read_run(run)
    settings = with_tested_work(settings, saved.manifest["backtest"]["work"])
    settings = with_market(settings, None if saved.simulated else saved.symbol, plan.market.spot)
    check_tradable(plan, saved.simulated, settings)
    study = resume(run, sentiment=sentiment, embedder=embedder, plugin=plugin)
    with open_loop(study, plan, settings) as loop, suppress(KeyboardInterrupt):
        loop.step() if once else loop.run()
    return status(loop.journal.path.parent)


def trade_status(*, mode: str | None = None, symbol: str | None = None) -> dict[str, Any]:
    """A loop's position, equity, halt and troubles, as it last saw them. Of several, name the mode or symbol."""
    return status(find(mode, symbol))


def trade_history(
    kind: str = "trades", *, mode: str | None = None, symbol: str | None = None, out: PathLike | None = None
) -> "pd.DataFrame":
    """A loop's "trades", "decisions", "worked", "fills" or "events", oldest first; also written to `out`."""
    from hojae.trading.live.history import history

    table = history(find(mode, symbol), kind)
    if out:
        from hojae.data.writers import write_table

        write_table(table, as_path(out))
    return table


def flatten(*, mode: str | None = None, symbol: str | None = None) -> dict[str, Any]:
    """Close a loop's own position at market and stop it, running or not, until `resume_trading`."""
    folder = find(mode, symbol)
    check_extra(*_EXTRA)
    from hojae.trading.live.flatten import flatten as flatten_loop

    flatten_loop(folder)
    return status(folder)


def resume_trading(*, mode: str | None = None, symbol: str | None = None) -> dict[str, Any]:
    """Lift a halt or a `flatten`, and count losses afresh. A loop that has stopped must be started again."""
    folder = find(mode, symbol)
    with closing(Journal(folder)) as journal:
        lift(journal)
    return status(folder)
