from contextlib import ExitStack
from decimal import Decimal

import pandas as pd
import pytest

import hojae
from benchmarks.loopback.server import only_loopback
from benchmarks.loopback.world import Scripted, open_world
from hojae.data.readers import NEWS_LAG
from hojae.trading.live.session import open_loop
from hojae.trading.policy.settings import make_plan

CLOSE = pd.Timestamp("2024-06-01 04:00", tz="UTC")


class Desk:
    """A loop on hourly bars that stand still at 50,000. It goes long, or short, with a 2% stop and a 3% target."""

    def __init__(self, home, stack, minutes):
        times = pd.date_range(CLOSE - pd.Timedelta(hours=20), periods=300, freq="h", unit="us")
        self.bars = pd.DataFrame({"time": times} | dict.fromkeys(["open", "high", "low", "close"], 50_000.0))
        self.bars["volume"] = 1.0
        news = pd.DataFrame({"time": [CLOSE - pd.Timedelta(minutes=30)], "title": "속보", "body": ""})
        market = self.bars
        if minutes:  # for worked orders
            market = market[:30].resample("min", on="time").first().ffill().reset_index().assign(volume=1 / 60)
        self.world = stack.enter_context(open_world(home, market, CLOSE, news=news))
        self.clock, self.bybit, self.account = self.world.clock, self.world.bybit, self.world.bybit.account
        self.plan = make_plan(min_edge=None, volatility=None, stop=0.02, take_profit=0.03)
        self._running = stack.enter_context(ExitStack())

    def script(self, *sides, **traits):
        """The side to take at each close; the last one holds from then on."""
        closes = self.bars.time[20:]
        self.study = Scripted(self.bars, pd.Series([*sides, *sides[-1:] * 300][: len(closes)], closes) / 100)
        vars(self.study).update(traits)
        return self

    def start(self, step=True, **options):
        """Start, or stop and start again."""
        self.stop()
        settings = self.world.settings(**options)
        self.loop = self._running.enter_context(open_loop(self.study, self.plan, settings, self.clock))
        if step:
            self.loop.step()
        return self

    def stop(self):
        self._running.close()

    def after(self, seconds):
        self.clock.sleep(seconds)
        self.loop.step()

    def next_close(self, hours=1):
        self.clock.set((self.clock.true() // 3_600_000 + hours) * 3_600_000 + 1000)
        self.loop.step()

    def move(self, price):
        self.account.move(Decimal(price))
        self.after(60)

    def fail(self, path, *faults):
        """The next requests to that path meet these faults."""
        left = list(faults)
        self.bybit.fault = lambda request: left.pop(0) if left and path in request.path else None

    @property
    def position(self):
        return tuple(map(float, (self.account.size, self.account.stop, self.account.target)))

    @property
    def sent(self):
        return [(order["side"], order["qty"]) for order in self.bybit.orders]

    @property
    def outcome(self):
        return self.loop.journal.decisions(1)[0].outcome

    @property
    def troubles(self):
        return " ".join(self.loop.troubles.values())

    def reasons(self):
        return hojae.trade_history().reason.tolist()


@pytest.fixture(autouse=True)
def _only_loopback(tmp_path, monkeypatch):
    monkeypatch.setattr("hojae.trading.live.connection.gettempdir", lambda: tmp_path)
    with only_loopback():
        yield


@pytest.fixture
def minutes():
    return False


@pytest.fixture
def desk(tmp_path, monkeypatch, minutes):
    with ExitStack() as stack:
        desk = Desk(tmp_path, stack, minutes)
        for module in ("connection", "status"):
            monkeypatch.setattr(f"hojae.trading.live.{module}.Clock", lambda: desk.clock)
        yield desk


@pytest.fixture
def priced(market):
    """Bars and news as a real market's: at bitcoin's prices, on its ticks, and with no mark of a simulation."""

    def make(count, start="2024-01-01"):
        bars, news = market(count, 0.4, 1)
        shift = pd.Timestamp(start, tz="UTC") - bars.time[0]
        prices = (bars[["open", "high", "low", "close"]] * 500).round(1)
        news = news[["title", "body"]].assign(time=news.known_at + shift - NEWS_LAG, known_at=news.known_at + shift)
        return bars.assign(time=bars.time + shift, symbol="BTCUSDT", **prices), news

    return make
