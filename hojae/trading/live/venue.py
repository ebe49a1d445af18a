"""What the loop needs of a place to trade, be it Bybit or paper."""

from decimal import Decimal
from typing import Any, NamedTuple, Protocol, Self

ZERO = Decimal(0)
FUNDING = "funding"
SIDES = {1: "long", -1: "short"}


class Order(NamedTuple):
    """A market order. An entry carries its levels; an exit can only reduce a position."""

    id: str
    bar: int  # the close at which it was decided
    reason: str  # "entry", or why the position is closed
    quantity: Decimal  # below zero to sell
    stop: Decimal = ZERO  # zero for none
    target: Decimal = ZERO


class Fill(NamedTuple):
    """A line of the exchange's ledger: an execution, or a payment of funding."""

    time: int
    sequence: int  # orders the fills of one millisecond
    id: str
    order_id: str
    kind: str  # trade, stop, target, liquidation, deleveraging or funding
    quantity: Decimal  # below zero if sold; for funding, the position
    price: Decimal
    fee: Decimal  # paid; below zero if received


class Holding(NamedTuple):
    """The account's whole position in the symbol, whoever made it."""

    quantity: Decimal  # below zero if short
    stop: Decimal
    target: Decimal
    price: Decimal  # to value it at


class Rules(NamedTuple):
    """What the market allows of an order."""

    lot: Decimal
    tick: Decimal
    least: Decimal
    most: Decimal  # of a market order
    least_value: Decimal

    @classmethod
    def of(cls, market: dict[str, Any]) -> Self:
        """From ccxt's description, which leaves out two of Bybit's limits."""
        steps, limits, bybit = market["precision"], market["limits"], market["info"].get("lotSizeFilter", {})
        most = bybit.get("maxMktOrderQty") or limits["amount"]["max"] or "Infinity"
        value = bybit.get("minNotionalValue") or limits["cost"]["min"]
        return cls(*map(exact, (steps["amount"], steps["price"], limits["amount"]["min"], most, value)))


class Venue(Protocol):
    def quote(self) -> Decimal:
        """The last price."""

    def balance(self) -> Decimal:
        """The most that the loop could have to trade with."""

    def holding(self) -> Holding: ...

    def fills(self, since: int) -> list[Fill]: ...

    def other_orders(self) -> list[str]:
        """Open orders, but for the position's own stop and target, in words."""

    def prepare(self) -> None:
        """Make the account ready for an entry."""

    def send(self, order: Order) -> None:
        """Hand an order over. After an `UnavailableError`, nobody knows whether it arrived."""

    def filled(self, order: Order) -> Decimal | None:
        """How much of a finished order was filled; None if it is not found. One under way is unavailable."""

    def set_levels(self, stop: Decimal = ZERO, target: Decimal = ZERO) -> None:
        """One that is zero stays as it is."""


def exact(number: float | str | None) -> Decimal:
    """The decimal that a float prints as. Bybit writes a missing number as empty text."""
    return Decimal(str(number or 0))


def plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def levels_in_words(stop: Decimal, target: Decimal) -> str:
    return ", ".join(f"{name} {plain(level)}" for name, level in (("stop", stop), ("target", target)) if level)


def sign(number: Decimal) -> int:
    return (number > 0) - (number < 0)
