"""One decision: keep or close the open position, and size the next.

These functions run as they are in the trading loop, and are compiled into the backtest's loop. So they take plain
numbers, and 0 stands for a level or limit that is not set, as it does at the exchange.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from hojae.trading.policy.settings import Plan

REASONS = ("stay", "signal", "time", "stop", "target", "liquidation", "end")
STAY, SIGNAL, TIME, STOP, TARGET, LIQUIDATION, END = range(len(REASONS))

_LEFTOVER = 1.5  # in least orders

compilable = register_jitable(forceinline=True, error_model="numpy")


class Grid(NamedTuple):
    """A lot or tick as a ratio of whole numbers: 3 * 1 / 10 is the float nearest to 0.3, and 3 * 0.1 is not."""

    numerator: float
    denominator: float


class Terms(NamedTuple):
    """What orders and accounts need of a plan."""

    fee: float
    maker_fee: float
    slippage: float
    trailing_stop: float
    take_profit: float
    limit_target: bool
    max_bars: int
    spot: bool
    lot: Grid
    tick: Grid
    min_value: float
    maintenance_margin: float


class Advice(NamedTuple):
    """What the policy makes of the history at a bar's close. Sides are 1 for long, -1 for short and 0 for none."""

    enter: int  # the side to open if flat
    keep: int  # the side that may stay open
    exposure: float  # a new position's value over equity
    stop: float  # a new position's distance to its stop
    close: float


class Position(NamedTuple):
    side: int
    quantity: float
    price: float  # of the entry, after slippage
    stop: float
    target: float
    bars: int  # that have closed since the entry


FLAT = Position(0, 0.0, 0.0, 0.0, 0.0, 0)


def terms_of(plan: Plan) -> Terms:
    policy, costs, market = plan.policy, plan.costs, plan.market
    lot, tick = (Grid(*map(float, Fraction(repr(step or 0)).as_integer_ratio())) for step in (market.lot, market.tick))
    return Terms(
        fee=costs.fee,
        maker_fee=costs.maker_fee,
        slippage=costs.slippage,
        trailing_stop=policy.trailing_stop or 0.0,
        take_profit=policy.take_profit or 0.0,
        limit_target=policy.limit_target,
        max_bars=policy.max_bars or 0,
        spot=market.spot,
        lot=lot,
        tick=tick,
        min_value=market.min_value,
        maintenance_margin=market.maintenance_margin,
    )


@compilable
def review(terms: Terms, advice: Advice, position: Position) -> tuple[int, float]:
    """Why to close an open position at market, or STAY; and where its stop now belongs."""
    if advice.keep != position.side:
        return SIGNAL, position.stop
    if terms.max_bars and position.bars >= terms.max_bars:
        return TIME, position.stop
    if terms.trailing_stop:
        trailed = _level(terms, advice.close, -position.side * terms.trailing_stop)
        if position.side * (trailed - position.stop) > 0:
            return STAY, trailed
    return STAY, position.stop


@compilable
def enter(terms: Terms, advice: Advice, equity: float, price: float) -> Position:
    """The position to open at a fresh quote. Flat if none is advised, or if the market takes no order that small."""
    side = advice.enter
    if side == 0:
        return FLAT
    fill = price * (1 + side * terms.slippage)
    # The exposure is of what is left once the entry's fee is paid, so that spot never spends more than it has.
    quantity = whole_lots(terms, equity * advice.exposure / (fill * (1 + advice.exposure * terms.fee)))
    if quantity <= 0 or quantity * price < terms.min_value:
        return FLAT
    stop = _level(terms, price, -side * advice.stop) if advice.stop else 0.0
    target = _level(terms, price, side * terms.take_profit) if terms.take_profit else 0.0
    return Position(side, quantity, fill, stop, target, 0)


@compilable
def next_slice(terms: Terms, total: float, done: float, share: float, least: float) -> float:
    """What to send now of a worked order, so that `share` of it is done; nothing while that is below `least`.

    It follows from what has been filled, not from what was sent, so no restart can repeat a slice or lose one.
    """
    quantity = whole_lots(terms, total * share - done)
    if quantity <= 0 or (quantity < least and share < 1):
        return 0.0
    rest = whole_lots(terms, total - done)
    # A leftover near the least order goes along now, as the price may yet move and put it below.
    return rest if rest - quantity < _LEFTOVER * least else quantity


@compilable
def entry_slice(
    terms: Terms, wanted: Position, held: Position, share: float, least: float, price: float, cash: float
) -> float:
    """`next_slice` of an entry, of which `held` is filled. Spot stops where its cash ends, if the price has risen."""
    quantity = next_slice(terms, wanted.quantity, held.quantity, share, least)
    if terms.spot:
        affordable = (cash - held.quantity * held.price) / (price * (1 + terms.slippage) * (1 + terms.fee))
        quantity = min(quantity, whole_lots(terms, affordable))
    return quantity if quantity >= least else 0.0


@compilable
def is_between_levels(position: Position, price: float) -> bool:
    """Whether a slice may still carry the entry's stop and target."""
    above_stop = not position.stop or position.side * (price - position.stop) > 0
    return above_stop and (not position.target or position.side * (position.target - price) > 0)


@compilable
def whole_lots(terms: Terms, quantity: float) -> float:
    if not terms.lot.numerator:
        return quantity
    lots = np.floor(quantity * terms.lot.denominator / terms.lot.numerator + 1e-6)
    return float(lots) * terms.lot.numerator / terms.lot.denominator


@compilable
def _level(terms: Terms, price: float, distance: float) -> float:
    """The nearest tick to that distance from the price, but never the price itself, which an exchange refuses."""
    level, tick = price * (1 + distance), terms.tick
    if not tick.numerator:
        return level
    ticks, here = np.rint(level * tick.denominator / tick.numerator), np.rint(price * tick.denominator / tick.numerator)
    ticks = max(ticks, here + 1) if distance > 0 else max(min(ticks, here - 1), 1.0)
    return float(ticks) * tick.numerator / tick.denominator
