"""The loop's memory, in SQLite. Every change is one transaction, on disk before the call returns."""

import json
import sqlite3
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from hojae.data.errors import InputError
from hojae.data.storage import FORMAT
from hojae.trading.live.book import Book
from hojae.trading.live.venue import Fill, Order, levels_in_words, plain

JOURNAL = "journal.sqlite"

# An order is pending until the exchange shows it finished, refuses it, or is sure not to have it.
PENDING, FINISHED, REFUSED, LOST = "pending", "finished", "refused", "lost"

# An id that was refused as a duplicate is another process's, and so are its fills.
_OWN_ORDERS = f"SELECT * FROM orders WHERE state != '{REFUSED}'"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS decisions (bar INTEGER PRIMARY KEY, forecast TEXT, advice TEXT, outcome TEXT, seconds REAL);
CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, bar INTEGER, reason TEXT, quantity TEXT, stop TEXT, target TEXT, sent INTEGER, state TEXT
);
CREATE TABLE IF NOT EXISTS worked (
    bar INTEGER PRIMARY KEY, reason TEXT, quantity TEXT, stop TEXT, target TEXT, minutes INTEGER, outcome TEXT
);
CREATE TABLE IF NOT EXISTS fills (
    time INTEGER, sequence INTEGER, id TEXT PRIMARY KEY, order_id TEXT, kind TEXT, quantity TEXT, price TEXT, fee TEXT
);
CREATE TABLE IF NOT EXISTS events (time INTEGER, text TEXT, unsent INTEGER);
CREATE INDEX IF NOT EXISTS orders_by_state ON orders (state);
CREATE INDEX IF NOT EXISTS fills_by_order ON fills (order_id);
CREATE INDEX IF NOT EXISTS events_unsent ON events (unsent);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Decision(NamedTuple):
    bar: int
    forecast: dict[str, float]
    advice: dict[str, Any]
    outcome: str | None = None  # None until it has been carried out
    seconds: float | None = None  # from having the data to being done


class Worked(NamedTuple):
    """An order that is sent in slices. Its fields are those of an `Order`."""

    bar: int
    reason: str
    quantity: Decimal
    stop: Decimal
    target: Decimal
    minutes: int
    outcome: str | None = None  # None while it is under way

    def __str__(self) -> str:
        action = (
            f"{'buying' if self.quantity > 0 else 'selling'} {plain(abs(self.quantity))} over {self.minutes} minutes"
        )
        return ", ".join(filter(None, [f"{action} ({self.reason})", levels_in_words(self.stop, self.target)]))


