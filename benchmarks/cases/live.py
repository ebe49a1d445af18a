"""Downloads and the trading loop, against stand-ins that this process serves.

The clients' defaults are real services, so each timed process bars every other address. A bare command could not, and
so only those that read a journal are timed as commands.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path
from shutil import copytree
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np
import pandas as pd

import hojae
from benchmarks.cases import Case, Code
from benchmarks.loopback.account import Account
from benchmarks.loopback.binance_book import binance_book
from benchmarks.loopback.bybit import Bybit
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import Answer, SimulatedClock, only_loopback, serve
from benchmarks.loopback.world import UNGUARDED, Scripted, open_world
from hojae.feeds.clock import HOUR, SECOND
from hojae.feeds.store import to_moment
from hojae.trading.live.journal import FINISHED, Decision, Journal
from hojae.trading.live.loop import Loop
from hojae.trading.live.session import open_loop
from hojae.trading.live.settings import TradeSettings
from hojae.trading.live.venue import Fill, Order
from hojae.trading.policy.settings import make_plan

_NOW = pd.Timestamp("2030-01-01", tz="UTC")  # the stand-ins' time
_TRADES_IN_A_YEAR = 1_000
_SERVERS = ExitStack()
atexit.register(_SERVERS.close)

_GUARD = "from benchmarks.loopback.server import only_loopback\nguard = only_loopback({url!r})\nguard.__enter__()\n"
_CCXT = """import ccxt, pandas as pd
def connect():
    client = ccxt.bybit({{"options": {{"fetchMarkets": {{"types": ["linear"]}}}}, "enableRateLimit": {paced}}})
    client.urls["api"] = dict.fromkeys(client.urls["api"], {url!r})
    client.load_markets()
    return client
"""
_PAGING = """client, rows, since = connect(), [], {start}
while page := client.{fetch}:
    rows += page
    since = page[-1][{time!r}] + 1
pd.DataFrame(rows).rename(columns=str).to_parquet(out)"""


def download_bars(scratch: Path, scale: int) -> Case:
    bars = _bars(count := 10_000 * scale, "min")
    url = _served(Bybit(Account(bars, None, _clock().true, 0)))
    paging = 'fetch_ohlcv("BTC/USDT:USDT", "1m", since, 1000, {"until": since + 1000 * 60_000 - 1})'
    return Case(
        f"{count:,} minute bars",
        _ours(url, f'hojae.download("bars", f"{{out}}.parquet", period="1m", url={url!r})'),
        _ccxt(url, _PAGING.format(start=to_moment(bars.time[0]), fetch=paging, time=0), paced=True),
        "a paging loop over ccxt",
    )


def download_funding(scratch: Path, scale: int) -> Case:
    bars = _bars(count := 1_000 * scale, "8h")
    url = _served(Bybit(Account(bars, bars.assign(rate=0.0001), _clock().true, 0)))
    paging = 'fetch_funding_rate_history("BTC/USDT:USDT", since, 200)'
    return Case(
        f"{count:,} rates",
        _ours(url, f'hojae.download("funding", f"{{out}}.parquet", url={url!r})'),
        _ccxt(url, _PAGING.format(start=to_moment(bars.time[0]), fetch=paging, time="timestamp"), paced=True),
        "a paging loop over ccxt",
    )


def download_news(scratch: Path, scale: int) -> Case:
    times = pd.date_range(end="2024-06-01", periods=(count := 50 * scale), freq="5min", tz="UTC")
    news = pd.DataFrame({"time": times, "title": "비트코인 현물 ETF 순유입", "body": "자금이 사흘째 들어왔다. " * 20})
    url = _served(Coinness(news, _clock().true))
    paging = f"""rows, query = [], {{"limit": 20}}
while page := urllib3.request("GET", "{url}/feed/v3/breaking-news", fields=query).json():
    rows += page
    query["endAt"] = page[-1]["publishAt"]
    time.sleep(0.2)
pd.DataFrame(rows).to_parquet(out)"""
    return Case(
        f"{count:,} flashes",
        _ours(url, f'hojae.download("news", f"{{out}}.parquet", start="{times[0]}", end="2024-06-02", url={url!r})'),
        Code(_GUARD.format(url=url) + "import pandas as pd, urllib3", paging),
        "the bare requests, at the same pace",
        is_floor=True,
    )


def download_book(scratch: Path, scale: int) -> Case:
    url, count = _SERVERS.enter_context(binance_book()).url, 200 * scale
    listening = f"""import asyncio, aiohttp, pandas as pd
