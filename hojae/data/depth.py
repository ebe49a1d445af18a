"""An order book rebuilt from Binance's depth messages, recorded or live."""

import json
import math
import re
from array import array
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.errors import InputError

LEVEL_FIELDS = ("ask_price", "ask_size", "bid_price", "bid_size")
TRADED = ["bought", "sold"]  # by takers, since the row before
FOLLOWS_GAP = "follows_gap"
# What a message of another shape raises.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)

_MOST_WAITING = 10_000  # updates; a snapshot comes within seconds, or not at all
_ROWS_AT_ONCE = 50_000
_BEST_QUOTE = '@bookTicker"'
_READY_MADE = re.compile(r"@depth\d")
_LINE = re.compile(r"\s*(?:(\d{10,19}(?:\.\d+)?|\d{4}-\S+(?:Z|[+-]\d\d:\d\d))\s+)?(\{.*)", re.DOTALL)

Message = dict[str, Any]


def level_columns(levels: int) -> list[str]:
    return [f"{field}_{level}" for level in range(1, levels + 1) for field in LEVEL_FIELDS]


class _Side:
    def __init__(self, sign: int, levels: Iterable[list[Any]]) -> None:
        self._sign = sign  # which makes the best price the least key
        self._keys: list[float] = []
        self._sizes: dict[float, float] = {}
        self.change(levels)

    def change(self, levels: Iterable[list[Any]]) -> None:
        sign, keys, sizes = self._sign, self._keys, self._sizes
        for level in levels:
            key, size = sign * float(level[0]), float(level[1])
            if size > 0:
                if key not in sizes:
                    insort(keys, key)
                sizes[key] = size
            elif sizes.pop(key, None):
                del keys[bisect_left(keys, key)]

    def best(self, count: int) -> list[float]:
        """So many prices, and then their sizes."""
        keys = self._keys[:count]
        missing = [math.nan] * (count - len(keys))
        return [*map(abs, keys), *missing, *map(self._sizes.__getitem__, keys), *missing]


