"""`hojae download book`: Binance's depth and trade streams, rebuilt into a folder of Parquet parts."""

import asyncio
import json
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hojae.data.books import PARTS
from hojae.data.cache import sole_writer
from hojae.data.depth import FOLLOWS_GAP, MALFORMED, Depth
from hojae.data.errors import InputError
from hojae.data.storage import FORMAT, new_file
from hojae.data.terminal import progress, say
from hojae.feeds.book_settings import RecordingSettings
from hojae.feeds.clock import Clock, UnavailableError
from hojae.feeds.exchange import Exchange

_STREAMS = {"spot": "wss://stream.binance.com:9443/ws", "swap": "wss://fstream.binance.com/public/ws"}
_SNAPSHOT_LEVELS = 1_000
_ROWS_IN_A_PART = 20_000  # the newest part is written again at each save
_SECONDS_BETWEEN_SAVES, _SECONDS_BETWEEN_SNAPSHOTS, _SECONDS_BETWEEN_TABLES, _LONGEST_SILENCE = 10, 1, 1, 60
_RECORD = b"hojae"


def record_book(folder: Path, settings: RecordingSettings) -> dict[str, Any]:
    with sole_writer(folder):
        exchange = Exchange("binance", settings.symbol, Clock(), tries=settings.retries + 1, url=settings.url)
        exchange.sync()
        parts = _Parts(folder, f"binance {exchange.market['symbol']}, {settings.levels} levels")
        with progress("Recording ticks", settings.ticks) as advance, suppress(KeyboardInterrupt):
            recorder = _Recorder(exchange, settings, parts, advance)
            try:
                asyncio.run(recorder.run())
            finally:
                parts.save()
    if not parts.rows:
        raise InputError(f"no book of {settings.symbol} came in that time; record for longer")
    return {"rows": parts.rows, "added": parts.added, "gaps": parts.gaps, "out": str(folder)}


class _Parts:
    def __init__(self, folder: Path, holds: str) -> None:
        self._folder, self._record = folder, {"format": FORMAT, "holds": holds}
        self._newest: list[pd.DataFrame] = []
        self._saved, self._last = time.monotonic(), None
        self.rows = self.added = self._number = 0
        self.gaps: list[str] = []  # of this call
        if folder.is_file():
            raise InputError(f"{folder} is a file, and a recording is a folder of parts; name another")
        for path in sorted(folder.glob("[!.]*")):
            self._take_up(path)

    def add(self, rows: pd.DataFrame) -> None:
        for place in rows.index[rows[FOLLOWS_GAP]]:
            if (before := rows.time[place - 1] if place else self._last) is not None:
                self.gaps.append(f"{before:%Y-%m-%d %H:%M:%S} UTC to {rows.time[place]:%Y-%m-%d %H:%M:%S} UTC")
        self._newest.append(rows)
        self.rows, self.added, self._last = self.rows + len(rows), self.added + len(rows), rows.time.iloc[-1]
        if time.monotonic() - self._saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        if not self._newest:
            return
        rows = pd.concat(self._newest, ignore_index=True)
        table = pa.Table.from_pandas(rows).replace_schema_metadata({_RECORD: json.dumps(self._record)})
        with new_file(self._folder / PARTS.replace("*", f"{self._number:06}")) as scratch:
            pq.write_table(table, scratch, compression="zstd")
        self._newest, self._saved = [rows], time.monotonic()
        if len(rows) >= _ROWS_IN_A_PART:
            self._newest, self._number = [], self._number + 1

    def _take_up(self, path: Path) -> None:
        try:
            record, number = json.loads(pq.read_schema(path).metadata[_RECORD]), int(path.stem.removeprefix("book-"))
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is no part of a recording; name a new or empty folder") from None
        if record != self._record:
            held = f"{record['holds']} in format {record['format']}"
            raise InputError(f"{self._folder} holds {held}, not {self._record['holds']}; name another folder")
        times = pd.read_parquet(path, columns=["time"]).time
        self.rows, self._number, self._last = self.rows + len(times), number + 1, times.iloc[-1]


