"""The loop. Each step looks at the world afresh and does what is still undone, so a kill at any point loses nothing."""

import time
from dataclasses import dataclass, field

from hojae.data.errors import InputError
from hojae.feeds.clock import DAY, SECOND, UnavailableError, stamp
from hojae.feeds.exchange import SETTLED, Exchange, RefusedError
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.broker import Broker
from hojae.trading.live.flatten import report_flattened
from hojae.trading.live.guards import FLATTENED, Guards, halt
from hojae.trading.live.inputs import Inputs
from hojae.trading.live.journal import Decision, Journal
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.venue import SIDES, exact, levels_in_words, plain, sign
from hojae.trading.live.worker import Worker
from hojae.trading.policy.advice import Outlook
from hojae.trading.policy.orders import REASONS, STAY, Advice, enter, review, terms_of
from hojae.trading.policy.settings import Plan

_RETRY = 5  # seconds
_BROKEN_OFF = {"exchange", "reply"}  # the troubles that end a step early


@dataclass
class Loop:
    settings: TradeSettings
    plan: Plan
    exchange: Exchange
    inputs: Inputs
    broker: Broker
    journal: Journal
    alerts: Alerts
    worker: Worker
    troubles: dict[str, str] = field(default_factory=dict)  # by kind, as the last step found them

    def __post_init__(self) -> None:
        self._clock, self._terms = self.exchange.clock, terms_of(self.plan)
        self._guards = Guards(self.settings, self.journal, self.alerts, self._clock)
        self._bar = 0  # the latest close

    def run(self) -> None:
        """Trade until `hojae flatten` is run and the position is closed."""
        next_close = self.exchange.finished(self.inputs.period) + self.inputs.period
        self.alerts.tell(f"Started; the next close is at {stamp(next_close)}")
        try:
            while True:
                flattened = self.journal.get(FLATTENED)
                self.step()
                if flattened and not self.broker.held and not self.troubles.keys() & _BROKEN_OFF:
                    return report_flattened(self.journal, self.alerts)
                left = self.pause()  # counted down, since the machine's clock may be set meanwhile
                while left > 0 and self.journal.get(FLATTENED) == flattened:
                    self._clock.sleep(min(left, 1))
                    left -= 1
        except BaseException as error:
            cause = f" by {type(error).__name__}: {error}" if isinstance(error, Exception) else ""
            self.alerts.send_now(f"Stopped{cause}. An open position stays, with its stop")
            raise

    def step(self) -> None:
        self.troubles = {}
        try:
            self._step()
        except (UnavailableError, InputError) as error:
            self._break_off("exchange", str(error))
        except (LookupError, AttributeError, TypeError, ValueError, ArithmeticError) as error:
            self._break_off("reply", f"a step failed, perhaps on a reply that has changed: {error!r}")
        self.alerts.tell_of_closed_trades()
        self.alerts.track(self.troubles)
        self.alerts.send()
        self.inputs.save_hourly()

    def pause(self) -> float:
        """Seconds until the next step is due."""
        if self.troubles.keys() & _BROKEN_OFF or not (self._is_done() or self._is_late()):
            return _RETRY
        until_close = self._bar + self.inputs.period + SETTLED - self._clock.now()
        until_slice = self.worker.pause() if self.worker.order else self.settings.poll
        return max(0, min(self.settings.poll, until_close / SECOND, until_slice))

    def _is_done(self) -> bool:
        """Whether the latest close's decision has been carried out, or a later one's by a run of a shorter period."""
        return any(
            decision.bar > self._bar or (decision.bar == self._bar and decision.outcome)
            for decision in self.journal.decisions(1)
        )

    def _step(self) -> None:
        self.exchange.sync()
        self._bar = self.exchange.finished(self.inputs.period)
        unfit = self.inputs.fetch_bars(self._bar)  # first, so that paper's stops have seen every bar that is decided on
        self.broker.reconcile()
        self._guard()
        self.worker.advance(self._bar)

        # News is fetched after the close, and without it the study waits: a forecast is never made twice.
        unfit |= self.inputs.fetch_news()
        started = time.perf_counter()
        unfit = unfit or self.inputs.forecast(self._bar)
        if abs(drift := self._clock.offset / SECOND) > self.settings.max_drift:
            unfit["clock"] = f"this machine's clock is {abs(drift):.0f} s off the exchange's; turn on NTP"
        self.troubles |= unfit
        if unfit:
            self._close_if_unattended()
        elif not self._is_done():
            self._trade(started)
            self._guard()  # which counts the orders' costs

        self.inputs.read_ahead()
        self.troubles |= self.broker.troubles()
        if others := self.broker.venue.other_orders():
            self.troubles["orders"] = f"orders that the loop did not make are left alone: {', '.join(others[:5])}"
        self._report_daily()

    def _trade(self, started: float) -> None:
        decision = self._decide()
        outcome = self._carry_out(Advice(**decision.advice))
        seconds = time.perf_counter() - started
        self.alerts.tell_of_closed_trades()
        expected = f"{decision.forecast['expected_return']:+.2%} expected"
        if (least := self.plan.policy.min_edge) is not None and decision.forecast["edge"] <= least:
            expected += ", but the record shows no edge"
        self.alerts.tell(f"The close of {stamp(self._bar)}, {expected}: {outcome}", outcome not in ("flat", "hold"))
        # Last, so that a kill repeats an alert and never loses one.
        self.journal.record(decision._replace(outcome=outcome, seconds=seconds))

    def _break_off(self, kind: str, text: str) -> None:
        """The other troubles went unchecked, so they stand."""
        standing = {known: trouble["text"] for known, trouble in self.journal.get("troubles", {}).items()}
        self.troubles = standing | self.troubles | {kind: text}

    def _close_if_unattended(self) -> None:
        """A position sits out one missed decision on its stop, but not two."""
        if self.broker.held and self._is_late() and self._bar - self.journal.decisions(1)[0].bar > self.inputs.period:
            self.broker.close("stale")

    def _report_daily(self) -> None:
        """A dead process sends no alert, so a living one says that it lives."""
        if self.journal.get("reported", 0) != (today := self._clock.now() // DAY):
            held = self.broker.held
            equity = self._guards.equity(self.broker.holding.price or held.price) if held else self._guards.equity()
            position = f"{held.direction} {plain(held.left)}" if held else "flat"
            self.alerts.tell("; ".join([f"Running: equity {equity:,.2f}, {position}", *self.troubles.values()]))
            self.journal.set("reported", today)

    def _guard(self) -> None:
        held, holding = self.broker.held, self.broker.holding
        # A position that the exchange has closed, by a fill not listed yet, must not be valued at a later price.
        if not held or (holding.price and sign(holding.quantity) == held.side):
            self._guards.watch(holding.price)
        if held and halt(self.journal, self._clock.now()):
            self.broker.close("flatten" if self.journal.get(FLATTENED) else "halt")

    def _decide(self) -> Decision:
        for decision in self.journal.decisions(1):
            if decision.bar == self._bar:
                return decision
        forecasts = self.inputs.study.forecasts
        outlook = Outlook(self.inputs.study.bars, forecasts)
        forecast = {name: float(forecasts[name].iloc[-1]) for name in ("long", "short", "hold", "expected_return")}
        forecast["edge"] = float(outlook.edge(self.plan)[-1])
        self.journal.record(decision := Decision(self._bar, forecast, outlook.advise(self.plan).at(-1)._asdict()))
        return decision

    def _carry_out(self, advice: Advice) -> str:
        """Safe to repeat, however far an earlier try came."""
        if self._worked_in_words() or self.broker.has_entered(self._bar):
            return self._order_in_words()
        if outcome := self._review(advice):
            return outcome
        if not advice.enter:
            return "flat"
        try:
            objection = self._objection() or self._open(advice)
        except RefusedError as error:
            if self.broker.held:
                raise
            objection = f"the exchange refused it: {error}"
        return f"no {SIDES[advice.enter]} entry, since {objection}" if objection else self._order_in_words()

    def _review(self, advice: Advice) -> str | None:
        """Hold, trail or close the position. Returns the close's outcome, unless an entry may follow."""
        trade = self.journal.book.trades[-1] if self.journal.book.trades else None
        # As in the backtest, the position at the close is reviewed even if its stop has been hit since.
        if not trade or not (trade.left or (trade.exit_time or 0) >= self._bar):
            return None
        reason, stop = review(self._terms, advice, trade.position((self._bar - trade.entry.bar) // self.inputs.period))
        if reason == STAY:
            if trade.left and exact(stop) != trade.entry.stop:
                self.broker.trail(exact(stop))
            return "hold" if self.broker.held else "flat"
        # An exit that makes way for an entry goes at once, and so does one that is late already.
        if self.worker.schedule and trade.left and not advice.enter and not self._is_late():
            self.worker.begin(self._bar, REASONS[reason], -trade.side * trade.left)
            return self._order_in_words()
        self.broker.close(REASONS[reason])
        self._guard()
        return None

    def _objection(self) -> str | None:
        late = f"the close is over {self.settings.max_delay:g} s past" if self._is_late() else None
        return halt(self.journal, self._clock.now()) or self.broker.mismatch() or late

    def _open(self, advice: Advice) -> str | None:
        """Send the entry, or say why not."""
        venue, rules = self.broker.venue, self.broker.rules
        venue.prepare()
        balance, price = venue.balance(), venue.quote()
        wanted = enter(self._terms, advice, float(self._guards.equity()), float(price))
        quantity = min(exact(wanted.quantity), self._guards.largest(price, balance, rules))
        if quantity < max(rules.least, rules.lot) or quantity * price < rules.least_value:
            least = max(max(rules.least, rules.lot) * price, rules.least_value)
            needed = f"an equity of {float(least) / advice.exposure:,.0f}"
            return f"the smallest order is worth {least:,.0f}, which takes {needed} and caps that allow it"
        if quantity < exact(wanted.quantity):
            self.alerts.tell(f"The caps cut the entry from {wanted.quantity:g} to {plain(quantity)}")
        order = wanted.side * quantity, exact(wanted.stop), exact(wanted.target)
        if self.worker.schedule:
            self.worker.begin(self._bar, "entry", *order)
        else:
            self.broker.open(self._bar, *order)
        return None

    def _worked_in_words(self) -> str | None:
        return next((str(order) for order in self.journal.worked(1) if order.bar == self._bar), None)

    def _order_in_words(self) -> str:
        if worked := self._worked_in_words():
            return worked
        for trade in self.journal.book.trades[-1:]:
            if trade.entry.bar == self._bar:
                entry = f"{trade.direction} {plain(trade.quantity)} at {float(trade.price):.10g}"
                return ", ".join(filter(None, [entry, levels_in_words(trade.entry.stop, trade.entry.target)]))
        return "the entry was not filled"

    def _is_late(self) -> bool:
        return self._clock.now() - self._bar > self.settings.max_delay * SECOND
