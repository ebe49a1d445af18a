"""The trading loop under faults and kill -9, judged by the stand-in exchange's own records."""

import os
import random
import signal
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from decimal import Decimal
from multiprocessing import get_context
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.loopback.account import Row
from benchmarks.loopback.bybit import BAN, LAG, LOT, NETWORK_FAULTS, ORDER_FAULTS, Bybit
from benchmarks.loopback.server import Request, SimulatedClock, only_loopback
from benchmarks.loopback.world import UNGUARDED, Scripted, World, open_world
from hojae.data.readers import OHLCV
from hojae.feeds.clock import HOUR, MINUTE, UnavailableError
from hojae.feeds.exchange import Exchange
from hojae.feeds.store import to_moment
from hojae.trading.bars import merge
from hojae.trading.live.journal import JOURNAL, Journal
from hojae.trading.live.session import open_loop
from hojae.trading.live.settings import TradeSettings
from hojae.trading.policy.settings import Plan, make_plan

PLAN = make_plan(min_edge=None, volatility=None, trailing_stop=0.006, take_profit=0.008, max_bars=4)
_HISTORY = 50  # bars before the first cycle
_KILL_AGAIN = 0.01  # the chance of a kill at a step that has had one
_NO_EXCHANGE = 2  # the exit status of a start that fails
_LONGEST_LIFE = 900  # real seconds; the kills end one within a few
# What a life imports. The script that started this one is run again in each, and under test that imports pytest.
_PRELOADED = [__name__, open_loop.__module__, "pyarrow.dataset", "pyarrow.pandas_compat"]
_PRELOADED += sys.modules.keys() & {"pytest"}


def chaos(
    scratch: Path, bars: pd.DataFrame, funding: pd.DataFrame | None, cycles: int, seed: int, work_minutes: int = 0
) -> dict[str, Any]:
    """Trade random forecasts for so many hours, starting the loop again whenever it dies, as systemd would.

    With `work_minutes`, `bars` are minutes, and orders are worked by TWAP.
    """
    market, plan, work = bars, PLAN, {}
    if work_minutes:
        bars = merge(market, pd.Timedelta(hours=1))[["time", *OHLCV]]
        # So that many exits are the signal's, and with no entry behind them, since only those are worked.
        plan = PLAN.changed(hurdle=5, trailing_stop=0.015, take_profit=0.02)
        work = {"work": "twap", "work_minutes": work_minutes, "max_delay": 1800}
    bars, dice = bars[: _HISTORY + cycles + 1], random.Random(seed)
    closes = pd.DatetimeIndex(bars.time[_HISTORY:])
    study = Scripted(bars, pd.Series(np.random.default_rng(seed).normal(0, 0.01, len(closes)), closes))
    scratch.mkdir(exist_ok=True)
    (kills := scratch / "kills").touch()
    processes = get_context("forkserver")
    processes.set_forkserver_preload(_PRELOADED)

    with open_world(scratch, market, closes[0], funding) as world:
        settings = world.settings(poll=study.period.total_seconds() / 2, **UNGUARDED, **work)
        audit = (WorkAudit if work else Audit)(world.bybit, scratch / "state/trade/testnet/BTCUSDT")
        world.bybit.before, world.bybit.fault = audit.watch, _faults(world, dice)
        end = to_moment(closes[-1])
        while world.clock.true() < end:
            arguments = study, plan, settings, world.clock, world.environment, end, kills, dice.random()
            (life := processes.Process(target=_live, args=arguments)).start()
            life.join(_LONGEST_LIFE)
            if life.is_alive():
                life.kill()
                raise RuntimeError("the loop hangs")
            if life.exitcode not in (0, _NO_EXCHANGE, -signal.SIGKILL):
                raise RuntimeError(f"the loop crashed with status {life.exitcode}")
            world.clock.sleep(dice.uniform(0.5, 5) if life.exitcode else 0)
        audit.watch()

    steps = kills.read_text().splitlines()
    figures = {"cycles": cycles, **audit.verdict(), "kills": len(steps), "steps_killed_at": len(set(steps))}
    return figures | {"faults": dict(sorted(world.bybit.met.items()))}


