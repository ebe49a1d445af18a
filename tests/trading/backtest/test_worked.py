import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.worlds import World, minute_market, save_policy, save_run
from hojae.trading.backtest.account import Account, Candle
from hojae.trading.backtest.engine import simulate
from hojae.trading.backtest.minutes import minute_tape
from hojae.trading.backtest.worked import begin, work_through
from hojae.trading.bars import merge
from hojae.trading.execution.schedule import Schedule
from hojae.trading.policy.advice import advise
from hojae.trading.policy.orders import FLAT, REASONS, STAY, Advice, Position, next_slice, terms_of
from hojae.trading.policy.settings import make_plan

FREE = {"fee": 0, "slippage": 0, "lot": 1}
BUSY = {"min_edge": None, "hurdle": 3, "stop": 0.004, "take_profit": 0.006, "lot": 0.001, "min_value": 5}
LONG, LEAVE, SHORT = Advice(1, 1, 1, 0.05, 100), Advice(0, 0, 1, 0.05, 100), Advice(-1, -1, 1, 0.05, 100)
HOLDING = Account(1000.0, Position(1, 8.0, 100.0, 95.0, 0.0, 1))


def worked(account, advice, opens, lows=None, **settings):
    """One bar of four minutes by TWAP: the account after it, its trades, and the position after each minute."""
    terms, held = terms_of(make_plan(**FREE | settings)), []
    account, trade, work = begin(terms, account, advice, opens[0])
    trades = [trade]
    for minute, (price, low) in enumerate(zip(opens, lows or opens, strict=True), 1):
        account, trade, work = work_through(
            terms, account, work, minute / 4, minute / 4, Candle(price, price, low, price)
        )
        trades.append(trade)
        held.append(account.position.side * account.position.quantity)
    return account, [trade for trade in trades if trade.reason != STAY], held


@pytest.fixture(scope="module")
def world():
    minutes = minute_market(6, 0)
    bars = merge(minutes, pd.Timedelta(hours=1))
    expected = np.random.default_rng(0).normal(0, 0.005, len(bars))
    forecasts = pd.DataFrame({"time": bars.end, "long": 0.2, "short": 0.2, "hold": 0.6, "expected_return": expected})
    return World(minutes, bars, forecasts)


def test_an_entry_is_bought_in_whole_lots_under_the_levels_of_its_first_quote():
    account, _, held = worked(Account(1000.0), LONG, [100, 101, 102, 103])
    assert held == [2, 5, 7, 10]
    assert account.position == pytest.approx((1, 10, (200 + 303 + 204 + 309) / 10, 95, 0, 0))


def test_a_stop_in_mid_entry_closes_all_that_is_filled_and_ends_the_order():
    account, [trade], held = worked(Account(1000.0), LONG, [100, 100, 100, 100], lows=[100, 94, 100, 100])
    assert held == [2, 0, 0, 0]
    assert (REASONS[trade.reason], trade.quantity, trade.exit_price, account.cash) == ("stop", 5, 95, 975)


def test_an_exit_is_one_trade_and_its_stop_is_never_slowed():
    account, [trade], held = worked(HOLDING, LEAVE, [100, 102, 104, 106], fee=0.01)
    assert held == [6, 4, 2, 0]
    assert (REASONS[trade.reason], trade.quantity, trade.exit_price) == ("signal", 8, 103)
    assert (trade.fees, trade.profit, account.cash) == pytest.approx((16.24, 7.76, 1015.76))
    _, [trade], held = worked(HOLDING, LEAVE, [100, 100, 100, 100], lows=[90, 100, 100, 100])
    assert (held, REASONS[trade.reason], trade.exit_price) == ([0] * 4, "stop", (2 * 100 + 6 * 95) / 8)


def test_a_reversal_closes_at_once_and_works_the_entry():
    _, [trade], held = worked(HOLDING, SHORT, [100] * 4)
    assert (trade.quantity, held) == (8, [-2, -5, -7, -10])


def test_nothing_is_opened_beyond_the_stop_or_beyond_spots_cash():
    assert worked(Account(300.0), LONG, [100, 94, 100, 100])[0] == Account(300.0, FLAT)
    assert worked(Account(1000.0), LONG, [100, 104, 104, 104], spot=True)[2] == [2, 5, 7, 9]


