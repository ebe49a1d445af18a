"""Putting a loop together: its folder, its locks, its venue and its capital."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import gettempdir

from hojae.data.errors import InputError
from hojae.feeds.clock import Clock
from hojae.feeds.exchange import Exchange
from hojae.feeds.news import name_of
from hojae.trading.execution.schedule import Schedule, read_schedule
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.broker import Broker
from hojae.trading.live.bybit import Bybit, read_keys
from hojae.trading.live.checks import check_tradable, with_market
from hojae.trading.live.folders import LOCK, sole, state_folder
from hojae.trading.live.guards import ASKED, DONE, FLATTENED
from hojae.trading.live.inputs import Forecaster, Inputs, period_name
from hojae.trading.live.journal import Journal
from hojae.trading.live.loop import Loop, report_flattened
from hojae.trading.live.paper import Paper
from hojae.trading.live.settings import HOSTS, TradeSettings
from hojae.trading.live.venue import Rules, Venue, exact
from hojae.trading.live.worker import Worker
from hojae.trading.policy.orders import terms_of
from hojae.trading.policy.settings import Plan, make_plan

_TRIES = 4
_PATIENCE = 120  # seconds for a running loop to close its position


@contextmanager
def open_loop(study: Forecaster, plan: Plan, settings: TradeSettings, clock: Clock | None = None) -> Iterator[Loop]:
    """A loop that is ready to step, and is the only one on its account and symbol while the block lasts."""
    settings = with_market(settings, None, plan.market.spot)
    check_tradable(plan, study.simulated, settings)
    schedule = read_schedule(settings.work, settings.work_minutes, study.period)
    exchange = _connect(settings, clock or Clock())
    rules = Rules.of(exchange.market)
    plan = plan.changed(lot=float(rules.lot), tick=float(rules.tick), min_value=float(rules.least_value))
    folder = state_folder() / settings.mode / exchange.market["id"]
    step = "1m" if schedule else period_name(exchange, study.step)  # on paper, a stop must be seen between slices
    with (
        sole(folder / LOCK),
        closing(Journal(folder)) as journal,
        _broker(exchange, journal, settings, plan, step) as (broker, alerts),
    ):
        broker.venue.holding()  # which refuses hedge mode
        # Testnet's prices are its own few traders', so forecasts are made from the real market's.
        prices = exchange
        if settings.mode == "testnet" and not settings.url:
            prices = Exchange("bybit", exchange.market["symbol"], exchange.clock, tries=_TRIES, url=HOSTS["live"])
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


def flatten(folder: Path) -> None:
    """Stop the loop and close its position. This needs no run, so it works when the run is what broke."""
    with closing(Journal(folder)) as journal:
        journal.set(FLATTENED, ASKED)
    remedy = "it has been told to close its position, but has not yet; see `hojae status`"
    with sole(folder / LOCK, _PATIENCE, remedy), closing(Journal(folder)) as journal:
        if journal.get(FLATTENED) == DONE:  # by the running loop, so no keys are needed here
            return
        start = journal.get("start")
        settings, saved = TradeSettings(**start["settings"]), start["plan"]
        plan = make_plan(**saved["policy"], **saved["costs"], **saved["market"])
        exchange = _connect(settings, Clock())
        with _broker(exchange, journal, settings, plan, start["step"]) as (broker, alerts):
            broker.reconcile()
            broker.close("flatten")
        alerts.track(broker.troubles())
        report_flattened(journal, alerts)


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


def _connect(settings: TradeSettings, clock: Clock) -> Exchange:
    keys = ("", "") if settings.mode == "paper" else read_keys(settings.mode)
    name, symbol = settings.exchange or "bybit", str(settings.symbol)
    # A step makes a dozen requests, far below Bybit's limits, and pacing would delay each.
    exchange = Exchange(name, symbol, clock, tries=_TRIES, url=settings.host, keys=keys, paced=name != "bybit")
    if settings.mode != "paper" and not exchange.market["swap"]:
        raise InputError(f"{symbol} is no perpetual; name one, as in --symbol BTCUSDT")
    exchange.sync()
    return exchange


@contextmanager
def _broker(
    exchange: Exchange, journal: Journal, settings: TradeSettings, plan: Plan, step: str
) -> Iterator[tuple[Broker, Alerts]]:
    mode, symbol, clock = settings.mode, exchange.market["id"], exchange.clock
    alerts, rules = Alerts(journal, clock, f"hojae {mode} {symbol}"), Rules.of(exchange.market)
    if mode == "paper":
        yield Broker(Paper(exchange, journal, terms_of(plan), step), journal, alerts, clock, symbol, rules), alerts
        return
    bybit = Bybit(exchange, settings.max_leverage)
    if mode == "demo":  # which does not tell whose account it is
        account = hashlib.sha256(f"{settings.host} {exchange.client.apiKey}".encode()).hexdigest()[:12]
    else:
        account = bybit.account()
        if journal.get("account", account) != account:
            raise InputError(f"{journal.path} is another account's; give each account a HOJAE_HOME of its own")
        journal.set("account", account)
    # Outside HOJAE_HOME, so that it also holds against a process with another.
    with sole(Path(gettempdir(), f"hojae-{mode}-{account}-{symbol}.lock")):
        yield Broker(bybit, journal, alerts, clock, symbol, rules), alerts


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
