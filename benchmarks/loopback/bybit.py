"""As much of Bybit's v5 API as hojae uses, after its documentation, with faults on demand."""

import hashlib
import hmac
import os
import re
from collections import Counter, deque
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from benchmarks.loopback.account import ZERO, Account, Row
from benchmarks.loopback.server import Reply, Request

KEY, SECRET = "MadeUpKey0123456789", "MadeUpSecret0123456789"
LOT, TICK = Decimal("0.001"), Decimal("0.1")
_WEEK = 7 * 86_400_000

# What any request can meet: the reply, and whether the request was carried out first.
NETWORK_FAULTS: dict[str, tuple[Reply | None, bool]] = {
    "request dropped": (None, False),
    "reply dropped": (None, True),
    "502": (Reply(b"<html>Bad Gateway</html>", 502), False),
    "504": (Reply(b"<html>Gateway Timeout</html>", 504), True),
    "not json": (Reply(b"<html>Maintenance</html>"), True),
    "10000": (Reply({"retCode": 10000, "retMsg": "Server Timeout"}), False),
    "10016": (Reply({"retCode": 10016, "retMsg": "Internal error"}), True),
    "10006": (Reply({"retCode": 10006, "retMsg": "Too many visits"}), False),
    "429": (Reply(b"Too Many Requests", 429), False),
}
BAN = "403"
# And an order: it arrives seconds after its line was dropped, or with its line dropped stays off the lists of orders
# and fills for a while (15 s, or 50 s: long enough to be given up), or fills in part, not at all, or without its stop.
# Or it is acknowledged before it is matched, or the position is listed as it was for a moment, as after a new level.
LAG = "position lags"
ORDER_FAULTS = ("delayed", "unlisted", "long unlisted", "partial", "unfilled", "stop lost", "under way", LAG)
_LONGEST_PAGES = {"/v5/execution/list": 100, "/v5/order/realtime": 50, "/v5/order/history": 50}


class ApiError(Exception):
    """A retCode and its message."""


