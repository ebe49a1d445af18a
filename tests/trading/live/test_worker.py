from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.chaos import chaos
from benchmarks.loopback.audit import WorkAudit
from benchmarks.loopback.world import UNGUARDED, Scripted, open_world
from benchmarks.replay import MARKET, trades_apart
from benchmarks.worlds import minute_market, save_policy
from hojae.data.headers import OHLCV
from hojae.feeds.store import to_moment
from hojae.trading.backtest.engine import simulate, trade_table
from hojae.trading.backtest.minutes import minute_tape
from hojae.trading.bars import merge
from hojae.trading.execution.schedule import read_schedule
from hojae.trading.live.checks import with_tested_work
from hojae.trading.live.session import open_loop
from hojae.trading.live.settings import TradeSettings
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import make_plan

TWAP = {"work": "twap", "work_minutes": 4}
LEVELS = 49_000, 51_500
BUYS = [("Buy", quantity) for quantity in ("0.049", "0.05", "0.05", "0.05")]


@pytest.fixture
def minutes():
    return True


def finish(desk, steps=6):
    for _ in range(steps):
        desk.after(min(desk.loop.pause(), 60))


def outcomes():
    return hojae.trade_history("worked").outcome.tolist()


def test_each_slice_carries_the_stop_and_the_exit_is_worked_too(desk):
    desk.script(1, 0).start(**TWAP, poll=600)
    assert (
        desk.outcome
        == hojae.trade_status()["working"]
        == "buying 0.199 over 4 minutes (entry), stop 49000, target 51500"
    )
    for size in (0.049, 0.099, 0.149):
        assert (desk.position, desk.loop.pause()) == ((size, *LEVELS), pytest.approx(60, abs=1))
        desk.after(60)
    assert (desk.sent, desk.loop.pause()) == (BUYS, 600)
    assert {order["stopLoss"] for order in desk.bybit.orders} == {"49000"}
    desk.next_close()
    assert desk.position == (0.15, *LEVELS)
    finish(desk)
    assert desk.sent[4:] == [("Sell", quantity) for _, quantity in BUYS]
    assert (desk.reasons(), outcomes(), hojae.trade_status()["working"]) == (["signal"], ["filled", "closed"], None)


def test_a_restart_neither_repeats_nor_loses_a_slice(desk):
    desk.script(1, 0).start(**TWAP).start(**TWAP)
    assert desk.sent == BUYS[:1]
    desk.clock.sleep(120)
    assert desk.start(**TWAP).sent == [BUYS[0], ("Buy", "0.1")]
    desk.start().after(60)  # even one that is no longer told to work orders
    assert desk.position == (0.199, *LEVELS)
    desk.start(**TWAP).next_close()
    desk.clock.sleep(7200)
    assert desk.start(**TWAP).sent[3:] == [("Sell", "0.049"), ("Sell", "0.15")]


@pytest.mark.parametrize(
    "fault", ["reply dropped", "502", "delayed", "long unlisted", "partial", "unfilled", "stop lost"]
)
def test_whatever_befalls_a_slice_the_order_is_filled_once(desk, fault):
    desk.script(1).start(**TWAP).fail("order/create", fault)
    desk.after(60)
    assert desk.position[1:] == LEVELS
    finish(desk, 5)
    assert (desk.bybit.met[fault], desk.position, outcomes()) == (1, (0.199, *LEVELS), ["filled"])


def test_a_stop_in_mid_entry_ends_the_order(desk):
    desk.script(1).start(**TWAP).account.move(Decimal(48_900))
    desk.account.move(Decimal(50_000))
    finish(desk, 3)
    assert (desk.sent, desk.position, desk.reasons()) == (BUYS[:1], (0, 0, 0), ["stop"])


def test_a_slice_that_crosses_with_the_stop_has_its_own_and_is_the_last(desk):
    def stop_fires(request):
        if request.path == "/v5/order/create":
            desk.account.move(Decimal(48_900))
            desk.account.move(Decimal(50_000))

    desk.script(1).start(**TWAP).bybit.fault = stop_fires
    finish(desk, 3)
    assert (desk.position, desk.reasons(), desk.troubles) == ((0.05, *LEVELS), ["stop", "open"], "")


@pytest.mark.parametrize("exiting", [False, True])
def test_a_halt_in_mid_order_closes_everything_at_once(desk, exiting):
    desk.script(1, 0).start(**TWAP, max_daily_loss=0.003).after(180 if exiting else 60)
    if exiting:
        desk.next_close()
    held, sent = desk.position[0], len(desk.sent)
    desk.account.move(Decimal(49_100))
    desk.after(1)
    finish(desk, 2)
    assert (desk.sent[sent:], desk.reasons()) == ([("Sell", str(held))], ["halt"])


