"""Working an order in slices, a minute apart.

The whole order is journalled before its first slice. Each step then sends what is due, less what the ledger shows
filled, so it does not matter where an earlier step broke off. Stops, halts and `flatten` do not come through here.
"""

from decimal import Decimal

import pandas as pd

from hojae.data.errors import InputError
from hojae.feeds.clock import DAY, MINUTE, SECOND, UnavailableError
from hojae.feeds.exchange import SETTLED, Exchange, RefusedError
from hojae.feeds.store import to_times
from hojae.trading.execution.minutes import every_minute
from hojae.trading.execution.schedule import Schedule
from hojae.trading.execution.settings import STEPS
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.broker import Broker
from hojae.trading.live.guards import halt
from hojae.trading.live.journal import Journal, Worked
from hojae.trading.live.venue import ZERO, exact, plain, sign
from hojae.trading.policy.orders import FLAT, Position, Terms, entry_slice, is_between_levels, next_slice

FILLED = "filled"
_HISTORY = DAY + 60 * MINUTE  # what a policy sees, and some more in case its first minutes had no trade


class Worker:
    def __init__(
        self,
        schedule: Schedule | None,
        prices: Exchange,
        broker: Broker,
        journal: Journal,
        alerts: Alerts,
        terms: Terms,
        patience: float,
    ) -> None:
        """An entry is given up `patience` seconds after its time. With no schedule, only one under way is finished."""
        self.schedule, self._prices, self._clock, self._broker = schedule, prices, prices.clock, broker
        self._journal, self._alerts, self._terms, self._patience = journal, alerts, terms, patience
        self._planned: tuple[tuple[int, int], list[float]] | None = None  # a policy's shares, by close and step

    @property
    def order(self) -> Worked | None:
        """The one under way."""
        return next((order for order in self._journal.worked(1) if order.outcome is None), None)

    def begin(self, bar: int, reason: str, quantity: Decimal, stop: Decimal = ZERO, target: Decimal = ZERO) -> None:
        assert self.schedule
        self._journal.begin_work(Worked(bar, reason, quantity, stop, target, self.schedule.minutes))
        self.advance(bar)

    def advance(self, latest_close: int) -> None:
        """Send the slice that is due, if any, and note it if the order has come to an end."""
        if not (order := self.order):
            return
        if outcome := self._open(order, latest_close) if order.reason == "entry" else self._close(order):
            if order.reason == "entry":
                filled = sum((trade.quantity for trade in self._journal.book.entered_at(order.bar)), ZERO)
                ending = "" if outcome == FILLED else f"; the rest is dropped, since {outcome}"
                self._alerts.tell(f"The entry has filled {plain(filled)} of {plain(abs(order.quantity))}{ending}")
            self._journal.end_work(order.bar, outcome)

    def pause(self) -> float:
        """Seconds until the next slice may be due."""
        return (self._prices.finished(MINUTE) + MINUTE + SETTLED - self._clock.now()) / SECOND

    def _open(self, order: Worked, latest_close: int) -> str | None:
        if ending := self._ending(order, latest_close):
            return ending
        if self._broker.mismatch():  # perhaps a slice that the ledger does not list yet
            return None
        share, price, held = self._share(order), self._broker.venue.quote(), self._broker.held
        wanted = Position._make(
            [sign(order.quantity), *map(float, (abs(order.quantity), price, order.stop, order.target)), 0]
        )
        if not is_between_levels(wanted, float(price)):
            return "the price has passed its stop or target"
        position = held.position() if held else FLAT
        cash = self._journal.get("capital") + float(self._journal.book.profit(exact(position.price)))
        if not (quantity := entry_slice(self._terms, wanted, position, share, self._least(price), float(price), cash)):
            return None if share < 1 else "it is below the smallest order, or beyond the cash"
        # A slice sets the levels of the whole position, so it must not undo one that was moved by hand.
        stop, target = self._broker.holding.stop or order.stop, self._broker.holding.target or order.target
        try:
            self._broker.open(order.bar, wanted.side * exact(quantity), stop, target)
        except RefusedError as error:
            return f"the exchange refused a slice: {error}"
        return self._ending(order, latest_close)

    def _ending(self, order: Worked, latest_close: int) -> str | None:
        trades, now = self._journal.book.entered_at(order.bar), self._clock.now()
        if sum(trade.quantity for trade in trades) >= abs(order.quantity):
            return FILLED
        if any(trade.left < trade.quantity for trade in trades):
            return "the position has been closed or cut"
        if latest_close > order.bar or now > order.bar + order.minutes * MINUTE + self._patience * SECOND:
            return "its time has passed"
        return halt(self._journal, now)

    def _close(self, order: Worked) -> str | None:
        """However late it is, an exit is finished."""
        if held := self._broker.held:
            total, share = abs(order.quantity), self._share(order)
            if share >= 1:
                self._broker.close(order.reason)
            else:
                least = self._least(self._broker.venue.quote())
                if quantity := next_slice(self._terms, float(total), float(total - held.left), share, least):
                    self._broker.close(order.reason, keep=held.left - exact(quantity))
        return None if self._broker.held else "closed"

    def _least(self, price: Decimal) -> float:
        return max(float(self._broker.rules.least), self._terms.min_value / float(price))

    def _share(self, order: Worked) -> float:
        """What is due by now. If the policy is gone after a restart, or cannot see the market, TWAP's pace holds."""
        minute = max(0, (self._prices.finished(MINUTE) - order.bar) // MINUTE)
        if minute >= order.minutes - 1:
            return 1.0
        start, side = pd.DatetimeIndex(to_times([order.bar])), sign(order.quantity)
        if self.schedule and self.schedule.policy and self.schedule.minutes == order.minutes:
            decided = order.bar + (minute - minute % (order.minutes // STEPS)) * MINUTE
            try:
                if not self._planned or self._planned[0] != (order.bar, decided):
                    shares = self.schedule.due(self._market(order.bar - _HISTORY, decided), start, side)
                    self._planned = (order.bar, decided), shares[0].tolist()
                return self._planned[1][minute]
            except (UnavailableError, InputError) as error:
                self._alerts.tell(f"This slice goes by TWAP, since {error}", alert=False)
        return float(Schedule(order.minutes).due(None, start, side)[0, minute])

    def _market(self, start: int, end: int) -> pd.DataFrame:
        bars = pd.concat([rows for rows, _ in self._prices.bars("1m", start, end)], ignore_index=True)
        if len(bars) < 2 or bars.time.iloc[-1] < to_times([end - MINUTE])[0]:
            raise UnavailableError("the latest minute's bar is missing")
        return every_minute(bars)
