"""The trading loop under faults and kill -9, judged by the stand-in exchange's own records."""

import os
import random
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.loopback.audit import Audit, WorkAudit
from benchmarks.loopback.bybit import BAN, LAG, NETWORK_FAULTS, ORDER_FAULTS
from benchmarks.loopback.server import Request, SimulatedClock, only_loopback
from benchmarks.loopback.world import UNGUARDED, Scripted, World, open_world
from hojae.data.headers import OHLCV
from hojae.feeds.clock import HOUR, UnavailableError
from hojae.feeds.exchange import Exchange
from hojae.feeds.store import to_moment
from hojae.trading.bars import merge
from hojae.trading.live.journal import Journal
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