async def listen():
    async with aiohttp.ClientSession() as session, session.ws_connect("{url}/ws") as stream:
        await stream.send_json({{"params": []}})
        return [await stream.receive_str() for _ in range({2 * count})]"""
    return Case(
        f"{count:,} updates, 2 ms apart",
        _ours(url, f'hojae.download("book", out, ticks={count}, url={url!r})'),
        Code(_GUARD.format(url=url) + listening, 'pd.DataFrame({"text": asyncio.run(listen())}).to_parquet(out)'),
        "saving the raw stream",
        is_floor=True,
    )


def trade_start(scratch: Path, scale: int) -> Case:
    """From nothing to the first decision, for a run that ended a week before."""
    bars, run = _bars(count := 4_000 * scale, "h"), scratch / "run"
    hojae.forecast(bars[: -7 * 24], run, start=str(bars.time.iloc[-60 * 24]))
    hojae.backtest(run)
    url = _served(Bybit(Account(bars, None, _clock().true, 0)))
    trade = f"hojae.trade({str(run)!r}, once=True, url={url!r}, max_drift=1e12)"
    since = to_moment(bars.time.iloc[-7 * 24])
    floor = f"""connect().fetch_ohlcv("BTC/USDT:USDT", "1h", {since}, 200, {{"until": 2**53}})
tables = [pd.read_parquet(path) for path in Path({str(run)!r}).glob("*.parquet")]
models = [xgboost.Booster(model_file=path) for path in Path({str(run)!r}).rglob("*.ubj")]"""
    return Case(
        f"a run of {count:,} hourly bars",
        _ours(url, f'os.environ["HOJAE_HOME"] = str(out)\nassert {trade}["last_decision"]'),
        _ccxt(url, floor, more="import xgboost"),
        "loading the run's tables and trees, and fetching the bars",
        is_floor=True,
    )


def trade_close(scratch: Path, scale: int) -> Case:
    """A step that turns the position round, with scripted forecasts. Both sides serve the exchange themselves."""
    _fill_journal(scratch / "state/trade/testnet/BTCUSDT", count := _TRADES_IN_A_YEAR * scale)
    world = f"from benchmarks.cases.live import trading\ndesk = trading(Path({str(scratch)!r}))\nloop = next(desk)"
    world += "\nimport atexit\natexit.register(desk.close)"
    floor = """loop.exchange.clock.sleep(3600)
