"""Stopping a loop and closing its position. This needs no run, so it works when the run is what broke."""

from contextlib import closing
from pathlib import Path

from hojae.trading.live.alerts import Alerts
from hojae.trading.live.connection import connect, open_broker
from hojae.trading.live.folders import LOCK, sole
from hojae.trading.live.guards import ASKED, DONE, FLATTENED
from hojae.trading.live.journal import Journal
from hojae.trading.live.settings import TradeSettings
from hojae.trading.policy.settings import make_plan

_PATIENCE = 120  # seconds for a running loop to close its position


def flatten(folder: Path) -> None:
    with closing(Journal(folder)) as journal:
        journal.set(FLATTENED, ASKED)
    remedy = "it has been told to close its position, but has not yet; see `hojae status`"
    with sole(folder / LOCK, _PATIENCE, remedy), closing(Journal(folder)) as journal:
        if journal.get(FLATTENED) == DONE:  # by the running loop, so no keys are needed here
            return
        start = journal.get("start")
        settings, saved = TradeSettings(**start["settings"]), start["plan"]
        plan = make_plan(**saved["policy"], **saved["costs"], **saved["market"])
        with open_broker(connect(settings), journal, settings, plan, start["step"]) as (broker, alerts):
            broker.reconcile()
            broker.close("flatten")
        alerts.track(broker.troubles())
        report_flattened(journal, alerts)


def report_flattened(journal: Journal, alerts: Alerts) -> None:
    for order in journal.worked(1):
        if order.outcome is None:  # or `hojae resume` would take it up again
            journal.end_work(order.bar, "`hojae flatten` was run")
    journal.set(FLATTENED, DONE)
    alerts.tell_of_closed_trades()
    alerts.tell("Flattened and stopped, until `hojae resume`")
    alerts.send()