class Bybit:
    def __init__(self, account: Account) -> None:
        self.account, self.now = account, account.now
        self.user = int.from_bytes(os.urandom(4))
        self.orders: list[Row] = []  # every one that was accepted
        self.resting: list[Row] = []  # somebody else's limit orders
        self.hedged, self.leverage, self.page = False, "10", 100
        self.bars_until: int | None = None  # later bars are withheld
        self.fault: Callable[[Request], str | None] = lambda request: None
        self.before: Callable[[], None] = lambda: None  # is called as a request comes, before the market moves on
        self.met: Counter[str] = Counter()  # the faults so far, and the errors that it answered with
        self.asked: deque[Request] = deque(maxlen=1000)
        self.rates_delay = 0  # before a funding rate is published
        self._stale: tuple[int, Row] = 0, {}  # until when the position is listed as what
        self._hidden_until: dict[str, int] = {}
        self._in_flight: list[tuple[int, Row]] = []

    def __call__(self, request: Request) -> Reply | None:
        self.before()
        self.catch_up()
        self.asked.append(request)
        if fault := self.fault(request):
            self.met[fault] += 1
        if fault == BAN:
            return Reply(b"access too frequent", 403)
        if fault in NETWORK_FAULTS and not NETWORK_FAULTS[fault][1]:
            return NETWORK_FAULTS[fault][0]
        try:
            if not request.path.startswith("/v5/market/"):
                self._check_signature(request)
            self._check_values(request)
            if fault == LAG:
                self._stale = self.now() + 1500, self.position_list({})
            action = getattr(self, re.sub("[/-]", "_", request.path.removeprefix("/v5/")))
            code, message, result = 0, "OK", action(request.values | {"fault": fault})
        except ApiError as error:
            (code, message), result = error.args, {}
            self.met[f"answered {code}"] += 1
        if fault in ("delayed", "unlisted", "long unlisted"):
            return None
        if fault in NETWORK_FAULTS:
            return NETWORK_FAULTS[fault][0]
        return Reply({"retCode": code, "retMsg": message, "result": result, "retExtInfo": {}, "time": self.now()})

    def catch_up(self) -> None:
        self.account.catch_up()
        while self._in_flight and self._in_flight[0][0] <= self.now():
            try:
                self.order_create(self._in_flight.pop(0)[1])
            except ApiError as error:
                self.met[f"answered {error.args[0]}"] += 1

    def _check_signature(self, request: Request) -> None:
        key, time, window, signature = (
            request.headers.get(f"X-BAPI-{name}", "") for name in ("API-KEY", "TIMESTAMP", "RECV-WINDOW", "SIGN")
        )
        if key != KEY:
            raise ApiError(10003, "API key is invalid.")
        signed = time + key + window + request.payload
        if signature != hmac.new(SECRET.encode(), signed.encode(), hashlib.sha256).hexdigest():
            raise ApiError(10004, f"error sign! origin_string[{signed}]")
        if not self.now() - int(window) <= int(time) < self.now() + 1000:
            raise ApiError(10002, "invalid request, please check your server timestamp or recv_window param")

    def _check_values(self, request: Request) -> None:
        values, group = request.values, request.path.split("/")[2]
        if group in ("order", "position", "execution") and (
            (values.get("category"), values.get("symbol")) != ("linear", "BTCUSDT")
            or int(values.get("limit", 1)) > _LONGEST_PAGES.get(request.path, 200)
        ):
            raise ApiError(10001, "params error")
        if request.path == "/v5/position/trading-stop" and values.get("positionIdx") != 0:
            raise ApiError(10001, "position idx not match position mode")

    def market_time(self, query: Row) -> Row:
        return {"timeSecond": str(self.now() // 1000), "timeNano": str(self.now() * 10**6)}

    def market_instruments_info(self, query: Row) -> Row:
        market = {"symbol": "BTCUSDT", "status": "Trading", "baseCoin": "BTC", "quoteCoin": "USDT"}
        market["priceFilter"] = {"tickSize": str(TICK)}
        sizes = {"minOrderQty": str(LOT), "maxOrderQty": "1190"}
        if query["category"] == "spot":
            market["lotSizeFilter"] = sizes | {"basePrecision": str(LOT), "minOrderAmt": "5"}
        else:
            market |= {
                "contractType": "LinearPerpetual",
                "settleCoin": "USDT",
                "launchTime": str(self.account.opens[0]),
            }
            market["lotSizeFilter"] = sizes | {"qtyStep": str(LOT), "maxMktOrderQty": "500", "minNotionalValue": "5"}
        return {"category": query["category"], "list": [] if "status" in query else [market], "nextPageCursor": ""}

    def market_kline(self, query: Row) -> Row:
        """Newest first, the unfinished bar among them."""
        account, length = self.account, int(query["interval"]) * 60_000 if query["interval"].isdigit() else 1
        if length % account.step:
            raise ApiError(10001, "the stand-in has bars of one period, and of its multiples")
        last = min(int(query["end"]), self.now(), self.bars_until or self.now())
        places = range(account.opens.searchsorted(int(query["start"])), account.opens.searchsorted(last, "right"))
        rows = []
        for place in [place for place in places if account.opens[place] % length == 0][::-1]:
            opens, highs, lows, closes, volumes = zip(
                *account.candles[place : place + length // account.step], strict=True
            )
            values = [opens[0], max(highs), min(lows), closes[-1], sum(volumes)]
            finished = account.opens[place] + length <= self.now()
            rows.append([str(account.opens[place]), *map(str, values if finished else [values[0]] * 4 + [0]), "0"])
        return {"list": rows[: min(int(query["limit"]), 1000)]}

    def market_funding_history(self, query: Row) -> Row:
        span = range(int(query["startTime"]), min(int(query["endTime"]), self.now() - self.rates_delay) + 1)
        rates = [(time, rate) for time, rate in reversed(self.account.rates.items()) if time in span]
        rows = [
            {"symbol": "BTCUSDT", "fundingRate": str(rate), "fundingRateTimestamp": str(time)} for time, rate in rates
        ]
        return {"list": rows[: min(int(query["limit"]), 200)]}

    def market_tickers(self, query: Row) -> Row:
        return {"list": [{"symbol": "BTCUSDT", "lastPrice": f"{self.account.price:f}"}]}

    def user_query_api(self, query: Row) -> Row:
        return {"apiKey": KEY, "readOnly": 0, "uta": 1, "userID": self.user}

    def account_wallet_balance(self, query: Row) -> Row:
        account = self.account
        equity = account.cash + account.size * (account.price - account.entry)
        coin = {"coin": "USDT", "equity": f"{equity:f}", "walletBalance": f"{account.cash:f}"}
        return {"list": [{"accountType": "UNIFIED", "coin": [coin]}]}

    def position_list(self, query: Row) -> Row:
        if self.now() < self._stale[0]:
            return self._stale[1]
        account, unset = self.account, "0.00" if len(self.orders) % 2 else ""  # replies have shown both
        row = {"positionIdx": 0, "side": "Buy" if account.size > 0 else "Sell" if account.size else ""}
        row |= {"size": f"{abs(account.size):f}", "markPrice": f"{account.price:f}", "leverage": self.leverage}
        row |= {"stopLoss": str(account.stop or unset), "takeProfit": str(account.target or unset)}
        empty_long = row | {"positionIdx": 1, "side": "", "size": "0"}
        return {"list": [empty_long, row | {"positionIdx": 2}] if self.hedged else [row]}

    def position_set_leverage(self, body: Row) -> Row:
        if body["buyLeverage"] == self.leverage:
            raise ApiError(110043, "Set leverage not modified")
        self.leverage = body["buyLeverage"]
        return {}

    def position_trading_stop(self, body: Row) -> Row:
        account = self.account
        if not account.size:
            raise ApiError(10001, "can not set tp/sl/ts for zero position")
        stop, target = self._levels(body, account.size)
        levels = stop or account.stop, target or account.target
        if levels == (account.stop, account.target):
            raise ApiError(34040, "not modified")
        account.stop, account.target = levels
        return {}

    def order_create(self, body: Row) -> Row:
        account, fault, link = self.account, body["fault"], body["orderLinkId"]
        if fault in ("delayed", "under way"):
            arrival = self.now() + (4000 if fault == "delayed" else 300)
            self._in_flight.append((arrival, body | {"fault": None, "is_listed": fault == "under way"}))
            return {"orderId": "", "orderLinkId": link}
        quantity, side = Decimal(body["qty"]), 1 if body["side"] == "Buy" else -1
        if (
            not isinstance(body["qty"], str)
            or quantity <= 0
            or quantity % LOT
            or not re.fullmatch(r"[\w-]{1,36}", link)
        ):
            raise ApiError(10001, "params error")
        if self.hedged:
            raise ApiError(10001, "position idx not match position mode")
        stop, target = self._levels(body, side)
        if body.get("reduceOnly"):
            if stop or target or side * account.size >= 0:
                raise ApiError(110017, "current position is zero, cannot fix reduce-only order qty")
            quantity = min(quantity, abs(account.size))
        elif quantity * account.price * (1 / Decimal(self.leverage) + 2 * account.fee) > account.cash:
            raise ApiError(110007, "ab not enough for new order")
        if any(order["orderLinkId"] == link for order in self.orders):  # last, so that other refusals can mask it
            raise ApiError(110072, "OrderLinkedID is duplicate")

        lots = {"partial": quantity / LOT // 2, "unfilled": 0}.get(fault, quantity / LOT)
        order = body | {"orderId": f"order-{len(self.orders)}", "createdTime": str(self.now()), "stopOrderType": ""}
        order |= {"orderStatus": "Filled" if lots * LOT == quantity else "Cancelled", "cumExecQty": str(lots * LOT)}
        self.orders.append(order | {"position before": account.size})
        sequence = len(account.ledger) + 1
        for part in filter(None, (lots // 3, lots - lots // 3)):  # several executions, of one time and sequence
            account.fill(side * part * LOT, orderLinkId=link, seq=sequence)
        if lots and not body.get("reduceOnly"):
            account.stop, account.target = ZERO if fault == "stop lost" else stop, target
        self._hidden_until[link] = self.now() + {"unlisted": 15_000, "long unlisted": 50_000}.get(fault, 0)
        return {"orderId": order["orderId"], "orderLinkId": link}

    def _levels(self, body: Row, side: Any) -> tuple[Decimal, Decimal]:
        stop, target = (Decimal(body.get(name, 0)) for name in ("stopLoss", "takeProfit"))
        if stop % TICK or target % TICK or ((stop or target) and body["tpslMode"] != "Full"):
            raise ApiError(10001, "params error")
        if (stop and side * (stop - self.account.price) >= 0) or (target and side * (target - self.account.price) <= 0):
            raise ApiError(10001, "StopLoss or TakeProfit is on the wrong side of base_price")
        return stop, target

    def order_realtime(self, query: Row) -> Row:
        if "orderLinkId" in query:  # every fifth is forgotten, as after a restart
            kept = [order for place, order in enumerate(self.orders) if place % 5]
            new = [body | {"orderStatus": "New", "cumExecQty": "0"} for _, body in self._in_flight if body["is_listed"]]
            return self._found(query, kept + new)
        levels = {"StopLoss": self.account.stop, "TakeProfit": self.account.target}
        exits = [{"orderStatus": "Untriggered", "stopOrderType": kind} for kind, level in levels.items() if level]
        return self._paged(self.resting + exits, query)

    def order_history(self, query: Row) -> Row:
        return self._found(query, self.orders)

    def execution_list(self, query: Row) -> Row:
        start, rows = int(query["startTime"]), []
        for row in reversed(self.account.ledger):
            if int(row["execTime"]) < start:
                break
            rows += [row] * (int(row["execTime"]) <= start + _WEEK and self._is_listed(row))
        return self._paged(rows, query)

    def _found(self, query: Row, orders: list[Row]) -> Row:
        found = [order for order in orders if order["orderLinkId"] == query["orderLinkId"] and self._is_listed(order)]
        return {"list": [{name: str(value) for name, value in order.items()} for order in found], "nextPageCursor": ""}

    def _is_listed(self, row: Row) -> bool:
        return self._hidden_until.get(row["orderLinkId"], 0) <= self.now()

    def _paged(self, rows: list[Row], query: Row) -> Row:
        """Bybit's cursors come percent-encoded, and go back as they came. The last page with rows has one too."""
        first = int(query.get("cursor", "0:").split(":")[0])
        last = first + min(int(query["limit"]), self.page)
        return {"list": rows[first:last], "nextPageCursor": f"{last}%3A2" if first < len(rows) else ""}