class Depth:
    """Takes messages in the order received. After a missed update it gives no rows until a snapshot bridges the gap."""

    def __init__(self, levels: int) -> None:
        self.gaps: list[int] = []  # when each was found, in microseconds
        self.updates = self.unused = 0  # of the updates, those that no snapshot led to
        self._levels, self._symbol = levels, None
        self._rows = array("d")
        self._times: list[int] = []
        self._asks, self._bids = _Side(1, []), _Side(-1, [])
        self._waiting: deque[tuple[int, Message]] = deque(maxlen=_MOST_WAITING)
        self._snapshot: Message | None = None
        self._last_id: int | None = None
        self._just_loaded, self._follows_gap = False, True
        self._traded = [0.0, 0.0]

    def __len__(self) -> int:
        return len(self._times)

    @property
    def needs_snapshot(self) -> bool:
        return bool(self._waiting)

    def take(self, message: Message, received: int | None) -> None:
        """`received` is in microseconds; without it, the exchange's own stamp is used."""
        if "retCode" in message:
            message = _from_bybit(message)
        stream, message = message.get("stream", ""), message.get("data", message)
        self._symbol = self._symbol or message.get("s")
        if message.get("s", self._symbol) != self._symbol:
            raise InputError(f"it holds both {self._symbol} and {message['s']}; keep one market")
        if received is None and "E" in message:
            received = microseconds_of(message["E"])

        kind = message.get("e")
        if kind == "depthUpdate" and _READY_MADE.search(stream):  # a future's top levels come dressed as an update
            message = {"lastUpdateId": message["u"], "asks": message["a"], "bids": message["b"]}
        if "lastUpdateId" in message:
            self._snapshot = message
            if not self.updates and received is not None:
                self._load(message)
                self._emit(received)
        elif kind == "depthUpdate":
            self._waiting.append((received or microseconds_of(message["E"]), message))
            self.updates, self.unused = self.updates + 1, self.unused + 1
        elif kind in ("trade", "aggTrade"):
            self._traded[bool(message["m"])] += float(message["q"])  # m: the buyer was the maker
        self._apply_waiting()

    def rows(self) -> pd.DataFrame:
        """Hand over the rows made since the last call."""
        by_field = [f"{field}_{level}" for field in LEVEL_FIELDS for level in range(1, self._levels + 1)]
        stored = [*by_field, *TRADED, FOLLOWS_GAP]
        values = dict(zip(stored, np.array(self._rows).reshape(-1, len(stored)).T, strict=True))
        columns = {name: values[name] for name in (*level_columns(self._levels), *TRADED)}
        times = pd.DatetimeIndex(np.array(self._times, "datetime64[us]"), tz="UTC")
        self._rows, self._times = array("d"), []
        return pd.DataFrame({"time": times, **columns, FOLLOWS_GAP: values[FOLLOWS_GAP] > 0})

    def _apply_waiting(self) -> None:
        while self._waiting:
            if self._last_id is None:
                if self._snapshot is None:
                    return
                self._load(self._snapshot)
            received, update = self._waiting[0]
            if update["u"] > self._last_id:
                if not self._follows(update):
                    self.gaps += [received] * (not self._follows_gap)
                    self._last_id, self._follows_gap = None, True
                    continue
                self._asks.change(update["a"])
                self._bids.change(update["b"])
                self._last_id, self._just_loaded = update["u"], False
                self._emit(received)
            self._waiting.popleft()
            self.unused -= 1

    def _follows(self, update: Message) -> bool:
        """Spot numbers its updates without holes. A future does not, and names the update before instead."""
        if "pu" not in update:
            return update["U"] - 1 <= self._last_id
        return update["pu"] == self._last_id or (self._just_loaded and update["pu"] < self._last_id)

    def _load(self, snapshot: Message) -> None:
        self._asks, self._bids = _Side(1, snapshot["asks"]), _Side(-1, snapshot["bids"])
        self._last_id, self._just_loaded, self._snapshot = int(snapshot["lastUpdateId"]), True, None

    def _emit(self, moment: int) -> None:
        levels = self._asks.best(self._levels) + self._bids.best(self._levels)
        self._rows.fromlist([*levels, *self._traded, self._follows_gap])
        self._times.append(moment)
        self._traded, self._follows_gap = [0.0, 0.0], False


def _from_bybit(reply: Message) -> Message:
    """Its reply to a request for the book, as a snapshot of Binance's. The time is that of the reply."""
    book = reply["result"]
    return {"s": book["s"], "E": reply["time"], "lastUpdateId": book["u"], "asks": book["a"], "bids": book["b"]}


def microseconds_of(stamp: int | str) -> int:
    """From an ISO time with its zone, or an epoch, whose size tells its unit."""
    if "-" in str(stamp):
        return pd.Timestamp(stamp).value // 1000
    if (number := float(stamp)) >= 1e17:
        return int(stamp) // 1000
    return round(number * (1e6 if number < 1e11 else 1e3 if number < 1e14 else 1))


def is_stream(start: str) -> bool:
    """Whether a file that starts so is a recording of messages."""
    return bool(_LINE.match(start)) and bool(re.search(r'"(depthUpdate|lastUpdateId|stream)"|"[ab]":\s*\[\s*\[', start))


def replay(name: str, lines: Iterable[str], depth: Depth) -> Iterator[pd.DataFrame]:
    """Feed a recording to `depth`, and yield its rows in blocks. A last line that was cut short is left out."""
    for number, line in enumerate(lines, 1):
        if _BEST_QUOTE in line or line.isspace():  # most of a usual recording, which the updates repeat
            continue
        try:
            stamp, text = _LINE.match(line).groups()  # type: ignore[union-attr]
            depth.take(json.loads(text), microseconds_of(stamp) if stamp else None)
        except InputError as error:
            raise InputError(f"{name}, line {number}: {error}") from None
        except MALFORMED:
            if line.endswith("\n"):
                raise InputError(f"{name}, line {number}: {line[:60]!r} is no depth message; remove it") from None
        if len(depth) >= _ROWS_AT_ONCE:
            yield depth.rows()
    if len(depth):
        yield depth.rows()