class _Recorder:
    def __init__(
        self, exchange: Exchange, settings: RecordingSettings, parts: _Parts, advance: Callable[[int], None]
    ) -> None:
        self._exchange, self._settings, self._parts, self._advance = exchange, settings, parts, advance
        usual = _STREAMS["spot" if exchange.market["spot"] else "swap"]
        self._url = settings.stream_url or usual
        if settings.url and not settings.stream_url:  # books of two hosts must not be mixed
            self._url = "ws" + settings.url.removeprefix("http").rstrip("/") + re.sub(r"^wss://[^/]+", "", usual)

    async def run(self) -> None:
        """Binance ends every connection within a day, so losing one is ordinary."""
        connector = aiohttp.TCPConnector(resolver=aiohttp.ThreadedResolver())  # the system's, as for every other call
        failures = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.seconds), aiohttp.ClientSession(connector=connector) as session:
                while self._wanted():
                    before = self._parts.added
                    try:
                        await self._record(session)
                    except (aiohttp.ClientError, TimeoutError, ConnectionError) as error:
                        failures = 1 if self._parts.added > before else failures + 1
                        problem = f"the stream failed ({str(error) or 'it went silent'})"
                        if failures > self._settings.retries or getattr(error, "pause", 0) > 60:
                            raise UnavailableError(f"{problem}; what came is kept, so run this again later") from None
                        say(f"{problem}; connecting again")
                        await asyncio.sleep(min(0.25 * 2**failures, 60))

    async def _record(self, session: aiohttp.ClientSession) -> None:
        depth = Depth(self._settings.levels)
        try:
            await self._listen(session, depth)
        finally:
            self._hand_over(depth)

    async def _listen(self, session: aiohttp.ClientSession, depth: Depth) -> None:
        name, handed_over = self._exchange.market["id"].lower(), -float("inf")
        snapshot: asyncio.Task[dict[str, Any]] | None = None
        asked = -float("inf")
        async with session.ws_connect(self._url) as stream:  # which answers pings by itself
            await stream.send_json({"method": "SUBSCRIBE", "params": [f"{name}@depth@100ms", f"{name}@trade"], "id": 1})
            while self._wanted():
                message = await stream.receive(_LONGEST_SILENCE)
                if message.type != aiohttp.WSMsgType.TEXT:
                    raise UnavailableError("it was closed")
                now = time.time_ns() // 1000 + self._exchange.clock.offset * 1000
                loaded = None
                if snapshot and snapshot.done():
                    loaded, snapshot = snapshot.result(), None
                try:
                    depth.take(message.json(), now)
                    depth.take(loaded or {}, now)
                except MALFORMED:
                    raise UnavailableError(f"it sent {message.data[:80]!r}") from None
                # In a thread, so that the updates which come meanwhile are stamped as they come.
                if depth.needs_snapshot and not snapshot and time.monotonic() - asked > _SECONDS_BETWEEN_SNAPSHOTS:
                    snapshot, asked = asyncio.create_task(asyncio.to_thread(self._snapshot)), time.monotonic()
                # Making a table takes milliseconds, by which the next messages' stamps would be late.
                is_due = time.monotonic() - handed_over > _SECONDS_BETWEEN_TABLES or len(depth) >= self._wanted()
                if len(depth) and is_due:
                    self._hand_over(depth)
                    handed_over = time.monotonic()

    def _hand_over(self, depth: Depth) -> None:
        if count := min(len(depth), self._wanted()):
            self._parts.add(depth.rows()[:count])
            self._advance(count)

    def _snapshot(self) -> dict[str, Any]:
        exchange = self._exchange
        book = exchange.send(exchange.client.fetch_order_book, exchange.market["symbol"], _SNAPSHOT_LEVELS)
        return {"lastUpdateId": book["nonce"], "asks": book["asks"], "bids": book["bids"]}

    def _wanted(self) -> int:
        return (self._settings.ticks or sys.maxsize) - self._parts.added