def test_slices_wait_until_they_are_large_enough_and_leave_no_crumb():
    terms, done, sent = terms_of(make_plan(lot=0.1)), 0.0, []
    for minute in range(1, 31):
        done += (quantity := next_slice(terms, 1.3, done, minute / 30, least=0.3))
        sent += [quantity] * (quantity > 0)
    assert sent == [0.3, 0.3, 0.7]


def test_the_compiled_loop_keeps_its_books_and_with_one_slice_equals_orders_sent_whole(world):
    minutes, bars, forecasts = world
    plan, funding = make_plan(**BUSY), pd.DataFrame({"time": bars.time[::3] + pd.Timedelta("10min"), "rate": 0.0003})
    advices = advise(plan, bars, forecasts)
    whole, single, sliced = (
        simulate(plan, minute_tape(bars[1:], minutes, funding, minutes, schedule)[0], advices)
        for schedule in (None, Schedule(1), Schedule(45))
    )
    pd.testing.assert_frame_equal(pd.DataFrame(single.trades), pd.DataFrame(whole.trades), rtol=1e-9)
    np.testing.assert_allclose(single.equity, whole.equity, rtol=1e-12)
    trades = sliced.trades
    assert {REASONS[reason] for reason in trades["reason"]} >= {"signal", "stop", "target"}
    assert set(trades["exit"][trades["reason"] == REASONS.index("signal")] % 60) == {0, 44}
    assert sliced.equity[-1] - plan.capital == pytest.approx(trades["profit"].sum())
    gain = trades["side"] * trades["quantity"] * (trades["exit_price"] - trades["entry_price"])
    np.testing.assert_allclose(trades["profit"], gain - trades["fees"] - trades["funding"], atol=1e-8)


def test_the_command_works_orders_where_it_has_minutes(world, command, tmp_path):
    hourly = world.bars[["time", "open", "high", "low", "close", "volume"]]
    save_run(tmp_path / "run", world._replace(hourly=hourly), symbol="COIN0")
    pd.concat([world.hourly[1470:], minute_market(6, 1).assign(symbol="OTHER")]).to_parquet("minutes.parquet")
    save_policy(tmp_path / "policy", 32, fitted_until="2024-01-04")
    line = "backtest run --min-edge off --minutes minutes.parquet --json"
    whole, twap, policy = (command(f"{line} {flags}") for flags in ("", "--work twap", "--work policy"))

    assert "work" not in whole
    assert (twap["work"]["schedule"], policy["settings_tried"]) == ("TWAP over 30 minutes", 3)
    assert whole["total_return"] == twap["at_once"]["total_return"] != twap["total_return"] != policy["total_return"]
    assert "The minutes miss 24 of 143 bars, where orders are sent whole." in twap["notes"]
    assert policy["notes"][-1].endswith("So TWAP stands in for it in 47 of 119 bars.")
    assert "Works orders by the policy" in (tmp_path / "run/report.html").read_text("utf-8")


def test_mistakes_in_working_orders_are_explained(world, tmp_path):
    run, minutes = save_run(tmp_path / "run", world._replace(hourly=world.bars), symbol="COIN0"), world.hourly
    policy, changed = save_policy(tmp_path / "policy", 240), save_policy(tmp_path / "changed", 8)
    (changed / "policy.safetensors").write_bytes(b"other")
    doubled = minutes.assign(**{name: 2 * minutes[name] for name in ("open", "high", "low", "close")})
    for message, options in {
        "give --minutes": {"work": "twap"},
        "give --work twap too": {"work_minutes": 10},
        "give twap, off or a folder": {"work": "vwap"},
        "decides every 60; give fewer": {"work": "twap", "work_minutes": 61},
        "train a policy with fewer": {"work": policy},
        "trained for 240 minutes": {"work": policy, "work_minutes": 30},
        "has changed": {"work": changed},
        "holds a run": {"work": run},
        "cover none": {"minutes": minutes.assign(time=minutes.time + pd.Timedelta(days=30))},
        "from the run's": {"minutes": doubled},
        "minutes are of ETH": {"minutes": minutes.assign(symbol="ETH")},
    }.items():
        with pytest.raises(hojae.InputError, match=message):
            hojae.backtest(run, **options)
