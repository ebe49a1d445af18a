"""Judging a trading loop by the stand-in exchange's own records."""

import sqlite3
from collections import Counter
from contextlib import closing
from decimal import Decimal
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchmarks.loopback.account import Row
from benchmarks.loopback.bybit import LOT, Bybit
from hojae.feeds.clock import HOUR, MINUTE
from hojae.trading.live.journal import JOURNAL, Journal


class Audit:
    """Looks at the exchange before every request, and at the journal too whenever an hour has ended."""

    def __init__(self, bybit: Bybit, folder: Path) -> None:
        self._bybit, self._account, self._folder = bybit, bybit.account, folder
        self._bar, self._cash = bybit.now() // HOUR, bybit.account.cash
        self._unprotected = self._behind = self._longest = 0
        self._last_look, self._bare_for = bybit.now(), 0

    def watch(self) -> None:
        account, now = self._account, self._bybit.now()
        is_bare = bool(account.size and not account.stop)
        self._bare_for = (self._bare_for + now - self._last_look) * is_bare
        self._last_look, self._longest = now, max(self._longest, self._bare_for)
        if now // HOUR > self._bar:
            self._bar = now // HOUR
            self._unprotected += is_bare
            self._behind += self._rows("SELECT count(*) FROM fills") != [(len(account.ledger),)]

    def verdict(self) -> dict[str, Any]:
        entries = [order for order in self._bybit.orders if not order.get("reduceOnly")]
        [(decided,)] = self._rows("SELECT count(outcome) FROM decisions")
        return {
            "duplicate_orders": self._duplicates(entries),
            "unprotected_positions": self._unprotected + sum("stopLoss" not in order for order in entries),
            "ledger_mismatches": self._behind + self._differences(),
            "decisions": decided,
            "orders": len(self._bybit.orders),
            "fills": len(self._account.ledger),
            "longest_lost_stop_seconds": self._longest / 1000,
        }

    def _duplicates(self, entries: list[Row]) -> int:
        by_bar = Counter(int(order["createdTime"]) // HOUR for order in entries)
        return len(entries) - len(by_bar) + sum(bool(order["position before"]) for order in entries)

    def _differences(self) -> int:
        """Fills on one side only, orders that the journal lacks, and then the position and the money."""
        account = self._account
        numbers = itemgetter("execTime", "execQty", "execPrice", "execFee")
        theirs = {(row["execId"], row["side"] == "Buy", *map(Decimal, numbers(row))) for row in account.ledger}
        with closing(Journal(self._folder)) as journal:
            ours = {(f.id, f.quantity > 0, f.time, abs(f.quantity), f.price, f.fee) for f in journal.fills()}
            unknown = sum(journal.state(order["orderLinkId"]) is None for order in self._bybit.orders)
            gain = account.cash + account.size * (account.price - account.entry) - self._cash
            money_differs = abs(journal.book.profit(account.price) - gain) > Decimal("1e-9")
            return len(ours ^ theirs) + unknown + (journal.book.quantity != account.size) + money_differs

    def _rows(self, query: str) -> list[Any]:
        with closing(sqlite3.connect(self._folder / JOURNAL)) as database:
            return database.execute(query).fetchall()


class WorkAudit(Audit):
    """For orders worked by TWAP. The journal says what each was meant to be, and the exchange what became of it."""

    def verdict(self) -> dict[str, Any]:
        worked, lost, slices = self._worked(), 0, 0
        for bar, (reason, quantity, _) in worked.items():
            slices += len(sent := self._slices(bar))
            is_filled = sum(Decimal(order["cumExecQty"]) for order in sent) >= abs(quantity)
            lost += not (is_filled or self._was_cut_short(bar, reason, sent))
        kinds = Counter("entries" if reason == "entry" else "exits" for reason, *_ in worked.values())
        return super().verdict() | {"unfinished_orders": lost, "worked": dict(kinds), "slices": slices}

    def _duplicates(self, entries: list[Row]) -> int:
        """Slices that ask for more than is due, and entries that belong to no worked order."""
        ahead, strays = 0, len(entries)
        for bar, (reason, quantity, minutes) in self._worked().items():
            done = 0
            for order in self._slices(bar):
                due = abs(quantity) * min((int(order["createdTime"]) - bar) // MINUTE + 1, minutes) / minutes
                ahead += done + Decimal(order["qty"]) > min(due + 2 * LOT, abs(quantity))  # a leftover may go along
                done, strays = done + Decimal(order["cumExecQty"]), strays - (reason == "entry")
        return ahead + strays

    def _was_cut_short(self, bar: int, reason: str, sent: list[Row]) -> bool:
        """By the stop or the target: as an execution, or as a price that had passed it before anything was filled."""
        fills = [row for row in self._account.ledger if bar <= int(row["execTime"]) < bar + HOUR]
        protective = {id for (id,) in self._rows("SELECT id FROM orders WHERE reason IN ('stop', 'target')")}
        if any(row["stopOrderType"] != "UNKNOWN" or row["orderLinkId"] in protective for row in fills):
            return True
        [(outcome,)] = self._rows(f"SELECT outcome FROM worked WHERE bar = {bar}")
        is_empty = reason == "entry" and not any(Decimal(order["cumExecQty"]) for order in sent)
        return is_empty and any(words in (outcome or "") for words in ("passed its stop", "wrong side"))

    def _worked(self) -> dict[int, tuple[str, Decimal, int]]:
        rows = self._rows("SELECT bar, reason, quantity, minutes FROM worked")
        return {bar: (reason, Decimal(quantity), minutes) for bar, reason, quantity, minutes in rows}

    def _slices(self, bar: int) -> list[Row]:
        ours = {
            id for (id,) in self._rows(f"SELECT id FROM orders JOIN worked USING (reason) WHERE worked.bar = {bar}")
        }
        return [
            order
            for order in self._bybit.orders
            if order["orderLinkId"] in ours and bar <= int(order["createdTime"]) < bar + HOUR
        ]
