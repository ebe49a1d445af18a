"""Where journals live, who may write them, and what they say. Nothing here reaches the network."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from platformdirs import user_state_path

from hojae.data.errors import InputError
from hojae.feeds.clock import Clock, stamp
from hojae.feeds.store import to_times
from hojae.trading.live.book import Trade
from hojae.trading.live.guards import halt
from hojae.trading.live.journal import JOURNAL, Journal, Worked
from hojae.trading.live.venue import Fill

LOCK = "lock"
_TRADE_COLUMNS = "entry_time exit_time side quantity entry_price exit_price reason fees funding profit"


def state_folder() -> Path:
    home = os.environ.get("HOJAE_HOME")
    return (Path(home).expanduser() / "state" if home else user_state_path("hojae")) / "trade"


def find(mode: str | None, symbol: str | None) -> Path:
    """The one loop's folder that fits. Where several do, none is guessed: one of them may hold real money."""
    folders = sorted(path.parent for path in state_folder().glob(f"*/*/{JOURNAL}") if _has_started(path.parent))
    wanted = symbol and symbol.upper().split(":")[0].replace("/", "")
    fitting = [folder for folder in folders if mode in (None, folder.parent.name) and wanted in (None, folder.name)]
    if len(fitting) == 1:
        return fitting[0]
    if not folders:
        raise InputError(f"nothing has been traded under {state_folder()}; check HOJAE_HOME, or run `hojae trade`")
    choices = " or ".join(f"--mode {folder.parent.name} --symbol {folder.name}" for folder in fitting or folders)
    raise InputError(f"{'several loops fit' if fitting else 'there is no such loop'}; give {choices}")


@contextmanager
def sole(path: Path, patience: float = 1, remedy: str = "stop it") -> Iterator[None]:
    """Hold a lock, which the system frees if its holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(timeout=patience)
    except Timeout:
        raise InputError(f"another process is trading this account and symbol, and holds {path}; {remedy}") from None
    with lock:
        yield


def status(folder: Path) -> dict[str, Any]:
    with closing(Journal(folder)) as journal:
        book, marks, capital = journal.book, journal.get("marks") or {}, journal.get("capital")
        held = book.held and book.held.position()
        decisions = _decisions(journal, 1).astype({"time": "str"}).to_dict("records")
        return {
            "mode": folder.parent.name,
            "symbol": folder.name,
            "running": _is_running(folder),
            "last_seen": stamp(marks["time"]) if marks else None,
            "halt": halt(journal, Clock().now()),
            "troubles": [trouble["text"] for trouble in journal.get("troubles", {}).values()],
            "capital": capital,
            "equity": marks.get("equity") if held else capital + float(book.profit()),
            "drawdown": 1 - marks["equity"] / marks["peak"] if marks else None,
            "trades": len(book.trades),
            "position": held
            and {"side": "long" if held.side > 0 else "short", "quantity": held.quantity, "price": held.price}
            | {"stop": held.stop or None, "target": held.target or None},
            "working": next((str(order) for order in journal.worked(1) if order.outcome is None), None),
            "unknown_orders": [order.id for order, _ in journal.pending()],
            "last_decision": {name: decisions[0][name] for name in ("time", "expected_return", "edge", "outcome")}
            if decisions
            else None,
            "journal": str(journal.path),
        }


def history(folder: Path, kind: str) -> pd.DataFrame:
    with closing(Journal(folder)) as journal:
        return HISTORIES[kind](journal)


def _has_started(folder: Path) -> bool:
    with closing(Journal(folder)) as journal:
        return journal.get("start") is not None


def _is_running(folder: Path) -> bool:
    try:
        with sole(folder / LOCK, 0):
            return False
    except InputError:
        return True


def _trades(journal: Journal) -> pd.DataFrame:
    table = pd.DataFrame(map(_trade_row, journal.book.trades), columns=_TRADE_COLUMNS.split())
    return _with_times(table, "entry_time", "exit_time")


def _trade_row(trade: Trade) -> list[Any]:
    """As in a backtest's trades.csv. An open trade has no exit and no profit yet."""
    entry_price, exit_price = (float(value / trade.quantity) for value in (trade.entry_value, trade.exit_value))
    opening = [
        trade.entry_time,
        trade.exit_time,
        "long" if trade.side > 0 else "short",
        float(trade.quantity),
        entry_price,
    ]
    costs = [float(trade.fees), float(trade.funding)]
    if trade.left:
        return [*opening, None, "open", *costs, None]
    return [*opening, exit_price, trade.reason, *costs, float(trade.profit())]


def _decisions(journal: Journal, last: int = -1) -> pd.DataFrame:
    rows = [
        {"time": bar, **forecast, **advice, "outcome": outcome, "seconds": seconds}
        for bar, forecast, advice, outcome, seconds in journal.decisions(last)
    ]
    return _with_times(pd.DataFrame(rows or {"time": []}), "time")


def _worked(journal: Journal) -> pd.DataFrame:
    table = pd.DataFrame(journal.worked(), columns=Worked._fields).rename(columns={"bar": "time"})
    return _with_times(table.astype(dict.fromkeys(("quantity", "stop", "target"), float)), "time")


def _fills(journal: Journal) -> pd.DataFrame:
    table = pd.DataFrame(journal.fills(), columns=Fill._fields).drop(columns="sequence")
    return _with_times(table.astype(dict.fromkeys(("quantity", "price", "fee"), float)), "time")


def _events(journal: Journal) -> pd.DataFrame:
    return _with_times(pd.DataFrame(journal.events(), columns=["time", "event"]), "time")


def _with_times(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return table.assign(**{name: to_times(table[name]) for name in columns})


HISTORIES = {"trades": _trades, "decisions": _decisions, "worked": _worked, "fills": _fills, "events": _events}
