"""One market on Bybit, Binance or Upbit, through ccxt: its clock, its bars and its funding."""

import logging
import re
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import ccxt
import pandas as pd

from hojae.data.errors import InputError
from hojae.feeds.clock import DAY, HOUR, MINUTE, SECOND, Clock, UnavailableError
from hojae.feeds.store import Span, to_times

SETTLED = SECOND  # after its close, a bar may take a moment to gain its last trades
FUNDING_INTERVAL = 8 * HOUR  # the usual one, and the longest
NOT_MODIFIED = 34040  # of Bybit's stops and targets; ccxt takes it for any other failure

_BARS_IN_A_PAGE = {"bybit": 1000, "binance": 1000, "upbit": 200}
_RATES_IN_A_PAGE = {"bybit": 200, "binance": 1000}
_BYBIT_PACE = 4  # ms for a unit of ccxt's cost: 50 pages a second, where Bybit allows an address 120
_BAN = 600  # seconds for which Bybit asks a banned address to keep away
_OUT_OF_TIME = 10002
_REFUSALS = (ccxt.BadRequest, ccxt.InvalidOrder, ccxt.InsufficientFunds, ccxt.OperationRejected)


class RefusedError(InputError):
    """The exchange understood a request and did not carry it out."""

    def __init__(self, message: str, code: int | None) -> None:
        super().__init__(message)
        self.code = code


class NotTakenError(UnavailableError):
    """Turned away at the door, for the rate or the time: safe to send again."""


