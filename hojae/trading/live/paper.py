"""Paper trading: real prices, filled by the backtest's own rules. The journal is its only ledger."""

from decimal import Decimal
from typing import NamedTuple

from hojae.feeds.clock import MINUTE
from hojae.feeds.exchange import Exchange
from hojae.feeds.store import to_moment
from hojae.trading.backtest.account import Account, Candle, through
from hojae.trading.live.book import Trade
from hojae.trading.live.journal import Journal
from hojae.trading.live.venue import FUNDING, ZERO, Fill, Holding, Order, exact, sign
from hojae.trading.policy.orders import REASONS, STAY, terms_of
from hojae.trading.policy.settings import Plan

_PUBLISHED_WITHIN = 10 * MINUTE  # a funding rate is not listed at once, and the position may be closed by then


class _Stretch(NamedTuple):
    """A time for which a position was held, and for which it may owe funding."""

    after: int
    until: int
    quantity: str
    price: float


class Paper:
    def __init__(self, exchange: Exchange, journal: Journal, plan: Plan, period: str) -> None:
        """Stops and targets are checked against bars of `period`, once each has finished."""
        self._exchange, self._journal, self._terms, self._period = exchange, journal, terms_of(plan), period
        self._step = exchange.period(period)
        self._pays_funding = exchange.market["swap"] and not plan.market.spot

    def quote(self) -> Decimal:
        return exact(self._exchange.last_price())

    def balance(self) -> Decimal:
        return Decimal("Infinity")

    def holding(self) -> Holding:
        book = self._journal.book
        if not book.held:
            return Holding(ZERO, ZERO, ZERO, ZERO)
        return Holding(book.quantity, book.held.entry.stop, book.held.entry.target, self.quote())

    def fills(self, since: int) -> list[Fill]:
        """Live through the bars that have finished since the last look. What they bring goes into the journal."""
        owing = [_Stretch(*stretch) for stretch in self._journal.get("paper_owing", [])]
        held, now = self._journal.book.held, self._exchange.clock.now()
        lived, exit_ = self._live(held, now) if held else ([], [])
        if owing := owing + lived:
            self._journal.add_fills(self._funding(owing) + exit_)
            self._journal.set("paper_owing", [stretch for stretch in owing if now - stretch.until < _PUBLISHED_WITHIN])
        if lived:
            self._journal.set("paper_until", lived[-1].until + bool(exit_))
        return []

    def other_orders(self) -> list[str]:
        return []

    def prepare(self) -> None:
        """There is no leverage to set."""

    def send(self, order: Order) -> None:
        price = self.quote() * (1 + sign(order.quantity) * exact(self._terms.slippage))
        fee = abs(order.quantity) * price * exact(self._terms.fee)
        now, sequence = self._exchange.clock.now(), 1
        if last := self._journal.last_fill:  # the clock steps back when it is set, but the ledger must stay in order
            now, sequence = max((now, sequence), (last.time, last.sequence + 1))
        self._journal.add_fills([Fill(now, sequence, order.id, order.id, "trade", order.quantity, price, fee)])

    def filled(self, order: Order) -> Decimal | None:
        return abs(order.quantity) if self._journal.fills(order.id) else None

    def set_levels(self, stop: Decimal = ZERO, target: Decimal = ZERO) -> None:
        """The journal's levels are the only ones."""

    def _live(self, held: Trade, now: int) -> tuple[list[_Stretch], list[Fill]]:
        """A stretch for each new bar, up to the exit if one of them triggers it."""
        after, stretches = max(held.entry_time, self._journal.get("paper_until", 0)), []
        for bars, _ in self._exchange.bars(self._period, after // self._step * self._step, now):
            for time, *prices in bars[["time", "open", "high", "low", "close"]].itertuples(index=False):
                candle, end = Candle(*prices), to_moment(time) + self._step
                exit_ = self._exit(held, candle, end)
                stretches.append(_Stretch(after, end - bool(exit_), str(held.side * held.left), candle.close))
                if exit_:
                    return stretches, exit_
                after = end
        return stretches, []

    def _exit(self, held: Trade, candle: Candle, end: int) -> list[Fill]:
        price = held.price
        cash = exact(self._journal.get("capital")) + self._journal.book.profit(price)
        _, trade = through(self._terms, Account(float(cash), held.position()), candle)
        if trade.reason == STAY:
            return []
        fee = exact(trade.fees + trade.forfeit) - held.left * price * exact(self._terms.fee)  # less the entry's
        name, quantity = f"{held.entry.id}-exit", -held.side * held.left
        return [Fill(end - 1, 0, name, "", REASONS[trade.reason], quantity, exact(trade.exit_price), fee)]

    def _funding(self, stretches: list[_Stretch]) -> list[Fill]:
        if not self._pays_funding:
            return []
        fills = []
        for rates, _ in self._exchange.funding(stretches[0].after, stretches[-1].until + MINUTE):
            for time, rate in zip(rates.time, rates.funding_rate.tolist(), strict=True):
                moment = to_moment(time.round("min"))  # Binance's stamps jitter
                for stretch in stretches:
                    if stretch.after < moment <= stretch.until:
                        quantity, price = Decimal(stretch.quantity), exact(stretch.price)
                        fee = quantity * price * exact(rate)
                        fills.append(Fill(moment, 0, f"funding-{moment}", "", FUNDING, quantity, price, fee))
        return fills
