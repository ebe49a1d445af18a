"""Reaching the exchange, and the broker for a mode's account."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

from hojae.data.errors import InputError
from hojae.feeds.clock import Clock
from hojae.feeds.exchange import Exchange
from hojae.trading.live.alerts import Alerts
from hojae.trading.live.broker import Broker
from hojae.trading.live.bybit import Bybit, read_keys
from hojae.trading.live.folders import sole
from hojae.trading.live.journal import Journal
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.venue import Rules
from hojae.trading.policy.settings import Plan

_TRIES = 4


def connect(settings: TradeSettings, clock: Clock | None = None) -> Exchange:
    keys = ("", "") if settings.mode == "paper" else read_keys(settings.mode)
    name, symbol = settings.exchange or "bybit", str(settings.symbol)
    # A step makes a dozen requests, far below Bybit's limits, and pacing would delay each.
    paced = name != "bybit"
    exchange = Exchange(name, symbol, clock or Clock(), tries=_TRIES, url=settings.host, keys=keys, paced=paced)
    if settings.mode != "paper" and not exchange.market["swap"]:
        raise InputError(f"{symbol} is no perpetual; name one, as in --symbol BTCUSDT")
    exchange.sync()
    return exchange


@contextmanager
def open_broker(
    exchange: Exchange, journal: Journal, settings: TradeSettings, plan: Plan, step: str
) -> Iterator[tuple[Broker, Alerts]]:
    """On paper, levels are checked against bars of `step`. Otherwise the account is locked while the block lasts."""
    mode, symbol, clock = settings.mode, exchange.market["id"], exchange.clock
    alerts, rules = Alerts(journal, clock, f"hojae {mode} {symbol}"), Rules.of(exchange.market)
    if mode == "paper":
        from hojae.trading.live.paper import Paper  # which loads numba, and closing a real position should not wait

        yield Broker(Paper(exchange, journal, plan, step), journal, alerts, clock, symbol, rules), alerts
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
