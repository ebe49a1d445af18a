"""How a loop stands, as its journal tells it. This loads no table library, and never reaches the network."""

from contextlib import closing
from pathlib import Path
from typing import Any

from hojae.feeds.clock import Clock, stamp
from hojae.trading.live.book import Trade
from hojae.trading.live.folders import is_running
from hojae.trading.live.guards import halt
from hojae.trading.live.journal import Decision, Journal


def status(folder: Path) -> dict[str, Any]:
    with closing(Journal(folder)) as journal:
        book, marks, capital = journal.book, journal.get("marks") or {}, journal.get("capital")
        equity = marks.get("equity") if book.held else capital + float(book.profit())
        return {
            "mode": folder.parent.name,
            "symbol": folder.name,
            "running": is_running(folder),
            "last_seen": stamp(marks["time"]) if marks else None,
            "halt": halt(journal, Clock().now()),
            "troubles": [trouble["text"] for trouble in journal.get("troubles", {}).values()],
            "capital": capital,
            "equity": equity,
            "drawdown": max(0.0, 1 - equity / marks["peak"]) if marks else None,
            "trades": len(book.trades),
            "position": book.held and _position(book.held),
            "working": next((str(order) for order in journal.worked(1) if order.outcome is None), None),
            "unknown_orders": [order.id for order, _ in journal.pending()],
            "last_decision": next(map(_decision, journal.decisions(1)), None),
            "journal": str(journal.path),
        }


def _position(held: Trade) -> dict[str, Any]:
    numbers = {"quantity": held.left, "price": held.price, "stop": held.entry.stop, "target": held.entry.target}
    return {"side": held.direction} | {name: float(number) or None for name, number in numbers.items()}


def _decision(decision: Decision) -> dict[str, Any]:
    forecast = {name: decision.forecast[name] for name in ("expected_return", "edge")}
    return {"time": stamp(decision.bar), **forecast, "outcome": decision.outcome}
