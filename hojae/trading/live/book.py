"""The loop's own trades, worked out from the ledger's fills. Other people's fills count only where they close one."""

from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

from hojae.trading.live.venue import FUNDING, SIDES, ZERO, Fill, Order, sign

if TYPE_CHECKING:
    from hojae.trading.policy.orders import Position


@dataclass
class Trade:
    entry: Order  # with the stop where it now belongs
    entry_time: int
    quantity: Decimal = ZERO  # that was filled
    left: Decimal = ZERO  # that is still open
    entry_value: Decimal = ZERO
    exit_value: Decimal = ZERO
    fees: Decimal = ZERO
    funding: Decimal = ZERO
    exit_time: int | None = None
    reason: str | None = None

    @property
    def side(self) -> int:
        return sign(self.entry.quantity)

    @property
    def direction(self) -> str:
        return SIDES[self.side]

    @property
    def price(self) -> Decimal:
        """The mean of the entry's fills."""
        return self.entry_value / self.quantity

    def position(self, bars: int = 0) -> "Position":
        """As the policy sees it, after so many closes."""
        from hojae.trading.policy.orders import Position  # which loads numba, and `hojae status` need not

        numbers = self.left, self.price, self.entry.stop, self.entry.target
        return Position._make([self.side, *map(float, numbers), bars])

    def profit(self, price: Decimal = ZERO) -> Decimal:
        """After costs, with what is still open valued at `price`."""
        return self.side * (self.exit_value + self.left * price - self.entry_value) - self.fees - self.funding


class Book:
    def __init__(self) -> None:
        self.trades: list[Trade] = []
        self._settled = ZERO  # the profit of all trades but the last
        self._added = ZERO  # by someone else, to the open position

    @property
    def held(self) -> Trade | None:
        return self.trades[-1] if self.trades and self.trades[-1].left else None

    @property
    def quantity(self) -> Decimal:
        return self.held.side * self.held.left if self.held else ZERO

    def entered_at(self, bar: int) -> list[Trade]:
        """The latest close's trades. There are two if a slice arrived just after its position's stop had fired."""
        return [trade for trade in self.trades[-2:] if trade.entry.bar == bar]

    def profit(self, price: Decimal = ZERO) -> Decimal:
        return self._settled + (self.trades[-1].profit(price) if self.trades else ZERO)

    def enter(self, fill: Fill, order: Order | None) -> None:
        """Book the next fill; `order` is the loop's own that it belongs to, if any."""
        size = abs(fill.quantity)
        if order and order.reason == "entry":
            if not self.held and not (self.trades and self.trades[-1].entry.id == order.id):
                self._settled, self._added = self.profit(), ZERO
                self.trades.append(Trade(order, fill.time))
            trade = self.trades[-1]
            trade.quantity += size
            trade.left += size
            trade.entry_value += size * fill.price
            trade.fees += fill.fee
        elif not (held := self.held):
            return
        elif fill.kind == FUNDING:
            held.funding += fill.fee * held.left / (held.left + self._added)
        elif sign(fill.quantity) == held.side:
            self._added += size
        else:
            theirs = ZERO if order else min(size, self._added)
            ours = min(size - theirs, held.left)
            self._added -= theirs
            held.left -= ours
            held.exit_value += ours * fill.price
            held.fees += fill.fee * ours / size
            if not held.left:
                held.exit_time = fill.time
                held.reason = order.reason if order else "by hand" if fill.kind == "trade" else fill.kind