class Audit:
    """Looks at the exchange before every request, and at the journal too whenever an hour has ended."""

    def __init__(self, bybit: Bybit, folder: Path) -> None:
        self._bybit, self._account, self._folder = bybit, bybit.account, folder
        self._bar, self._cash = bybit.now() // HOUR, bybit.account.cash
        self._unprotected = self._behind = self._longest = 0
        self._last_look, self._bare_for = bybit.now(), 0

    def watch(self) -> None:
        account, now = self._account, self._bybit.now()
        is_bare = bool(account.size and not account.stop)
        self._bare_for = (self._bare_for + now - self._last_look) * is_bare
        self._last_look, self._longest = now, max(self._longest, self._bare_for)
        if now // HOUR > self._bar:
            self._bar = now // HOUR
            self._unprotected += is_bare
            self._behind += self._rows("SELECT count(*) FROM fills") != [(len(account.ledger),)]

    def verdict(self) -> dict[str, Any]:
        entries = [order for order in self._bybit.orders if not order.get("reduceOnly")]
        [(decided,)] = self._rows("SELECT count(outcome) FROM decisions")
        return {
            "duplicate_orders": self._duplicates(entries),
            "unprotected_positions": self._unprotected + sum("stopLoss" not in order for order in entries),
            "ledger_mismatches": self._behind + self._differences(),
            "decisions": decided,
            "orders": len(self._bybit.orders),
            "fills": len(self._account.ledger),
            "longest_lost_stop_seconds": self._longest / 1000,
        }

    def _duplicates(self, entries: list[Row]) -> int:
        by_bar = Counter(int(order["createdTime"]) // HOUR for order in entries)
        return len(entries) - len(by_bar) + sum(bool(order["position before"]) for order in entries)

    def _differences(self) -> int:
        """Fills on one side only, orders that the journal lacks, and then the position and the money."""
        account = self._account
        numbers = itemgetter("execTime", "execQty", "execPrice", "execFee")
        theirs = {(row["execId"], row["side"] == "Buy", *map(Decimal, numbers(row))) for row in account.ledger}
        with closing(Journal(self._folder)) as journal:
            ours = {(f.id, f.quantity > 0, f.time, abs(f.quantity), f.price, f.fee) for f in journal.fills()}
            unknown = sum(journal.state(order["orderLinkId"]) is None for order in self._bybit.orders)
            gain = account.cash + account.size * (account.price - account.entry) - self._cash
            money_differs = abs(journal.book.profit(account.price) - gain) > Decimal("1e-9")
            return len(ours ^ theirs) + unknown + (journal.book.quantity != account.size) + money_differs

    def _rows(self, query: str) -> list[Any]:
        with closing(sqlite3.connect(self._folder / JOURNAL)) as database:
            return database.execute(query).fetchall()


class WorkAudit(Audit):
    """For orders worked by TWAP. The journal says what each was meant to be, and the exchange what became of it."""

    def verdict(self) -> dict[str, Any]:
        worked, lost, slices = self._worked(), 0, 0
        for bar, (reason, quantity, _) in worked.items():
            slices += len(sent := self._slices(bar))
            is_filled = sum(Decimal(order["cumExecQty"]) for order in sent) >= abs(quantity)
            lost += not (is_filled or self._was_cut_short(bar, reason, sent))
        kinds = Counter("entries" if reason == "entry" else "exits" for reason, *_ in worked.values())
        return super().verdict() | {"unfinished_orders": lost, "worked": dict(kinds), "slices": slices}

    def _duplicates(self, entries: list[Row]) -> int:
        """Slices that ask for more than is due, and entries that belong to no worked order."""
        ahead, strays = 0, len(entries)
        for bar, (reason, quantity, minutes) in self._worked().items():
            done = 0
            for order in self._slices(bar):
                due = abs(quantity) * min((int(order["createdTime"]) - bar) // MINUTE + 1, minutes) / minutes
                ahead += done + Decimal(order["qty"]) > min(due + 2 * LOT, abs(quantity))  # a leftover may go along
                done, strays = done + Decimal(order["cumExecQty"]), strays - (reason == "entry")
        return ahead + strays

    def _was_cut_short(self, bar: int, reason: str, sent: list[Row]) -> bool:
        """By the stop or the target: as an execution, or as a price that had passed it before anything was filled."""
        fills = [row for row in self._account.ledger if bar <= int(row["execTime"]) < bar + HOUR]
        protective = {id for (id,) in self._rows("SELECT id FROM orders WHERE reason IN ('stop', 'target')")}
        if any(row["stopOrderType"] != "UNKNOWN" or row["orderLinkId"] in protective for row in fills):
            return True
        [(outcome,)] = self._rows(f"SELECT outcome FROM worked WHERE bar = {bar}")
        is_empty = reason == "entry" and not any(Decimal(order["cumExecQty"]) for order in sent)
        return is_empty and any(words in (outcome or "") for words in ("passed its stop", "wrong side"))

    def _worked(self) -> dict[int, tuple[str, Decimal, int]]:
        rows = self._rows("SELECT bar, reason, quantity, minutes FROM worked")
        return {bar: (reason, Decimal(quantity), minutes) for bar, reason, quantity, minutes in rows}

    def _slices(self, bar: int) -> list[Row]:
        ours = {
            id for (id,) in self._rows(f"SELECT id FROM orders JOIN worked USING (reason) WHERE worked.bar = {bar}")
        }
        return [
            order
            for order in self._bybit.orders
            if order["orderLinkId"] in ours and bar <= int(order["createdTime"]) < bar + HOUR
        ]


def _faults(world: World, dice: random.Random) -> Callable[[Request], str | None]:
    account, met = world.bybit.account, world.bybit.met

    def fault(request: Request) -> str | None:
        if dice.random() < 0.01:
            met["clock skew"] += 1
            world.clock.skew(dice.choice([0, 1300, 2000, 20_000, -10_000, -20_000]))
        # While orders are out, so that stops race with exits and levels end up on the wrong side.
        if dice.random() < 0.02 and world.clock.true() % HOUR < HOUR / 6:
            met["price jump"] += 1
            account.move(round(account.price * Decimal(dice.uniform(0.992, 1.008)), 1))
        roll = dice.random()
        if request.path == "/v5/order/create" and roll < 0.6:
            return dice.choice([*NETWORK_FAULTS, *ORDER_FAULTS, *["partial"] * 2])
        if request.path == "/v5/position/trading-stop" and roll > 0.7:
            return LAG
        return BAN if roll < 0.0002 else dice.choice(list(NETWORK_FAULTS)) if roll < 0.08 else None

    return fault


def _live(
    study: Scripted,
    plan: Plan,
    settings: TradeSettings,
    clock: SimulatedClock,
    environment: dict[str, str],
    end: int,
    kills: Path,
    seed: float,
) -> None:
    """One life of the loop's process."""
    os.environ.update(environment)
    _arm(kills, random.Random(seed))
    with only_loopback(settings.url), kills.with_name("log").open("a") as log, redirect_stderr(log):
        try:
            with open_loop(study, plan, settings, clock) as loop:
                while clock.true() < end:
                    loop.step()
                    clock.sleep(loop.pause())
        except UnavailableError:
            sys.exit(_NO_EXCHANGE)


def _arm(kills: Path, dice: random.Random) -> None:
    """A step is a request, a write to the journal or the renaming of a file, with the chain of calls that led to it.

    The process is killed just before each step that has had no kill yet, and now and then before the others.
    """
    tried = set(kills.read_text().splitlines())

    def mortal(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: object, first: object, *rest: Any) -> Any:
            if not (isinstance(first, str) and first.startswith(("SELECT", "PRAGMA"))):
                frame, step = sys._getframe(), ""
                while frame := frame.f_back:
                    if frame.f_globals["__name__"].startswith("hojae."):
                        step += f"{frame.f_code.co_name}:{frame.f_lineno} "
                if step not in tried or dice.random() < _KILL_AGAIN:
                    with kills.open("a") as record:
                        print(step, file=record)
                    os.kill(os.getpid(), signal.SIGKILL)
            return method(self, first, *rest)

        return call

    Exchange.send, Journal._run, Path.replace = mortal(Exchange.send), mortal(Journal._run), mortal(Path.replace)
