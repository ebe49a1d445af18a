"""Binance's depth stream and its snapshots, for a book whose best bid has the size of its update's number."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aiohttp import web

from benchmarks.loopback.binance import describe


class BinanceBook:
    def __init__(self) -> None:
        self.url, self.number = "", 0
        self.faults: dict[int, str] = {}  # by the update's number: "skip", "close" or "garble"
        self.refuses = False
        self.subscriptions: list[tuple[str, list[str]]] = []

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        replies = {
            "time": {"serverTime": time.time_ns() // 10**6},
            "exchangeInfo": describe(request.path),
            "depth": {
                "lastUpdateId": self.number,
                "bids": [["99", str(self.number)], ["98", "1"]],
                "asks": [["101", "2"]],
            },
        }
        if (action := request.path.rpartition("/")[2]) in replies:
            return web.json_response(replies[action])
        return web.Response(status=503) if self.refuses else await self._stream(request)

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        stream = web.WebSocketResponse(timeout=0.1)
        await stream.prepare(request)
        self.subscriptions.append((request.path, (await stream.receive_json())["params"]))
        await stream.send_json({"result": None, "id": 1})
        closed = asyncio.ensure_future(stream.receive())
        with suppress(ConnectionError):
            while not closed.done():
                await asyncio.sleep(0.002)
                number = self.number = self.number + 1
                if (fault := self.faults.get(number)) == "close":
                    break
                update = {"e": "depthUpdate", "E": 1, "s": "BTCUSDT", "U": number, "u": number, "a": []}
                update |= {"b": [["99", str(number)]]} | ({"pu": number - 1} if "public" in request.path else {})
                if fault != "skip":
                    await stream.send_json({"e": "trade", "s": "BTCUSDT", "q": "0.25", "m": False})
                    await (stream.send_str("<html>") if fault == "garble" else stream.send_json(update))
        closed.cancel()
        return stream


@contextmanager
def binance_book() -> Iterator[BinanceBook]:
    exchange, app, loop = BinanceBook(), web.Application(), asyncio.new_event_loop()
    app.router.add_get("/{path:.*}", exchange._answer)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        exchange.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.SockSite(runner, listener).start())
        (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
        try:
            yield exchange
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
