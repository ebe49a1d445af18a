import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.backtesting_py import trade_in_backtesting
from benchmarks.worlds import planted
from hojae.trading.backtest.account import Account, Trade, equity, step
from hojae.trading.backtest.baselines import olmar, rule_baselines
from hojae.trading.backtest.engine import simulate
from hojae.trading.backtest.findings import break_even_fee
from hojae.trading.backtest.tape import make_tape
from hojae.trading.policy.advice import advise
from hojae.trading.policy.orders import END, REASONS, Position, terms_of
from hojae.trading.policy.settings import make_plan

BUSY = {"min_edge": None, "stop": 0.01, "take_profit": 0.015}


@pytest.fixture(scope="module")
def world():
    return planted(1200, 0.15, seed=0)


@pytest.mark.parametrize(
    ("preset", "settings", "gaps"),
    [
        ("cbits", {}, True),
        ("birp", {}, True),
        ("default", BUSY, False),  # it takes the stop even where a bar opened beyond the target
        ("default", {"min_edge": None, "stop_sigmas": 1, "max_bars": 3}, True),
        ("default", {"min_edge": None, "trailing_stop": 0.008, "take_profit": 0.03}, True),
    ],
)
def test_trades_and_equity_equal_those_of_backtesting_py(world, preset, settings, gaps):
    _, bars, forecasts = world
    if gaps:
        bars = bars.assign(open=bars.open * np.random.default_rng(0).uniform(0.997, 1.003, len(bars)))
        bars = bars.assign(high=np.maximum(bars.high, bars.open), low=np.minimum(bars.low, bars.open))
    plan = make_plan(preset, slippage=0, lot=1, capital=1e6, **settings)
    advices = advise(plan, bars, forecasts)
    advices.enter[[0, -2]] = advices.keep[-2] = 0  # it skips the first bar, and leaves the last trade open
    ours, theirs = simulate(plan, make_tape(bars[1:]), advices), trade_in_backtesting(plan, bars, advices)

    trades = ours.trades
    assert len(trades) == len(theirs._trades) > 200
    mine = [trades["entry"] + 1, trades["exit"] + 1, trades["side"] * trades["quantity"]]
    np.testing.assert_array_equal(np.column_stack(mine), theirs._trades[["EntryBar", "ExitBar", "Size"]])
    mine = [trades["entry_price"], trades["exit_price"], trades["profit"]]
    np.testing.assert_allclose(np.column_stack(mine), theirs._trades[["EntryPrice", "ExitPrice", "PnL"]], rtol=1e-9)
    np.testing.assert_allclose(ours.equity, theirs._equity_curve.Equity, rtol=1e-9)


@pytest.mark.parametrize("more", [{}, {"limit_target": True, "leverage": 3, "volatility": None}, {"spot": True}])
def test_the_compiled_loop_equals_plain_steps_restarted_at_every_bar(world, more):
    hourly, bars, forecasts = world
    plan = make_plan(**BUSY, trailing_stop=0.012, max_bars=2, lot=0.01, tick=0.05, **more)
    funding = pd.DataFrame({"time": hourly.time[::7], "rate": 0.0003})
    tape, advices = make_tape(bars[1:], hourly, funding), advise(plan, bars, forecasts)
    ledger, account, trades, curve = simulate(plan, tape, advices), Account(plan.capital), [], [plan.capital]
    for bar in range(len(bars) - 1):
        cash, position, paid = json.loads(json.dumps(account))
        candles = tape.candles(bar)
        account, made = step(terms_of(plan), Account(cash, Position(*position), paid), advices.at(bar), candles)
        trades += made
        curve.append(equity(account, candles[-1].close))
    assert trades == ledger.trades[ledger.trades["reason"] != END][list(Trade._fields)].tolist()
    assert curve[:-1] == ledger.equity[:-1].tolist()
    assert {REASONS[trade.reason] for trade in trades} == {"signal", "time", "stop", "target"}


def test_a_position_held_over_a_gap_pays_the_funding_inside_it(world):
    hourly, bars, _ = world
    funding = pd.DataFrame({"time": bars.time[4:7], "rate": 0.001})
    tape = make_tape(bars[:9].drop([4, 5]), hourly.drop(range(16, 24)), funding)
    assert tape.candles(3)[-1].funding_after == pytest.approx(0.003 * bars.close[3])
    assert [len(tape.candles(bar)) for bar in range(7)] == [4] * 7


def test_at_the_break_even_fee_the_same_decisions_gain_nothing(world):
    _, bars, forecasts = world
    plan, tape = make_plan(min_edge=None), make_tape(bars[1:])
    advices = advise(plan, bars, forecasts)
    fee = break_even_fee(plan, tape, advices)
    assert simulate(plan.changed(fee=fee), tape, advices).equity[-1] == pytest.approx(plan.capital, rel=1e-5)
    assert break_even_fee(plan, tape, advices._replace(enter=-advices.enter, keep=-advices.keep)) is None


def test_olmar_equals_the_papers_update(world):
    close, weights, held = world[1].close, np.array([0.0, 1.0]), []
    for bar in range(4, len(close)):
        predicted = np.array([close[bar - 4 : bar + 1].mean() / close[bar], 1])
        spread = predicted - predicted.mean()
        coin = (weights + max(0, (10 - weights @ predicted) / (spread @ spread)) * spread)[0].clip(0, 1)
        weights = np.array([coin, 1 - coin])
        held.append(coin)
    assert olmar(close).tolist() == [0] * 4 + held


def test_holding_pays_one_round_trip_and_the_trend_rule_leaves_a_falling_market(world):
    price = np.concatenate([np.linspace(100, 200, 600), np.linspace(200, 50, 600)])
    bars = world[1].assign(open=price, high=price, low=price, close=price)
    rules = rule_baselines(make_plan(fee=0.01, slippage=0, capital=1), bars, 9)
    assert rules["buy_and_hold"].equity[-1] == pytest.approx(50 / price[10] * 0.99 / 1.01)
    below = next(bar for bar in range(9, 1200) if price[bar] <= price[: bar + 1].mean())
    assert rules["trend"].trades["exit_price"].tolist() == [price[below + 1]]
