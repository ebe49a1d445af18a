"""Limits on size and on losses. Equity is the loop's own capital and profit, which no deposit or withdrawal moves."""

from decimal import Decimal

from hojae.feeds.clock import DAY, Clock, stamp
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.journal import Journal
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.venue import ZERO, Rules, exact

FLATTENED = "flattened"  # the fact by which `hojae flatten` stops the loop, from any process
ASKED, DONE = "asked", "done"  # its values
_MARGIN = Decimal("0.99")  # of the wallet; the exchange holds back the fees besides
_LIFT = "`hojae resume` lifts this"


class Guards:
    def __init__(self, settings: TradeSettings, journal: Journal, alerts: Alerts, clock: Clock) -> None:
        self._settings, self._journal, self._alerts, self._clock = settings, journal, alerts, clock
        self._capital = exact(journal.get("capital"))

    def equity(self, price: Decimal = ZERO) -> Decimal:
        return self._capital + self._journal.book.profit(price)

    def watch(self, price: Decimal) -> None:
        """Halt if the equity, with the position valued at `price`, has lost too much."""
        now, equity, settings = self._clock.now(), float(self.equity(price)), self._settings
        today = now // DAY * DAY
        marks = self._journal.get("marks") or {"day": today, "morning": equity, "peak": equity, "equity": equity}
        if marks["day"] != today:  # a loss since the last look counts for today
            marks |= {"day": today, "morning": marks["equity"]}
        marks |= {"peak": max(marks["peak"], equity), "equity": equity, "time": now}
        if not halt(self._journal, now):
            if equity <= marks["peak"] * (1 - settings.max_drawdown):
                self._halt(f"equity is {1 - equity / marks['peak']:.1%} below its peak; {_LIFT}", None)
            elif equity <= marks["morning"] * (1 - settings.max_daily_loss):
                loss = 1 - equity / marks["morning"]
                self._halt(f"today's loss is {loss:.1%}; trading goes on at {stamp(today + DAY)}", today + DAY)
        self._journal.set("marks", marks)

    def largest(self, price: Decimal, balance: Decimal, rules: Rules) -> Decimal:
        """The most that may be opened, in whole lots."""
        leverage = exact(self._settings.max_leverage)
        cap = exact(self._settings.max_position) or leverage * self._capital
        value = max(ZERO, min(cap, leverage * min(self.equity(), balance * _MARGIN)))
        return min(value / price, rules.most) // rules.lot * rules.lot

    def _halt(self, text: str, until: int | None) -> None:
        self._journal.set("halt", {"text": text, "until": until})
        self._alerts.tell(f"Halted: {text}")


def halt(journal: Journal, now: int) -> str | None:
    """Why the loop must be flat, if it must."""
    if journal.get(FLATTENED):
        return f"`hojae flatten` was run; {_LIFT}"
    last = journal.get("halt")
    return last["text"] if last and (last["until"] is None or now < last["until"]) else None


def lift(journal: Journal) -> None:
    """End every halt. Losses count afresh from the next look, or the same halt would return at once."""
    for name in ("marks", "halt", FLATTENED):
        journal.set(name, None)
