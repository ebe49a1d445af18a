"""The matching engine behind the stand-in Bybit: one position in one perpetual. It shares no code with hojae."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pandas as pd

ZERO = Decimal(0)
Row = dict[str, Any]


class Account:
    """Within a bar the price stands at its open. As the bar ends, its range triggers the stop, or else the target."""

    fee, slippage = Decimal("0.00055"), Decimal("0.0001")

    def __init__(self, bars: pd.DataFrame, funding: pd.DataFrame | None, now: Callable[[], int], cash: float) -> None:
        self.now, self.cash = now, Decimal(str(cash))
        self.opens = bars.time.to_numpy("datetime64[ms]").astype(int)
        self.step = int(min(self.opens[1:] - self.opens[:-1]))
        self.candles = bars[["open", "high", "low", "close", "volume"]].to_numpy().tolist()
        times = [] if funding is None else funding.time.to_numpy("datetime64[ms]").astype(int).tolist()
        self.rates = dict(zip(times, [] if funding is None else funding.rate.tolist(), strict=True))
        self.size = self.entry = self.stop = self.target = ZERO
        self.ledger: list[Row] = []
        self._bar = max(0, int(self.opens.searchsorted(now(), "right")) - 1)
        self.price = self._prices()[0]

    def catch_up(self) -> None:
        while self._bar + 1 < len(self.opens) and self.opens[self._bar + 1] <= self.now():
            (_, high, low, close), end = self._prices(), int(self.opens[self._bar]) + self.step
            self._trigger(low, high, end - 1)
            if self.size and end in self.rates:
                self._record(
                    self.size, close, self.size * close * Decimal(str(self.rates[end])), end, execType="Funding"
                )
            self._bar += 1
            self.move(self._prices()[0], int(self.opens[self._bar]))

    def move(self, price: Decimal, time: int | None = None) -> None:
        """Jump to a price. A level that it passes fills there."""
        self.price = price
        self._trigger(price, price, time or self.now(), jump=True)

    def fill(self, quantity: Decimal, quote: Decimal | None = None, time: int | None = None, **marks: Any) -> None:
        price = (quote or self.price) * (1 + self.slippage.copy_sign(quantity))
        closed = min(abs(quantity), abs(self.size)) if quantity * self.size < 0 else ZERO
        self.cash += closed.copy_sign(self.size) * (price - self.entry)
        kept, opened = abs(self.size) - closed, abs(quantity) - closed
        if not kept:
            self.stop = self.target = ZERO
        self.entry = (kept * self.entry + opened * price) / (kept + opened) if kept + opened else ZERO
        self.size += quantity
        self._record(quantity, price, abs(quantity) * price * self.fee, time or self.now(), **marks)

    def _trigger(self, low: Decimal, high: Decimal, time: int, jump: bool = False) -> None:
        long = self.size > 0
        if self.stop and (low <= self.stop if long else high >= self.stop):
            self.fill(-self.size, low if jump else self.stop, time, stopOrderType="StopLoss")
        elif self.target and (high >= self.target if long else low <= self.target):
            self.fill(-self.size, low if jump else self.target, time, stopOrderType="TakeProfit")

    def _record(self, quantity: Decimal, price: Decimal, fee: Decimal, time: int, **marks: Any) -> None:
        self.cash -= fee
        number = len(self.ledger) + 1
        row = {
            "execId": f"exec-{number}",
            "seq": number,
            "execTime": str(time),
            "side": "Buy" if quantity > 0 else "Sell",
        }
        row |= {"execQty": f"{abs(quantity):f}", "execPrice": f"{price:f}", "execFee": f"{fee:f}"}
        self.ledger.append(row | {"execType": "Trade", "stopOrderType": "UNKNOWN", "orderLinkId": ""} | marks)

    def _prices(self) -> list[Decimal]:
        return [Decimal(str(price)) for price in self.candles[self._bar][:4]]
