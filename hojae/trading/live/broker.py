"""Orders that happen once, and a position that always has its stop.

An order is journalled before it is sent, under an id made of the symbol, the bar and the leg. Until its outcome is
known nothing else is sent, and if it never arrived, the next try bears the same id, which the exchange takes only once.
"""

from datetime import UTC, datetime
from decimal import Decimal
from itertools import count

from hojae.feeds.clock import DAY, HOUR, SECOND, Clock, UnavailableError
from hojae.feeds.exchange import NotTakenError, RefusedError
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.book import Trade
from hojae.trading.live.bybit import DUPLICATE_ID
from hojae.trading.live.journal import FINISHED, LOST, PENDING, REFUSED, Journal
from hojae.trading.live.venue import ZERO, Holding, Order, Rules, Venue, levels_in_words, plain, sign

# A signed request expires after 5 s, so an order that no list shows after this long is not on its way.
_GIVEN_UP_AFTER = 30 * SECOND
_LOOKS = 10  # for an order's outcome; with their pauses they outlast that time
_TRIES = 3
_READ_BACK_AFTER = (0, 0.2, 1, 3)  # seconds, at each try to set a level; the position can be listed a moment behind
_MOST_EXITS = 10  # in a row, when each fills only in part


class Broker:
    def __init__(self, venue: Venue, journal: Journal, alerts: Alerts, clock: Clock, symbol: str, rules: Rules) -> None:
        self.venue, self.rules, self._symbol = venue, rules, symbol
        self._journal, self._alerts, self._clock = journal, alerts, clock
        self.holding = Holding(ZERO, ZERO, ZERO, ZERO)
        self._difference = ZERO  # between the exchange's position and the loop's own, as last seen

    @property
    def held(self) -> Trade | None:
        return self._journal.book.held

    def reconcile(self) -> None:
        """Bring the journal up to the exchange's ledger, and the exchange's stop up to the journal."""
        try:
            self._settle()
            self._read_fills()
        except UnavailableError:
            self._protect_without_ledger()
            raise
        self._look()
        self._protect()

    def mismatch(self) -> str | None:
        """How the exchange's position differs from the loop's own, if it does."""
        theirs, ours = self.holding.quantity, self._journal.book.quantity
        if theirs == ours:
            return None
        return (
            f"the account holds {plain(theirs)} {self._symbol}, but the loop's own position is {plain(ours)}; "
            "the difference is left alone, and nothing is opened while it lasts"
        )

    def troubles(self) -> dict[str, str]:
        """By kind, as of the last look."""
        troubles = {"position": mismatch} if (mismatch := self.mismatch()) else {}
        if self.held and any(levels := self._lacking(self.held.entry)):
            troubles["levels"] = f"the exchange has not taken the position's {levels_in_words(*levels)}"
        return troubles

    def has_entered(self, bar: int) -> bool:
        has_gone = self._has_gone(order_id := self._id(bar, "open"))
        if not has_gone and self._journal.state(order_id) and self.mismatch():
            raise UnavailableError(f"no list shows the order {order_id}, but the position has changed")
        return has_gone

    def open(self, bar: int, quantity: Decimal, stop: Decimal, target: Decimal) -> None:
        """A bar's entry, or its next slice. What does not fill at once is not chased here."""
        ids = (self._id(bar, f"open{number or ''}") for number in count())
        self._place(Order(next(id for id in ids if not self._has_gone(id)), bar, "entry", quantity, stop, target))
        self._protect()

    def close(self, reason: str, keep: Decimal = ZERO) -> None:
        """Close the loop's own position down to `keep`, and no more than the exchange reports."""
        for _ in range(_MOST_EXITS):
            if not (held := self.held) or held.left <= keep:
                return
            if sign(self.holding.quantity) != held.side:
                raise UnavailableError(self.mismatch() or "")
            ids = (self._id(held.entry.bar, f"close{number}") for number in count(1))
            quantity = -held.side * min(held.left - keep, abs(self.holding.quantity), self.rules.most)
            try:
                self._place(Order(next(id for id in ids if not self._has_gone(id)), held.entry.bar, reason, quantity))
            except RefusedError:
                self._look()  # the stop may have come first
                if self.held:
                    raise
        if self.held and self.held.left > keep:
            raise UnavailableError(f"{plain(self.held.left)} {self._symbol} is still open after {_MOST_EXITS} orders")

    def trail(self, stop: Decimal) -> None:
        self._journal.move_stop(stop)
        self._look()
        self._protect()

    def _id(self, bar: int, leg: str) -> str:
        """At most 36 characters. Another process would make the same, and be refused."""
        return f"hj-{self._symbol[:11]}-{datetime.fromtimestamp(bar / SECOND, UTC):%y%m%d%H%M}-{leg}"

    def _has_gone(self, order_id: str) -> bool:
        state = self._journal.state(order_id)
        return bool(self._journal.fills(order_id)) if state == LOST else state is not None

    def _place(self, order: Order) -> None:
        tried_before, answer = self._journal.state(order.id) is not None, "it was acknowledged"

        def send() -> None:
            nonlocal answer
            self._journal.intend(order, self._clock.now())
            try:
                self.venue.send(order)
            except NotTakenError:
                self._journal.mark(order.id, LOST)
                raise
            except RefusedError as error:
                if tried_before and error.code == DUPLICATE_ID:
                    return  # the earlier try did arrive
                self._journal.mark(order.id, LOST if tried_before else REFUSED)
                raise
            except UnavailableError as error:
                answer = str(error)
                self._alerts.tell(f"The order {order.id} is in doubt ({error}); looking it up", alert=False)

        self._clock.retry(send, _TRIES)
        self._settle()
        self._look()
        if not self._has_gone(order.id):
            raise UnavailableError(f"the exchange does not list the order {order.id} ({answer})")

    def _settle(self) -> None:
        for order, sent in self._journal.pending():
            for look in range(_LOOKS):
                if (state := self._outcome(order, sent)) != PENDING:
                    self._journal.mark(order.id, state)
                    break
                self._clock.sleep(min(0.05 * 3**look, 10))
            else:
                raise UnavailableError(f"the outcome of the order {order.id} is still unknown")

    def _outcome(self, order: Order, sent: int) -> str:
        overdue = self._clock.now() - sent > _GIVEN_UP_AFTER
        try:
            filled = self.venue.filled(order)
        except UnavailableError:
            return PENDING
        self._read_fills()
        booked = sum(abs(fill.quantity) for fill in self._journal.fills(order.id))
        if filled is not None:
            return FINISHED if booked >= filled else PENDING
        if booked == abs(order.quantity) or (booked and overdue):
            return FINISHED
        return LOST if overdue else PENDING

    def _read_fills(self) -> None:
        """Fills can be listed late, so each read goes an hour back, and once an hour a day."""
        now, started = self._clock.now(), self._journal.get("started")
        read = self._journal.get("read_until", started)
        is_thorough = now - read > HOUR
        self._journal.add_fills(self.venue.fills(max(started, read - (DAY if is_thorough else HOUR))))
        if is_thorough:
            self._journal.set("read_until", now)

    def _look(self) -> None:
        """Read the position. It and the fills are listed apart, so a new difference is given a moment to pass."""
        self.holding = self.venue.holding()
        for pause in (0.1, 0.5, 2):
            if self.holding.quantity - self._journal.book.quantity in (ZERO, self._difference):
                break
            self._clock.sleep(pause)
            self._read_fills()
            self.holding = self.venue.holding()
        self._difference = self.holding.quantity - self._journal.book.quantity

    def _protect(self) -> None:
        """Set the levels until they are read back. A position that is past one, or is left with no stop, is closed."""
        for pause in _READ_BACK_AFTER:
            if not (held := self.held) or not any(levels := self._lacking(held.entry)):
                return
            if not (self.holding.stop or pause):
                self._alerts.tell(f"The position has no stop; setting it at {plain(held.entry.stop)}")
            passed = self._set_levels(held.side, *levels)
            self._clock.sleep(pause)
            self._look()
            if passed:
                self.close(passed)
                return
        if self.held and self._lacking(self.held.entry)[0] and not self.holding.stop:
            self.close("stop")

    def _set_levels(self, side: int, stop: Decimal, target: Decimal) -> str | None:
        """One at a time, so that a bad target cannot cost the stop. Returns a level that the price has passed."""
        for name, level, direction in (("stop", stop, -side), ("target", target, side)):
            try:
                if level:
                    self.venue.set_levels(**{name: level})
            except (RefusedError, UnavailableError) as error:
                self._alerts.tell(f"The {name} was not set ({error})", alert=False)
                if direction * (self.venue.quote() - level) >= 0:
                    return name
        return None

    def _protect_without_ledger(self) -> None:
        """While orders or fills cannot be read, a position that may be all the loop's own must still have its stop."""
        entries = [order for order, _ in self._journal.pending() if order.reason == "entry"]
        ours = abs(self._journal.book.quantity) + sum(abs(order.quantity) for order in entries)
        if entry := self.held.entry if self.held else next(iter(entries), None):
            self.holding = self.venue.holding()
            if abs(self.holding.quantity) <= ours and (stop := self._lacking(entry)[0]):
                self.venue.set_levels(stop)

    def _lacking(self, entry: Order) -> tuple[Decimal, Decimal]:
        """The stop and the target that have to be set, or zeros. A tighter stop and a moved target are left."""
        side, (quantity, stop, target, _) = sign(entry.quantity), self.holding
        if sign(quantity) != side:
            return ZERO, ZERO
        return entry.stop if not stop or side * (entry.stop - stop) > 0 else ZERO, ZERO if target else entry.target