venue = loop.broker.venue
list(loop.exchange.bars("1h", loop.exchange.clock.now() - 7_200_000, 2**53)), venue.holding(), venue.quote()
for quantity in (Decimal("0.1"), Decimal("-0.1")):
    order = Order(os.urandom(8).hex(), 0, "entry", quantity)
    loop.journal.set("floor", order.id), venue.send(order), venue.filled(order), venue.holding()"""
    return Case(
        f"a journal of {count:,} trades",
        Code(world, "loop.exchange.clock.sleep(3600)\nloop.step()\nassert loop.broker.held"),
        Code(f"from decimal import Decimal\nfrom hojae.trading.live.venue import Order\n{world}", floor),
        "the requests for a bar and two orders, each written down first",
        is_floor=True,
    )


def status(scratch: Path, scale: int) -> Case:
    floor = 'sqlite3.connect(journal).execute("SELECT * FROM fills").fetchall()'
    return _on_a_journal(scratch, scale, "status", "import sqlite3", floor, "reading the fills with sqlite3")


def history(scratch: Path, scale: int) -> Case:
    floor = 'pd.read_sql("SELECT * FROM fills", sqlite3.connect(journal)).tail(20).to_string()'
    imports = "import sqlite3, pandas as pd"
    return _on_a_journal(scratch, scale, "history", imports, floor, "reading the fills with pandas")


def flatten(scratch: Path, scale: int) -> Case:
    url = _paper_home(scratch / "home", count := _TRADES_IN_A_YEAR * scale)
    copy = f'os.environ["HOJAE_HOME"] = str(shutil.copytree({str(scratch / "home")!r}, out))\n'
    return Case(
        f"a journal of {count:,} trades",
        _ours(url, copy + 'assert not hojae.flatten()["position"]'),
        _ccxt(url, copy + 'connect().fetch_ticker("BTC/USDT:USDT")', more="import shutil"),
        "one request through ccxt",
        is_floor=True,
    )


def trading(home: Path) -> Iterator[Loop]:
    """Yield a loop on a copy of the journal in `home`, which changes sides at every close."""
    copytree(home / "state", (copy := Path(mkdtemp(dir=home))) / "state")
    bars = _bars(100, "h")
    with open_world(copy, bars, bars.time[50]) as world:
        study = Scripted(bars, pd.Series([0.01, -0.01] * 25, bars.time[50:]))
        with open_loop(study, make_plan(min_edge=None), world.settings(**UNGUARDED), world.clock) as loop:
            yield loop


def _on_a_journal(scratch: Path, scale: int, command: str, imports: str, floor: str, floor_name: str) -> Case:
    _paper_home(scratch, count := _TRADES_IN_A_YEAR * scale)
    journal = str(scratch / "state/trade/paper/BTCUSDT/journal.sqlite")
    setup = f'os.environ["HOJAE_HOME"] = {str(scratch)!r}\nfrom hojae.cli import app'
    return Case(
        f"a journal of {count:,} trades, through the command",
        Code(setup, f"app([{command!r}], standalone_mode=False)"),
        Code(f"{imports}\njournal = {journal!r}", floor),
        floor_name,
        is_floor=True,
    )


def _paper_home(home: Path, trades: int) -> str:
    """The state of a paper loop that has stopped with a position open. Returns its exchange's address."""
    _fill_journal(home / "state/trade/paper/BTCUSDT", trades)
    bars, clock = _bars(100, "h"), _clock()
    url, study = _served(Bybit(Account(bars, None, clock.true, 0))), Scripted(bars, pd.Series([0.01], [_NOW]))
    with (
        only_loopback(),
        patch.dict(os.environ, HOJAE_HOME=str(home), HOJAE_ALERTS=""),
        open_loop(study, make_plan(min_edge=None), TradeSettings(url=url), clock) as loop,
    ):
        loop.step()
    return url


def _fill_journal(folder: Path, trades: int) -> None:
    """Past trades that broke even, each of two decisions, two orders and four fills."""
    forecast, fills = {"expected_return": 0.0, "edge": 0.0}, []
    with closing(Journal(folder)) as journal:
        journal.database.execute("PRAGMA synchronous = OFF")
        for number in range(2 * trades):
            bar, side = to_moment(_NOW) - (2 * trades + 100 - number) * 4 * HOUR, -1 if number % 2 else 1
            order = Order(f"past-{number}", bar, "entry" if side > 0 else "signal", side * Decimal("0.2"))
            journal.intend(order, bar)
            journal.mark(order.id, FINISHED)
            journal.record(Decision(bar, forecast, {}, "done", 0.1))
            journal.add_event(bar, f"The order {order.id} was filled", False)
            numbers = order.quantity / 2, Decimal("50000.1"), Decimal(0)
            fills += [Fill(bar, number, f"{order.id}-{part}", order.id, "trade", *numbers) for part in "ab"]
        journal.add_fills(fills)
        journal.set("told_trades", trades)


def _bars(count: int, period: str) -> pd.DataFrame:
    """A random walk whose last bar has just opened."""
    path = (50_000 * np.exp(np.random.default_rng(7).normal(0, 0.002, count + 1).cumsum())).round(1)
    bars = pd.DataFrame({"time": pd.date_range(end=_NOW, periods=count, freq=period, unit="us")})
    opens, closes = path[:-1], path[1:]
    high, low = np.maximum(opens, closes) + 5, np.minimum(opens, closes) - 5
    return bars.assign(open=opens, high=high, low=low, close=closes, volume=12.5)


def _clock() -> SimulatedClock:
    return SimulatedClock(to_moment(_NOW) + 2 * SECOND)


def _served(answer: Answer) -> str:
    return _SERVERS.enter_context(serve(answer))


def _ours(url: str, call: str) -> Code:
    return Code(_GUARD.format(url=url) + 'import hojae, shutil\nos.environ["HOJAE_ALERTS"] = ""', call)


def _ccxt(url: str, call: str, paced: bool = False, more: str = "") -> Code:
    return Code(_GUARD.format(url=url) + _CCXT.format(url=url, paced=paced) + more, call)


CASES = [
    download_bars,
    download_funding,
    download_news,
    download_book,
    trade_start,
    trade_close,
    status,
    history,
    flatten,
]