def test_flatten_in_mid_order_is_final(desk):
    desk.script(1).start(**TWAP).stop()
    hojae.flatten()
    hojae.resume_trading()
    finish(desk.start(**TWAP), 2)
    assert desk.sent == [("Buy", "0.049"), ("Sell", "0.049")]


def test_a_stale_entry_is_dropped_and_a_stop_tightened_by_hand_is_kept(desk):
    desk.script(1).start(**TWAP).account.stop = Decimal(49_500)
    desk.after(60)
    desk.after(900)
    assert (desk.position, outcomes()) == ((0.099, 49_500, 51_500), ["its time has passed"])


def test_a_policy_that_cannot_see_the_minutes_keeps_twaps_pace(desk, tmp_path):
    desk.bybit.bars_until = desk.clock.true() - 300_000
    desk.script(1).start(work=save_policy(tmp_path / "policy", 8)).after(60)
    assert desk.sent == [("Buy", "0.024"), ("Buy", "0.025")]


def test_twap_carries_over_from_the_backtest_and_a_learned_policy_must_be_named():
    twap, learned = {"name": "twap", "minutes": 12}, {"name": "0a1b", "minutes": 240}
    assert with_tested_work(TradeSettings(), None).work is None
    assert with_tested_work(TradeSettings(), twap) == TradeSettings(work="twap", work_minutes=12)
    assert with_tested_work(TradeSettings(work="off"), twap).work == "off"
    assert with_tested_work(TradeSettings(work="study"), learned) == TradeSettings(work="study")
    with pytest.raises(hojae.InputError, match="name its folder"):
        with_tested_work(TradeSettings(), learned)


@pytest.mark.parametrize(("mode", "learned"), [("paper", False), ("testnet", True)])
def test_a_replay_gives_the_backtests_worked_trades(tmp_path, mode, learned):
    minutes, period = minute_market(1.3, 0), pd.Timedelta(minutes=15)
    bars = merge(minutes, period)
    closes = pd.DatetimeIndex(bars.time[104:])
    expected = np.resize([1, -0.1, -1, 1, 1, -0.1, -1, 0.1], len(closes)) / 100
    study = Scripted(bars[["time", *OHLCV]], pd.Series(expected, closes))
    plan = make_plan(min_edge=None, volatility=None, stop=0.002, take_profit=0.004, **MARKET)
    funding = pd.DataFrame({"time": closes[1::4], "rate": 0.0001})
    work = {"work": save_policy(tmp_path / "policy", 8)} if learned else {"work": "twap", "work_minutes": 5}
    with (
        open_world(tmp_path / "home", minutes, closes[0], funding) as world,
        open_loop(study, plan, world.settings(mode=mode, poll=900, **UNGUARDED, **work), world.clock) as loop,
    ):
        while world.clock.true() < to_moment(closes[-1]) + 60_000:
            loop.step()
            world.clock.sleep(loop.pause())
        traded, worked = hojae.trade_history(), hojae.trade_history("worked")

    schedule = read_schedule(work["work"], work.get("work_minutes"), period)
    tape, notes = minute_tape(bars[104:-1], minutes, funding, minutes, schedule)
    tested = trade_table(simulate(plan, tape, advise(plan, bars[:-1], study.forecasts)), tape)
    assert trades_apart(tested, traded, pd.Timedelta(minutes=1), closes[-1]) == 0
    assert (notes, set(worked.reason)) == ([], {"entry", "signal"})
    assert set(tested.reason) >= {"signal", "stop"}
    assert (len(np.unique(tape.due[0].reshape(-1, 15), axis=0)) > 2) == learned


@pytest.mark.slow
def test_faults_and_kills_neither_repeat_nor_lose_a_slice(tmp_path):
    figures = chaos(tmp_path, minute_market(4, 0), None, cycles=30, seed=0, work_minutes=4)
    counts = "duplicate_orders", "unfinished_orders", "unprotected_positions", "ledger_mismatches"
    assert [figures[name] for name in counts] == [0] * 4
    assert figures["worked"].keys() == {"entries", "exits"}
    assert figures["slices"] > 25
    assert figures["steps_killed_at"] > 50


def test_the_audit_of_those_cycles_sees_a_lost_slice_and_a_repeated_one(desk, tmp_path):
    audit = WorkAudit(desk.bybit, tmp_path / "state/trade/testnet/BTCUSDT")
    desk.script(1).start(**TWAP)
    assert (audit.verdict()["unfinished_orders"], audit.verdict()["duplicate_orders"]) == (1, 0)
    desk.loop.broker.open(desk.loop.worker.order.bar, Decimal("0.049"), *map(Decimal, LEVELS))
    finish(desk, 3)
    assert (audit.verdict()["unfinished_orders"], audit.verdict()["duplicate_orders"]) == (0, 1)