class Journal:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / JOURNAL
        try:
            self.database = sqlite3.connect(self.path, timeout=30, isolation_level=None)
            [(version,)] = self._run("PRAGMA user_version")
            if version > FORMAT:
                raise InputError(f"{self.path} has format {version}, from a later hojae; upgrade to open it")
            self._run("PRAGMA synchronous = FULL")
            if not version:
                self._run("PRAGMA journal_mode = WAL")
                self.database.executescript(_SCHEMA)
        except sqlite3.OperationalError as error:
            raise InputError(f"{self.path} cannot be opened ({error}); run this as the user who trades") from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} cannot be read ({error}); restore it, or move it away once flat") from None
        self._book: Book | None = None
        self.last_fill: Fill | None = None  # of those in the book

    def close(self) -> None:
        self.database.close()

    def get(self, name: str, default: Any = None) -> Any:
        rows = self._run("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def record(self, decision: Decision) -> None:
        bar, forecast, advice, *rest = decision
        self._run("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?)", bar, json.dumps(forecast), json.dumps(advice), *rest)

    def decisions(self, last: int = -1) -> list[Decision]:
        rows = self._run("SELECT * FROM decisions ORDER BY bar DESC LIMIT ?", last)
        return [Decision(bar, json.loads(cast), json.loads(advice), *rest) for bar, cast, advice, *rest in rows[::-1]]

    def begin_work(self, order: Worked) -> None:
        self._run("INSERT INTO worked VALUES (?, ?, ?, ?, ?, ?, ?)", *_cells(order))

    def end_work(self, bar: int, outcome: str) -> None:
        self._run("UPDATE worked SET outcome = ? WHERE bar = ?", outcome, bar)

    def worked(self, last: int = -1) -> list[Worked]:
        rows = self._run("SELECT * FROM worked ORDER BY bar DESC LIMIT ?", last)
        return [Worked._make([*row[:2], *map(Decimal, row[2:5]), *row[5:]]) for row in rows[::-1]]

    def intend(self, order: Order, now: int) -> None:
        self._run("REPLACE INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *_cells(order), now, PENDING)

    def mark(self, order_id: str, state: str) -> None:
        self._run("UPDATE orders SET state = ? WHERE id = ?", state, order_id)

    def state(self, order_id: str) -> str | None:
        rows = self._run("SELECT state FROM orders WHERE id = ?", order_id)
        return rows[0][0] if rows else None

    def pending(self) -> list[tuple[Order, int]]:
        """Orders of unknown outcome, each with the time that it was sent."""
        return [(_order(row), row[6]) for row in self._run("SELECT * FROM orders WHERE state = ?", PENDING)]

    def move_stop(self, stop: Decimal) -> None:
        held = self.book.held
        assert held
        self._run("UPDATE orders SET stop = ? WHERE id = ?", str(stop), held.entry.id)
        held.entry = held.entry._replace(stop=stop)

    def add_fills(self, fills: Iterable[Fill]) -> None:
        unknown = {fill.id: fill for fill in fills if not self._run("SELECT 1 FROM fills WHERE id = ?", fill.id)}
        if not (new := sorted(unknown.values())):
            return
        with self.database:
            self._run("BEGIN IMMEDIATE")
            self.database.executemany("INSERT INTO fills VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(_cells, new))
        if self.last_fill and new[0] < self.last_fill:  # it was listed late, so the book is made anew
            self._book = None
        if self._book:
            for fill in new:
                rows = self._run(f"{_OWN_ORDERS} AND id = ?", fill.order_id)
                self._book.enter(fill, _order(rows[0]) if rows else None)
            self.last_fill = new[-1]

    def fills(self, order_id: str | None = None) -> list[Fill]:
        """All, or one order's, oldest first."""
        query = "SELECT * FROM fills"
        rows = self._run(f"{query} WHERE order_id = ?", order_id) if order_id else self._run(query)
        return sorted(Fill._make([*row[:5], *map(Decimal, row[5:])]) for row in rows)

    @property
    def book(self) -> Book:
        if self._book is None:
            self._book, fills = Book(), self.fills()
            orders = {row[0]: _order(row) for row in self._run(_OWN_ORDERS)}
            for fill in fills:
                self._book.enter(fill, orders.get(fill.order_id))
            self.last_fill = fills[-1] if fills else None
        return self._book

    def add_event(self, time: int, text: str, alert: bool) -> None:
        self._run("INSERT INTO events VALUES (?, ?, ?)", time, text, alert)

    def events(self) -> list[tuple[int, str]]:
        return self._run("SELECT time, text FROM events ORDER BY rowid")

    def unsent(self) -> list[tuple[int, int, str]]:
        return self._run("SELECT rowid, time, text FROM events WHERE unsent = 1 ORDER BY rowid")

    def mark_sent(self, last: int) -> None:
        self._run("UPDATE events SET unsent = 0 WHERE unsent = 1 AND rowid <= ?", last)

    def _run(self, statement: str, *values: Any) -> list[Any]:
        return self.database.execute(statement, values).fetchall()


def _cells(record: Order | Fill | Worked) -> list[Any]:
    return [str(cell) if isinstance(cell, Decimal) else cell for cell in record]


def _order(row: tuple[Any, ...]) -> Order:
    return Order._make([*row[:3], *map(Decimal, row[3:6])])
