"""From a run to what is traded, and whether the two belong together."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.times import parse_zone
from hojae.feeds.clock import stamp
from hojae.feeds.exchange import Exchange
from hojae.feeds.settings import DEFAULT_SYMBOLS
from hojae.feeds.store import to_moment
from hojae.trading.execution.settings import TWAP
from hojae.trading.live.bybit import read_keys
from hojae.trading.live.settings import TradeSettings
from hojae.trading.policy.settings import Plan

# As files spell a market: BTCUSDT, BTC/USDT:USDT, BTC-USD, BINANCE:BTCUSDT.P, and Upbit's KRW-BTC.
_PAIR = re.compile(r"(?:\w+:)??(?P<base>[A-Z0-9]+?)[-/_]?(?P<quote>USDT|USDC|USD|KRW)(?::\w+|\.P)?")
_WON_FIRST = re.compile(r"KRW-(\w+)")
_ALIKE = 0.05  # how far two records of one market may differ
_ITEMS_FOR_A_PACE = 20, 500  # the least, and the latest that count
_ANOTHER_PACE = 3  # times as many items a day, or as few


def with_market(settings: TradeSettings, symbol: str | None, spot: bool) -> TradeSettings:
    """Fill in the exchange and the symbol from the run's. Its backtest says whether that is spot or the perpetual."""
    named = (settings.symbol or symbol or "").upper()
    exchange = settings.exchange or ("upbit" if "KRW" in named else "bybit")
    named = named or DEFAULT_SYMBOLS[exchange]
    if not settings.symbol and (pair := _PAIR.fullmatch(_WON_FIRST.sub(r"\1/KRW", named))):
        quote = "USDT" if pair["quote"] == "USD" else pair["quote"]
        named = f"{pair['base']}/{quote}" + ("" if spot or exchange == "upbit" else f":{quote}")
    return replace(settings, exchange=exchange, symbol=named)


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


def check_market(bars: pd.DataFrame, exchange: Exchange, step: str) -> str | None:
    """Refuse a run's bars if the exchange's cannot carry them on. Warn if they are another exchange's or contract's."""
    ours, name = bars.tail(10), f"{exchange.market['symbol']} on {exchange.name}"
    end, close = to_moment(ours.end.iloc[-1]), ours.close.iloc[-1]
    if end > exchange.clock.now():
        raise InputError(
            f"the run's last bar ends at {stamp(end)}, which is still to come; "
            "forecast again without the unfinished bar, and check the zone of the file's times"
        )
    pages = [rows for rows, _ in exchange.bars(step, to_moment(ours.time.iloc[0]), end) if len(rows)]
    if not pages:
        raise InputError(
            f"the run ends at {stamp(end)}, when {name} has no bars to carry it on; make it from `hojae download bars`"
        )
    theirs = pd.concat(pages)
    if abs(theirs.close.iloc[-1] / close - 1) > _ALIKE:
        raise InputError(
            f"the run's last close is {close:,.10g}, but {name} then closed at {theirs.close.iloc[-1]:,.10g}; "
            "name the run's market, as in --symbol ETHUSDT, or --symbol BTC/KRW for Upbit's"
        )
    if abs(theirs.volume.sum() - ours.volume.sum()) > _ALIKE * ours.volume.sum():
        return (
            f"The run's volumes are not those of {name}, and the model reads volume. Make the run from "
            "`hojae download bars`, or on paper name its own market with --exchange and --symbol"
        )
    return None


def compare_news(ours: pd.Series, fed: pd.Series) -> str | None:
    """Warn if the times of the run's news and of the feeds' cannot be of one stream."""
    if min(len(ours), len(fed)) < _ITEMS_FOR_A_PACE[0]:
        return None
    paces = _items_a_day(ours), _items_a_day(fed)
    if max(paces) <= _ANOTHER_PACE * min(paces):
        return None
    return (
        f"The run's news had {paces[0]:,.0f} items a day, but the feeds have {paces[1]:,.0f}, and the model reads "
        "their count. Make the run from `hojae download news`, or name its own feeds with --feed"
    )


def _items_a_day(times: pd.Series) -> float:
    latest = times.tail(_ITEMS_FOR_A_PACE[1])
    return len(latest) / max((latest.max() - latest.min()) / pd.Timedelta(days=1), 1 / 24)
