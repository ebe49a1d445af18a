"""A linear perpetual on a unified Bybit account, in one-way mode.

ccxt signs and sends, but its unified calls are passed by: they take floats, and leave funding, liquidations and
part-filled orders out of what they list.
"""

import os
from decimal import Decimal
from typing import Any

from hojae.data.errors import InputError
from hojae.feeds.clock import DAY, UnavailableError
from hojae.feeds.exchange import NOT_MODIFIED, Exchange, RefusedError
from hojae.trading.live.venue import FUNDING, ZERO, Fill, Holding, Order, exact, plain

DUPLICATE_ID = 110072
_UNCHANGED = (NOT_MODIFIED, 110043)  # the levels, or the leverage, are already so
_UNDER_WAY = ("Created", "New", "PartiallyFilled")
_KINDS = {
    "Funding": FUNDING,
    "BustTrade": "liquidation",
    "AdlTrade": "deleveraging",
    "StopLoss": "stop",
    "TakeProfit": "target",
}


def read_keys(mode: str) -> tuple[str, str]:
    """Each mode has variables of its own, so that a live key is never picked up by accident."""
    key, secret = (f"HOJAE_{mode.upper()}_{part}" for part in ("KEY", "SECRET"))
    keys = os.environ.get(key, "").strip(), os.environ.get(secret, "").strip()
    if not all(keys):
        raise InputError(f"{mode} mode needs a Bybit API key; set {key} and {secret} in the environment")
    if not (keys[0].isascii() and keys[0].isalnum()):
        raise InputError(f"{key} holds more than letters and digits; copy it again")
    return keys


class Bybit:
    def __init__(self, exchange: Exchange, leverage: float) -> None:
        self._exchange, self._client = exchange, exchange.client
        self._market = {"category": "linear", "symbol": exchange.market["id"]}
        self._wanted_leverage, self._leverage = round(exact(leverage), 2), ZERO

    def account(self) -> str:
        """The account's id. Demo trading has no such call."""
        about = self._exchange.ask(self._client.privateGetV5UserQueryApi)["result"]
        if int(about["readOnly"]):
            raise InputError("the API key is read-only; make one that may trade contracts")
        return str(about["userID"])

    def quote(self) -> Decimal:
        return exact(self._exchange.last_price())

    def balance(self) -> Decimal:
        coin = self._exchange.market["settle"]
        reply = self._exchange.ask(
            self._client.privateGetV5AccountWalletBalance, {"accountType": "UNIFIED", "coin": coin}
        )
        coins = [row for account in reply["result"]["list"] for row in account["coin"] if row["coin"] == coin]
        return exact(coins[0]["equity"]) if coins else ZERO

    def holding(self) -> Holding:
        rows = self._first_page("privateGetV5PositionList")
        if any(int(row["positionIdx"]) for row in rows):
            raise InputError(f"{self._market['symbol']} is in hedge mode on this account; switch it to one-way mode")
        if not rows:  # a query by symbol has a row even when flat
            raise UnavailableError("bybit listed no position")
        [row] = rows
        self._leverage = exact(row["leverage"])
        return Holding(
            _signed(row["side"], row["size"]), *map(exact, (row["stopLoss"], row["takeProfit"], row["markPrice"]))
        )

    def fills(self, since: int) -> list[Fill]:
        weeks = range(since, self._exchange.clock.now() + 1, 7 * DAY)  # one query spans no more
        return [
            Fill(
                int(row["execTime"]),
                int(row.get("seq") or 0),
                row["execId"],
                row["orderLinkId"],
                _KINDS.get(row["execType"]) or _KINDS.get(row["stopOrderType"], "trade"),
                _signed(row["side"], row["execQty"]),
                exact(row["execPrice"]),
                exact(row["execFee"]),
            )
            for week in weeks
            for row in self._all_pages("privateGetV5ExecutionList", startTime=week, limit=100)
        ]

    def other_orders(self) -> list[str]:
        return [
            f"{row['side']} {row['qty']} ({row['orderId']})"
            for row in self._all_pages("privateGetV5OrderRealtime", limit=50)
            if row["stopOrderType"] not in ("StopLoss", "TakeProfit")
        ]

    def prepare(self) -> None:
        if self._leverage not in (ZERO, self._wanted_leverage):  # portfolio margin has none
            leverage = plain(self._wanted_leverage)
            self._change("privatePostV5PositionSetLeverage", buyLeverage=leverage, sellLeverage=leverage)

    def send(self, order: Order) -> None:
        request = {
            "side": "Buy" if order.quantity > 0 else "Sell",
            "orderType": "Market",
            "qty": plain(abs(order.quantity)),
            "orderLinkId": order.id,
            "positionIdx": 0,
        }
        if order.reason != "entry":
            request["reduceOnly"] = True
        else:
            request |= _levels(order.stop, order.target)
        self._exchange.send(self._client.privatePostV5OrderCreate, self._market | request)

    def filled(self, order: Order) -> Decimal | None:
        # The first forgets finished orders when Bybit restarts, and the second lags.
        for listing in ("privateGetV5OrderRealtime", "privateGetV5OrderHistory"):
            for row in self._first_page(listing, orderLinkId=order.id):
                if row["orderStatus"] in _UNDER_WAY:
                    raise UnavailableError(f"the order {order.id} is still under way")
                return exact(row["cumExecQty"])
        return None

    def set_levels(self, stop: Decimal = ZERO, target: Decimal = ZERO) -> None:
        self._change("privatePostV5PositionTradingStop", positionIdx=0, **_levels(stop, target))

    def _change(self, method: str, **request: Any) -> None:
        try:
            self._exchange.ask(getattr(self._client, method), self._market | request)
        except RefusedError as error:
            if error.code not in _UNCHANGED:
                raise

    def _first_page(self, method: str, **query: Any) -> list[dict[str, Any]]:
        return self._exchange.ask(getattr(self._client, method), self._market | query)["result"]["list"]

    def _all_pages(self, method: str, **query: Any) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        while True:
            page = self._exchange.ask(getattr(self._client, method), self._market | query)["result"]
            rows += page["list"]
            if not page["list"] or page.get("nextPageCursor") in (None, "", query.get("cursor")):
                return rows
            query["cursor"] = page["nextPageCursor"]


def _signed(side: str, size: str) -> Decimal:
    return -exact(size) if side == "Sell" else exact(size)


def _levels(stop: Decimal, target: Decimal) -> dict[str, Any]:
    """Full mode follows the position's size, so a partial fill is covered exactly."""
    levels = {name: plain(level) for name, level in (("stopLoss", stop), ("takeProfit", target)) if level}
    return levels | {"tpslMode": "Full"}