class Exchange:
    def __init__(
        self,
        name: str,
        symbol: str,
        clock: Clock,
        *,
        tries: int,
        url: str | None = None,
        keys: tuple[str, str] = ("", ""),
        paced: bool = True,
    ) -> None:
        """A `symbol` such as BTC/USDT is spot; BTC/USDT:USDT and BTCUSDT are the perpetual."""
        self.name, self.clock, self.tries, self._keys = name, clock, tries, keys
        self._left_alone_until = 0
        self._ban = ""
        kind = "spot" if "/" in symbol and ":" not in symbol else "linear"
        silent = logging.Logger("ccxt", logging.CRITICAL)  # its debug lines hold the API key
        options = {"fetchMarkets": {"types": [kind]}, "defaultType": "spot" if kind == "spot" else "swap"}
        self.client = getattr(ccxt, name)(
            {"apiKey": keys[0], "secret": keys[1], "enableRateLimit": paced, "logger": silent, "options": options}
        )
        if name == "bybit":
            self.client.rateLimit = _BYBIT_PACE
        self.client.has["fetchCurrencies"] = False  # which would need a key that may read the wallet's coins
        self.client.fetch = partial(_only_json, self.client.fetch)
        if url:
            addresses = self.client.urls["api"]
            for api, address in addresses.items():
                addresses[api] = url.rstrip("/") + re.sub(r"^https://[^/]+", "", address)
        self.ask(self.client.load_markets)
        self.market = self._find(symbol)

    def sync(self) -> None:
        """Set the clock by the exchange's. It lags by the way back, so no bar seems finished too soon."""
        self.clock.retry(self._sync, self.tries)

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Make a request that does no harm when repeated."""
        return self.clock.retry(lambda: self.send(method, *arguments), self.tries)

    def send(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Make a request once, and name its failure for what the caller has to do."""
        if (wait := self._left_alone_until - self.clock.local()) > 0:
            raise NotTakenError(self._ban, wait / SECOND)
        self.client.options["timeDifference"] = self.client.milliseconds() - self.clock.now()
        try:
            return method(*arguments)
        except ccxt.BaseError as error:
            failure = self._classify(error)
        # Raised out here so that no traceback carries ccxt's own message, which can hold the key.
        raise failure

    def period(self, name: str) -> int:
        """The length of a bar such as 4h. Longer bars than a day do not start on round times."""
        lengths = {known: self.client.parse_timeframe(known) * SECOND for known in self.client.timeframes}
        lengths = {known: length for known, length in lengths.items() if MINUTE <= length <= DAY}
        if name not in lengths:
            raise InputError(f"{self.name} has no {name} bars; choose one of {', '.join(lengths)}")
        return lengths[name]

    def finished(self, period: int) -> int:
        """The close of the last bar that has finished."""
        return (self.clock.now() - SETTLED) // period * period

    def last_price(self) -> float:
        ticker = self.ask(self.client.fetch_ticker, self.market["symbol"])
        if not ticker or not ticker["last"]:
            raise UnavailableError(f"{self.name} quotes no price")
        return ticker["last"]

    def bars(self, name: str, start: int, end: int) -> Iterator[tuple[pd.DataFrame, Span]]:
        """Pages of the finished bars that open from `start` on and close by `end`, each with the span asked for."""
        period = self.period(name)
        start, end = -(-start // period) * period, min(end // period * period, self.finished(period))
        for first, last in _windows(start, end, _BARS_IN_A_PAGE[self.name] * period):
            until = {} if self.name == "upbit" else {"until": last - 1}  # Upbit's follows from the count
            rows = self.ask(
                self.client.fetch_ohlcv, self.market["symbol"], name, first, (last - first) // period, until
            )
            yield self._table(rows, ["open", "high", "low", "close", "volume"], first, last), (first, last)

    def funding(self, start: int, end: int) -> Iterator[tuple[pd.DataFrame, Span]]:
        """Pages of funding rates, each with the span asked for."""
        if not self.market["swap"]:
            raise InputError(f"{self.market['symbol']} is spot and has no funding; name a perpetual, as BTC/USDT:USDT")
        for span in _windows(start, min(end, self.clock.now()), (_RATES_IN_A_PAGE[self.name] - 1) * FUNDING_INTERVAL):
            yield self._table(self._rates(*span), ["funding_rate"], *span), span

    def _rates(self, first: int, last: int) -> list[tuple[int, float]]:
        """Intervals change, so a full page may have been cut short, and is asked for again in halves."""
        fetch, size = self.client.fetch_funding_rate_history, _RATES_IN_A_PAGE[self.name]
        rates = self.ask(fetch, self.market["symbol"], first, size, {"until": last - 1})
        if len(rates) >= size and last - first > HOUR:
            middle = (first + last) // 2
            return self._rates(first, middle) + self._rates(middle, last)
        return [(rate["timestamp"], rate["fundingRate"]) for rate in rates]

    def _table(self, rows: list[Any], columns: list[str], first: int, last: int) -> pd.DataFrame:
        if any(None in row for row in rows):
            raise UnavailableError(f"{self.name} sent a row with a value missing")
        rows = [row for row in rows if first <= row[0] < last]
        values = {name: pd.array([row[place] for row in rows], "float64") for place, name in enumerate(columns, 1)}
        return pd.DataFrame({"time": to_times(row[0] for row in rows), **values, "symbol": self.market["id"]})

    def _find(self, symbol: str) -> dict[str, Any]:
        markets = self.client.markets
        for market in markets.values():
            if symbol.upper() in (market["symbol"], market["id"]):
                return market
        alike = sorted(name for name in markets if name.startswith(symbol.upper()[:3]))[:5] or sorted(markets)[:5]
        raise InputError(f"{self.name} has no market {symbol!r}; give --symbol, as in {', '.join(alike)}")

    def _sync(self) -> None:
        if self.client.has["fetchTime"]:
            moment = self.send(self.client.fetch_time)
        else:  # Upbit tells the time only in the header of a reply
            self.send(self.client.fetch_markets)
            moment = int(parsedate_to_datetime(self.client.last_response_headers["Date"]).timestamp()) * SECOND
        if moment is None:
            raise UnavailableError(f"{self.name} did not tell the time")
        self.clock.offset = moment - self.clock.local()

    def _classify(self, error: Exception) -> Exception:
        message = " ".join(str(error).split())
        for key in filter(None, self._keys):
            message = message.replace(key, "***")
        code = int(found[1]) if (found := re.search(r'"retCode": ?(\d+)', message)) else None
        message = message[:300]
        if code is None and re.match(r"\w+ (?:[A-Z]+ \S+ )?(403|418|451)\b", message):
            self._ban = f"{self.name} shuts this address out, for too many requests or for its region"
            self._left_alone_until = self.clock.local() + _BAN * SECOND
            return NotTakenError(self._ban, _BAN)
        if isinstance(error, ccxt.AuthenticationError):
            remedy = "keys work only in the mode that they were made for, and need the right to trade contracts"
            return RefusedError(f"{message}; {remedy}", code)
        if code == _OUT_OF_TIME:
            self._sync()
            return NotTakenError(message)
        if isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection):
            return NotTakenError(message, 1)
        if isinstance(error, _REFUSALS) or code == NOT_MODIFIED:
            return RefusedError(message, code)
        if type(error) in (ccxt.NetworkError, ccxt.RequestTimeout):
            return UnavailableError(f"no answer from {message}")
        # Bybit's own time-outs, 10000 and 10016, are plain ExchangeErrors, so whatever is unnamed counts as unknown.
        return UnavailableError(f"{type(error).__name__}: {message}")


def _only_json(fetch: Callable[..., Any], *request: Any) -> Any:
    """ccxt would read a proxy's page of HTML as an empty list of bars."""
    if not isinstance(reply := fetch(*request), dict | list):
        raise ccxt.BadResponse("the reply is not JSON")
    return reply


def _windows(start: int, end: int, length: int) -> Iterator[Span]:
    """Spans of at most one page, since exchanges differ in which end of a longer one they keep."""
    return ((first, min(first + length, end)) for first in range(start, end, length))
