"""Putting a loop together: its folder, its locks, its venue and its capital."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial

from hojae.data.errors import InputError
from hojae.feeds.clock import Clock
from hojae.feeds.exchange import Exchange
from hojae.feeds.news import name_of
from hojae.trading.execution.schedule import Schedule, read_schedule
from hojae.trading.live.checks import check_tradable, with_market
from hojae.trading.live.connection import connect, open_broker
from hojae.trading.live.folders import LOCK, sole, state_folder
from hojae.trading.live.inputs import Forecaster, Inputs, period_name
from hojae.trading.live.journal import Journal
from hojae.trading.live.loop import Loop
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.venue import Rules, Venue, exact
from hojae.trading.live.worker import Worker
from hojae.trading.policy.orders import terms_of
from hojae.trading.policy.settings import Plan


@contextmanager
def open_loop(study: Forecaster, plan: Plan, settings: TradeSettings, clock: Clock | None = None) -> Iterator[Loop]:
    """A loop that is ready to step, and is the only one on its account and symbol while the block lasts."""
    settings = with_market(settings, None, plan.market.spot)
    check_tradable(plan, study.simulated, settings)
    schedule = read_schedule(settings.work, settings.work_minutes, study.period)
    exchange = connect(settings, clock)
    rules = Rules.of(exchange.market)
    plan = plan.changed(lot=float(rules.lot), tick=float(rules.tick), min_value=float(rules.least_value))
    folder = state_folder() / settings.mode / exchange.market["id"]
    step = "1m" if schedule else period_name(exchange, study.step)  # on paper, a stop must be seen between slices
    with (
        sole(folder / LOCK),
        closing(Journal(folder)) as journal,
        open_broker(exchange, journal, settings, plan, step) as (broker, alerts),
    ):
        broker.venue.holding()  # which refuses hedge mode
        # Testnet's prices are its own few traders', so forecasts are made from the real market's.
        prices = exchange
        if settings.mode == "testnet" and not settings.url:
            prices = connect(replace(settings, mode="paper"), exchange.clock)
        note = partial(alerts.tell, alert=False)
        note(_opening_words(exchange, settings, study.uses_news, schedule))
        inputs = Inputs(study, prices, folder, settings, note)
        _set_capital(journal, broker.venue, settings, plan, exchange.clock)
        if changes := _changes(journal, plan):
            alerts.tell(f"The policy differs from the last start's: {', '.join(changes)}")
        saved = asdict(replace(settings, symbol=exchange.market["symbol"], feeds=()))  # a feed's URL can hold a token
        journal.set("start", {"settings": saved, "plan": asdict(plan), "step": step})
        worker = Worker(schedule, prices, broker, journal, alerts, terms_of(plan), settings.max_delay)
        try:
            yield Loop(settings, plan, exchange, inputs, broker, journal, alerts, worker)
        finally:
            inputs.save()


def _opening_words(exchange: Exchange, settings: TradeSettings, uses_news: bool, schedule: Schedule | None) -> str:
    place = f"on paper, at {exchange.name}'s prices" if settings.mode == "paper" else f"in {settings.mode} mode"
    words = [f"Trading {exchange.market['symbol']} {place}" + (f" ({settings.host})" if settings.host else "")]
    if uses_news:
        words.append(f"with news from {' and '.join(map(name_of, settings.feeds))}")
    if schedule:
        words.append(f"working orders by {schedule}")
    return ", ".join(words)


def _changes(journal: Journal, plan: Plan) -> list[str]:
    """Any backtest of the run sets its policy, perhaps one that was only meant as a trial."""
    before = start["plan"]["policy"] if (start := journal.get("start")) else {}
    now = asdict(plan.policy)
    return [f"{name} was {value} and is {now.get(name)}" for name, value in before.items() if value != now.get(name)]


def _set_capital(journal: Journal, venue: Venue, settings: TradeSettings, plan: Plan, clock: Clock) -> None:
    """It is fixed once there has been a trade, since equity and the guards count from it."""
    if (before := journal.get("capital")) is not None and settings.capital in (None, before):
        return
    if before is not None and (journal.book.trades or journal.pending()):
        raise InputError(f"the capital was set at {before:g}; to start anew, flatten and move {journal.path} away")
    balance = venue.balance()
    capital = settings.capital or (plan.capital if exact(plan.capital) <= balance else math.floor(balance * 100) / 100)
    if not 0 < exact(capital) <= balance:
        raise InputError(f"the account has {balance:,.2f} to trade with; fund it, or give a smaller --capital")
    journal.set("started", journal.get("started", clock.now()))
    journal.set("marks", None)
    journal.set("capital", capital)
