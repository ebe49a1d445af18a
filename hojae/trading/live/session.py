"""Putting a loop together: its folder, its locks, its venue and its capital."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from hojae.data.errors import InputError
from hojae.data.times import parse_zone
from hojae.feeds.clock import Clock
from hojae.feeds.exchange import Exchange
from hojae.feeds.news import name_of
from hojae.trading.execution.schedule import read_schedule
from hojae.trading.execution.settings import TWAP
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.broker import Broker
from hojae.trading.live.bybit import Bybit, read_keys, rules_of
from hojae.trading.live.guards import ASKED, DONE, FLATTENED
from hojae.trading.live.inputs import Forecaster, Inputs, period_name
from hojae.trading.live.journal import Journal
from hojae.trading.live.loop import Loop, report_flattened
from hojae.trading.live.paper import Paper
from hojae.trading.live.settings import HOSTS, TradeSettings
from hojae.trading.live.state import LOCK, sole, state_folder
from hojae.trading.live.venue import Venue, exact
from hojae.trading.live.worker import Worker
from hojae.trading.policy.orders import terms_of
from hojae.trading.policy.settings import Plan, make_plan

_TRIES = 4
_PATIENCE = 120  # seconds for a running loop to close its position


def with_tested_work(settings: TradeSettings, tested: dict[str, Any] | None) -> TradeSettings:
    """TWAP carries over from the backtest, like its policy. A learned schedule has to be named again."""
    if not tested or settings.work not in (None, TWAP):
        return settings
    if settings.work is None and tested["name"] != TWAP:
        raise InputError("the backtest worked orders by a learned policy; name its folder with --work, or twap or off")
    minutes = tested["minutes"] if settings.work_minutes is None else settings.work_minutes
    return replace(settings, work=TWAP, work_minutes=minutes)


def check_tradable(plan: Plan, simulated: bool, settings: TradeSettings) -> None:
    """Everything that can be refused before a model is loaded or a request is made."""
    parse_zone(settings.tz)
    if (mode := settings.mode) == "paper":
        return
    for refused, problem in (
        (simulated, "a run made from simulated data; make one from real bars"),
        (not plan.policy.has_stop, "a policy without a stop; backtest the run again with --stop"),
        (plan.market.spot, "a policy tested on spot, as it trades perpetuals; backtest the run again without --spot"),
        (plan.policy.limit_target, "a resting target, which Bybit cannot tie to a whole position; backtest without it"),
    ):
        if refused:
            raise InputError(f"{mode} mode refuses {problem}")
    read_keys(mode)


@contextmanager
def open_loop(study: Forecaster, plan: Plan, settings: TradeSettings, clock: Clock | None = None) -> Iterator[Loop]:
    """A loop that is ready to step, and is the only one on its account and symbol while the block lasts."""
    check_tradable(plan, study.simulated, settings)
    schedule = read_schedule(settings.work, settings.work_minutes, study.period)
    exchange = _connect(settings, clock or Clock())
    rules = rules_of(exchange)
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
        inputs = Inputs(study, prices, folder, settings)
        if warning := inputs.check_market():
            alerts.tell(warning, alert=False)
        _set_capital(journal, broker.venue, settings, plan, exchange.clock)
        if changes := _changes(journal, plan):
            alerts.tell(f"The policy differs from the last start's: {', '.join(changes)}")
        saved = asdict(replace(settings, symbol=exchange.market["symbol"], feeds=()))  # a feed's URL can hold a token
        journal.set("start", {"settings": saved, "plan": asdict(plan), "step": step})
        news = f", with news from {', '.join(map(name_of, settings.feeds))}" if study.uses_news else ""
        work = f", working orders by {schedule}" if schedule else ""
        alerts.tell(
            f"Trading {exchange.market['symbol']} in {settings.mode} mode at {settings.host}{news}{work}", alert=False
        )
        worker = Worker(schedule, prices, broker, journal, alerts, terms_of(plan), settings.max_delay)
        yield Loop(settings, plan, exchange, inputs, broker, journal, alerts, worker)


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
        alerts.track({"position": mismatch} if (mismatch := broker.mismatch()) else {})
        report_flattened(journal, alerts)


def _changes(journal: Journal, plan: Plan) -> list[str]:
    """Any backtest of the run sets its policy, perhaps one that was only meant as a trial."""
    before = start["plan"]["policy"] if (start := journal.get("start")) else {}
    now = asdict(plan.policy)
    return [f"{name} was {value} and is {now.get(name)}" for name, value in before.items() if value != now.get(name)]


def _connect(settings: TradeSettings, clock: Clock) -> Exchange:
    keys = ("", "") if settings.mode == "paper" else read_keys(settings.mode)
    # A step makes a dozen requests, far below Bybit's limits, and ccxt's pacing would add 0.1 s to each.
    symbol = settings.symbol or "BTCUSDT"
    exchange = Exchange("bybit", symbol, clock, tries=_TRIES, url=settings.host, keys=keys, paced=False)
    if settings.mode != "paper" and not exchange.market["swap"]:
        raise InputError(f"{symbol} is no perpetual; name one, such as BTC/USDT:USDT")
    exchange.sync()
    return exchange


@contextmanager
def _broker(
    exchange: Exchange, journal: Journal, settings: TradeSettings, plan: Plan, step: str
) -> Iterator[tuple[Broker, Alerts]]:
    mode, symbol, clock = settings.mode, exchange.market["id"], exchange.clock
    alerts, rules = Alerts(journal, clock, f"hojae {mode} {symbol}"), rules_of(exchange)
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
    if (capital := journal.get("capital")) is not None:
        if settings.capital not in (None, capital):
            raise InputError(f"the capital was set at {capital:g}; to start anew, flatten and move {journal.path} away")
        return
    balance = venue.balance()
    capital = settings.capital or min(plan.capital, float(balance))
    if not 0 < exact(capital) <= balance:
        raise InputError(f"the account has {balance:,.2f} to trade with; fund it, or give a smaller --capital")
    journal.set("started", clock.now())
    journal.set("capital", capital)
