"""One bar of one account: fills, stops, targets, funding and liquidation. Margin is cross: all cash backs the position.

Like the orders, these functions run as they are for paper trading, and are compiled into the backtest's loop.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hojae.trading.policy.orders import (
    FLAT,
    LIQUIDATION,
    STAY,
    STOP,
    TARGET,
    Advice,
    Position,
    Terms,
    compilable,
    enter,
    review,
)


class Candle(NamedTuple):
    """A decision bar or one of its finer bars. Funding is what one unit held long pays."""

    open: float
    high: float
    low: float
    close: float
    funding_within: float = 0.0
    funding_after: float = 0.0  # at the close, or in a gap before the next candle


class Account(NamedTuple):
    cash: float  # without the open position's gain
    position: Position = FLAT
    funding: float = 0.0  # that the open position has paid so far


class Trade(NamedTuple):
    reason: int
    side: int
    quantity: float
    entry_price: float
    exit_price: float
    fees: float
    slippage: float
    funding: float
    forfeit: float  # what a liquidation took; below zero where the exchange bore a loss beyond the account
    profit: float  # after all of those
    ambiguous: bool  # the candle reached the target too, and the worse exit was assumed


NO_TRADE = Trade(STAY, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, False)


def step(terms: Terms, account: Account, advice: Advice, candles: Sequence[Candle]) -> tuple[Account, list[Trade]]:
    """Act on the last close's advice at the first candle's open, and live through one decision bar."""
    account, trade = act(terms, account, advice, candles[0].open)
    trades = [trade]
    for candle in candles:
        account, trade = through(terms, account, candle)
        trades.append(trade)
    return aged(account), [trade for trade in trades if trade.reason != STAY]


@compilable
def act(terms: Terms, account: Account, advice: Advice, price: float) -> tuple[Account, Trade]:
    """Close, trail or open at a quote, as the policy says."""
    trade, held = NO_TRADE, account.position
    if held.side:
        reason, stop = review(terms, advice, held)
        if reason == STAY:
            trailed = Position(held.side, held.quantity, held.price, stop, held.target, held.bars)
            return Account(account.cash, trailed, account.funding), trade
        account, trade = closed(terms, account, reason, price)
    return opened(terms, account, enter(terms, advice, account.cash, price)), trade


@compilable
def through(terms: Terms, account: Account, candle: Candle) -> tuple[Account, Trade]:
    """Hold the position through a candle, or up to the exit that the candle triggers."""
    held = account.position
    if not held.side:
        return account, NO_TRADE
    reason, quote, ambiguous = _exit(terms, account, candle)
    units = held.side * held.quantity
    if reason == STAY:
        return _paid(account, units * (candle.funding_within + candle.funding_after)), NO_TRADE
    if quote != candle.open:  # nobody knows whether funding or the exit came first, so only a cost counts
        account = _paid(account, max(units * candle.funding_within, 0.0))
    return closed(terms, account, reason, quote, ambiguous)


@compilable
def opened(terms: Terms, account: Account, position: Position) -> Account:
    return Account(account.cash - position.quantity * position.price * terms.fee, position, 0.0)


@compilable
def closed(terms: Terms, account: Account, reason: int, quote: float, ambiguous: bool = False) -> tuple[Account, Trade]:
    held = account.position
    if is_under_margin(terms, account, quote):  # the price gapped past whatever was meant to happen first
        reason = LIQUIDATION
    fee, slip = terms.fee, terms.slippage
    if reason == TARGET and terms.limit_target:
        fee, slip = terms.maker_fee, 0.0
    price = quote * (1 - held.side * slip)
    gain = held.side * held.quantity * (price - held.price)
    left = account.cash + gain - held.quantity * price * fee
    forfeit = left if reason == LIQUIDATION or left < 0 else 0.0
    fees = held.quantity * (held.price * terms.fee + price * fee)
    slippage = held.quantity * (held.price * terms.slippage / (1 + held.side * terms.slippage) + quote * slip)
    profit = gain - fees - account.funding - forfeit
    return Account(left - forfeit, FLAT, 0.0), Trade(
        reason, held.side, held.quantity, held.price, price, fees, slippage, account.funding, forfeit, profit, ambiguous
    )


@compilable
def aged(account: Account) -> Account:
    """The account once a decision bar has closed."""
    held = account.position
    older = Position(held.side, held.quantity, held.price, held.stop, held.target, held.bars + abs(held.side))
    return Account(account.cash, older, account.funding)


@compilable
def equity(account: Account, price: float) -> float:
    held = account.position
    return account.cash + held.side * held.quantity * (price - held.price)


@compilable
def _exit(terms: Terms, account: Account, candle: Candle) -> tuple[int, float, bool]:
    """Which exit a candle triggers, at what quote, and whether the candle left the order of two in doubt."""
    held = account.position
    side = held.side
    worst, best = (candle.low, candle.high) if side > 0 else (candle.high, candle.low)
    reason, level = STAY, 0.0
    if held.stop and side * (worst - held.stop) <= 0:
        reason, level = STOP, held.stop
    if is_under_margin(terms, account, level if reason == STOP else worst):
        reason = LIQUIDATION
        level = (side * held.price - account.cash / held.quantity) / (side - terms.maintenance_margin)
    if reason != STAY and side * (candle.open - level) <= 0:
        return reason, candle.open, False

    reached = False
    if held.target:
        # A touch triggers a market order, but the queue ahead of a resting one is only surely gone beyond it.
        beyond = side * (best - held.target)
        reached = beyond > 0 or (beyond == 0 and not terms.limit_target)
        if reached and side * (candle.open - held.target) >= 0:
            return TARGET, held.target if terms.limit_target else candle.open, False
    if reason == STAY and reached:
        return TARGET, held.target, False
    return reason, level, reached


@compilable
def is_under_margin(terms: Terms, account: Account, price: float) -> bool:
    return not terms.spot and equity(account, price) <= terms.maintenance_margin * account.position.quantity * price


@compilable
def _paid(account: Account, funding: float) -> Account:
    return Account(account.cash - funding, account.position, account.funding + funding)
