"""What a loop has done, as tables from its journal."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from hojae.data.errors import check_choice
from hojae.feeds.store import to_times
from hojae.trading.live.book import Trade
from hojae.trading.live.journal import Journal, Worked
from hojae.trading.live.venue import Fill

_TRADE_COLUMNS = "entry_time exit_time side quantity entry_price exit_price reason fees funding profit"


def history(folder: Path, kind: str) -> pd.DataFrame:
    tables = {"trades": _trades, "decisions": _decisions, "worked": _worked, "fills": _fills, "events": _events}
    check_choice("the kind", kind, tables)
    with closing(Journal(folder)) as journal:
        table = tables[kind](journal)
    return table.assign(**{name: to_times(table[name]) for name in table.columns if name.endswith("time")})


def _trades(journal: Journal) -> pd.DataFrame:
    return pd.DataFrame(map(_trade_row, journal.book.trades), columns=_TRADE_COLUMNS.split())


def _trade_row(trade: Trade) -> list[Any]:
    """As in a backtest's trades.csv. An open trade has no exit and no profit yet."""
    opening = [trade.entry_time, trade.exit_time, trade.direction, float(trade.quantity), float(trade.price)]
    costs = [float(trade.fees), float(trade.funding)]
    if trade.left:
        return [*opening, float("nan"), "open", *costs, float("nan")]
    return [*opening, float(trade.exit_value / trade.quantity), trade.reason, *costs, float(trade.profit())]


def _decisions(journal: Journal) -> pd.DataFrame:
    rows = [
        {"time": bar, **forecast, **advice, "outcome": outcome, "seconds": seconds}
        for bar, forecast, advice, outcome, seconds in journal.decisions()
    ]
    return pd.DataFrame(rows or {"time": []})


def _worked(journal: Journal) -> pd.DataFrame:
    table = pd.DataFrame(journal.worked(), columns=Worked._fields).rename(columns={"bar": "time"})
    return table.astype(dict.fromkeys(("quantity", "stop", "target"), float))


def _fills(journal: Journal) -> pd.DataFrame:
    table = pd.DataFrame(journal.fills(), columns=Fill._fields).drop(columns="sequence")
    return table.astype(dict.fromkeys(("quantity", "price", "fee"), float))


def _events(journal: Journal) -> pd.DataFrame:
    return pd.DataFrame(journal.events(), columns=["time", "event"])
