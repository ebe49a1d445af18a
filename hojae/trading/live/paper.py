"""Paper trading: real prices, filled by the backtest's own rules. The journal is its only ledger."""

from decimal import Decimal

from hojae.feeds.clock import DAY
from hojae.feeds.exchange import Exchange
from hojae.feeds.store import to_moment
from hojae.trading.backtest.account import Account, Candle, through
from hojae.trading.live.book import Trade
from hojae.trading.live.bybit import last_price
from hojae.trading.live.journal import Journal
from hojae.trading.live.venue import FUNDING, ZERO, Fill, Holding, Order, exact, sign
from hojae.trading.policy.orders import REASONS, STAY, Terms


class Paper:
    def __init__(self, exchange: Exchange, journal: Journal, terms: Terms, period: str) -> None:
        """Stops and targets are checked against bars of `period`, once each has finished."""
        self._exchange, self._journal, self._terms, self._period = exchange, journal, terms, period
        self._step = exchange.period(period)

    def quote(self) -> Decimal:
        return last_price(self._exchange)

    def balance(self) -> Decimal:
        return Decimal("Infinity")

    def holding(self) -> Holding:
        book = self._journal.book
        if not book.held:
            return Holding(ZERO, ZERO, ZERO, ZERO)
        return Holding(book.quantity, book.held.entry.stop, book.held.entry.target, self.quote())

    def fills(self, since: int) -> list[Fill]:
        """Live through the bars that have finished since the last look."""
        if not (held := self._journal.book.held):
            return []
        start = max(held.entry_time // self._step * self._step, self._journal.get("paper_until", 0))
        for bars, _ in self._exchange.bars(self._period, start, self._exchange.clock.now()):
            for time, *prices in bars[["time", "open", "high", "low", "close"]].itertuples(index=False):
                candle, end = Candle(*prices), to_moment(time) + self._step
                exit_ = self._exit(held, candle, end)
                self._journal.add_fills(self._funding(held, candle, end - bool(exit_)) + exit_)
                self._journal.set("paper_until", end)
                if exit_:
                    return []
        return []

    def other_orders(self) -> list[str]:
        return []

    def send(self, order: Order) -> None:
        price = self.quote() * (1 + sign(order.quantity) * exact(self._terms.slippage))
        fee = abs(order.quantity) * price * exact(self._terms.fee)
        now, sequence = self._exchange.clock.now(), 2 if order.reason == "entry" else 1
        self._journal.add_fills([Fill(now, sequence, order.id, order.id, "trade", order.quantity, price, fee)])

    def filled(self, order: Order) -> Decimal | None:
        return abs(order.quantity) if self._journal.fills(order.id) else None

    def set_levels(self, stop: Decimal, target: Decimal) -> None:
        """The journal's levels are the only ones."""

    def _exit(self, held: Trade, candle: Candle, end: int) -> list[Fill]:
        price = held.entry_value / held.quantity
        cash = exact(self._journal.get("capital")) + self._journal.book.profit(price)
        _, trade = through(self._terms, Account(float(cash), held.position()), candle)
        if trade.reason == STAY:
            return []
        fee = exact(trade.fees + trade.forfeit) - held.left * price * exact(self._terms.fee)  # less the entry's
        name, quantity = f"{held.entry.id}-exit", -held.side * held.left
        return [Fill(end - 1, 0, name, "", REASONS[trade.reason], quantity, exact(trade.exit_price), fee)]

    def _funding(self, held: Trade, candle: Candle, until: int) -> list[Fill]:
        """Rates are published a little late, so the last day's are asked for again; each is booked once."""
        if self._terms.spot:
            return []
        quantity, price = held.side * held.left, exact(candle.close)
        return [
            Fill(moment, 0, f"funding-{moment}", "", FUNDING, quantity, price, quantity * price * exact(rate))
            for rates, _ in self._exchange.funding(max(held.entry_time + 1, until - DAY), until + 1)
            for moment, rate in zip(map(to_moment, rates.time), rates.funding_rate.tolist(), strict=True)
        ]
