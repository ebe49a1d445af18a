"""A bar of an account whose order is worked: a slice at each candle's open, with the stop live throughout.

One order is worked for each close. If a position is closed to make way for another, it goes at once.
"""

from typing import NamedTuple

from hojae.trading.backtest.account import NO_TRADE, Account, Candle, Trade, act, closed, is_under_margin, through
from hojae.trading.policy.orders import (
    FLAT,
    STAY,
    Advice,
    Position,
    Terms,
    compilable,
    enter,
    entry_slice,
    is_between_levels,
    next_slice,
    review,
    whole_lots,
)


class Work(NamedTuple):
    reason: int  # of an exit; STAY for an entry
    whole: Position  # that is being opened or closed; flat once there is nothing to do
    closed: Trade  # an exit's slices so far


NO_WORK = Work(STAY, FLAT, NO_TRADE)


@compilable
def begin(terms: Terms, account: Account, advice: Advice, price: float) -> tuple[Account, Trade, Work]:
    """As `act`, but the order is only planned. An entry's size and levels come from this quote."""
    reason, _ = review(terms, advice, account.position)
    if account.position.side and reason != STAY and not advice.enter:
        return account, NO_TRADE, Work(reason, account.position, NO_TRADE)
    account, trade = act(terms, account, Advice(0, advice.keep, advice.exposure, advice.stop, advice.close), price)
    return (
        account,
        trade,
        Work(STAY, FLAT if account.position.side else enter(terms, advice, account.cash, price), NO_TRADE),
    )


@compilable
def work_through(
    terms: Terms, account: Account, work: Work, bought: float, sold: float, candle: Candle
) -> tuple[Account, Trade, Work]:
    """As `through`, after the candle's slice. `bought` and `sold` are the shares due of a purchase and of a sale."""
    if work.whole.side and not (account.position.side and is_under_margin(terms, account, candle.open)):
        share = bought if (work.whole.side > 0) == (work.reason == STAY) else sold
        if work.reason != STAY:
            account, work = _reduced(terms, account, work, share, candle.open)
            if not account.position.side:
                return account, work.closed, NO_WORK
        elif is_between_levels(work.whole, candle.open):
            account = _increased(terms, account, work.whole, share, candle.open)
            work = work if share < 1 else NO_WORK
        else:
            work = NO_WORK
    account, trade = through(terms, account, candle)
    return (account, trade, work) if trade.reason == STAY else (account, _joined(terms, work.closed, trade), NO_WORK)


@compilable
def _increased(terms: Terms, account: Account, wanted: Position, share: float, quote: float) -> Account:
    held = account.position
    quantity = entry_slice(terms, wanted, held, share, terms.min_value / quote, quote, account.cash)
    if not quantity:
        return account
    value, total = quantity * quote * (1 + wanted.side * terms.slippage), whole_lots(terms, held.quantity + quantity)
    position = Position(wanted.side, total, (held.quantity * held.price + value) / total, wanted.stop, wanted.target, 0)
    return Account(account.cash - value * terms.fee, position, account.funding)


@compilable
def _reduced(terms: Terms, account: Account, work: Work, share: float, quote: float) -> tuple[Account, Work]:
    held = account.position
    quantity = next_slice(terms, work.whole.quantity, work.closed.quantity, share, terms.min_value / quote)
    if not quantity:
        return account, work
    is_last = share >= 1 or quantity >= held.quantity * (1 - 1e-9)
    quantity = held.quantity if is_last else quantity
    funding = account.funding * quantity / held.quantity
    after, trade = closed(terms, Account(account.cash, _sized(held, quantity), funding), work.reason, quote, False)
    if not is_last:
        after = Account(
            after.cash, _sized(held, whole_lots(terms, held.quantity - quantity)), account.funding - funding
        )
    return after, Work(work.reason, work.whole, _joined(terms, work.closed, trade))


@compilable
def _sized(held: Position, quantity: float) -> Position:
    return Position(held.side, quantity, held.price, held.stop, held.target, held.bars)


@compilable
def _joined(terms: Terms, before: Trade, last: Trade) -> Trade:
    """Two parts of one position as one trade, which ends for the last part's reason."""
    quantity = whole_lots(terms, before.quantity + last.quantity)
    return Trade(
        last.reason,
        last.side,
        quantity,
        last.entry_price,
        last.exit_price + (before.exit_price - last.exit_price) * before.quantity / quantity,
        before.fees + last.fees,
        before.slippage + last.slippage,
        before.funding + last.funding,
        last.forfeit,
        before.profit + last.profit,
        last.ambiguous,
    )
