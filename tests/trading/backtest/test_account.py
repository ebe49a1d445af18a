"""Tables worked out bar by bar. A bar is open, high, low, close; the advice before it is 1, -1 or 0."""

import numpy as np
import pandas as pd
import pytest

from hojae.trading.backtest.engine import simulate, trade_table
from hojae.trading.backtest.tape import make_tape
from hojae.trading.policy.advice import advise
from hojae.trading.policy.settings import make_plan

START, HOUR = pd.Timestamp("2024-01-01", tz="UTC"), pd.Timedelta(hours=1)
PLAIN = {"take_profit": None, "max_bars": None, "fee": 0, "maker_fee": 0, "slippage": 0, "capital": 1000}
BRACKET = {"stop": 0.0075, "take_profit": 0.0075, "tick": 0.01}
FLAT = (100, 100, 100, 100)


def candles(rows, hours, start=START):
    times = pd.date_range(start, periods=len(rows), freq=hours * HOUR)
    return pd.DataFrame(rows, columns=["open", "high", "low", "close"]).assign(time=times, end=times + hours * HOUR)


def traded(rows, sides, finer=None, funding=None, **settings):
    """The trades and ledger of 4-hour bars from midnight. `finer` are hourly, and `funding` is rates by hour."""
    plan, bars = make_plan("cbits", **PLAIN | settings), candles([FLAT, *rows], 4, START - 4 * HOUR)
    sides = np.array(sides)
    forecasts = pd.DataFrame({"time": bars.end[:-1], "long": sides > 0, "short": sides < 0, "hold": sides == 0})
    rates = funding and pd.DataFrame({"time": [START + hour * HOUR for hour in funding], "rate": funding.values()})
    tape = make_tape(bars[1:], finer and candles(finer, 1), rates)
    ledger = simulate(plan, tape, advise(plan, bars, forecasts.assign(expected_return=0.0)))
    assert ledger.equity[-1] - plan.capital == pytest.approx(ledger.trades["profit"].sum())
    return trade_table(ledger, tape), ledger


def test_a_long_then_a_short_fill_at_the_next_opens():
    trades, ledger = traded([(100, 105, 100, 105), (110, 110, 99, 99), (88, 88, 50, 50)], [1, -1, 0])
    assert ledger.equity == pytest.approx([1000, 1050, 1210, 1320])
    assert trades[["side", "quantity", "entry_price", "exit_price", "reason"]].values.tolist() == [
        ["long", 10, 100, 110, "signal"],
        ["short", 10, 110, 88, "signal"],
    ]
    assert trades.exit_time.tolist() == [START + 4 * HOUR, START + 8 * HOUR]


@pytest.mark.parametrize(
    ("side", "rows", "reason", "price", "ambiguous"),
    [
        (1, [(100, 101, 99, 100)], "stop", 99.25, True),
        (-1, [(100, 101, 99, 100)], "stop", 100.75, True),
        (1, [(100, 100.74, 99.25, 100)], "stop", 99.25, False),
        (1, [(100, 100.75, 99.26, 100)], "target", 100.75, False),
        (-1, [(100, 100.74, 99.25, 100)], "target", 99.25, False),
        (1, [(100, 100.74, 99.26, 100.5)], "end", 100.5, False),
        (1, [FLAT, (98, 101, 98, 101)], "stop", 98, False),
        (-1, [FLAT, (102, 102, 99, 99)], "stop", 102, False),
        (1, [FLAT, (102, 102, 98, 98)], "target", 102, False),
    ],
)
def test_stops_and_targets_on_the_entry_bar_and_across_gaps(side, rows, reason, price, ambiguous):
    trades, _ = traded(rows, [side] * len(rows), **BRACKET)
    assert trades[["reason", "exit_price", "ambiguous"]].values.tolist() == [[reason, price, ambiguous]]


@pytest.mark.parametrize(
    ("second", "third", "reason", "ambiguous"),
    [
        ((100, 101, 100, 100), (100, 100, 99, 100), "target", False),
        ((100, 100, 99, 100), (100, 101, 100, 100), "stop", False),
        ((100, 101, 99, 100), FLAT, "stop", True),
    ],
)
def test_finer_bars_settle_which_came_first(second, third, reason, ambiguous):
    trades, _ = traded([(100, 101, 99, 100)], [1], finer=[FLAT, second, third, FLAT], **BRACKET)
    assert trades[["reason", "exit_time", "ambiguous"]].values.tolist() == [[reason, START + HOUR, ambiguous]]


def test_a_trailing_stop_follows_closes_and_never_retreats():
    rows = [(100, 130, 95, 120), (120, 120, 109, 110), (110, 110, 100, 100)]
    trades, _ = traded(rows, [1, 1, 1], trailing_stop=0.1, tick=1)
    assert trades[["reason", "exit_price", "exit_time"]].values.tolist() == [["stop", 108, START + 8 * HOUR]]
    trades, _ = traded([(100, 100, 80, 80), (80, 90, 80, 90)], [-1, -1], trailing_stop=0.1, tick=1)
    assert trades.exit_price.tolist() == [88]


def test_a_time_exit_closes_and_enters_again():
    trades, _ = traded([FLAT] * 5, [1] * 5, max_bars=2)
    assert trades.reason.tolist() == ["time", "time", "end"]
    assert ((trades.exit_time - START) / HOUR).tolist() == [8, 16, 20]


def test_fees_and_slippage_are_itemised():
    # 9 units bought at 101 and sold at 108.9.
    trades, _ = traded([(100, 110, 100, 110)], [1], fee=0.001, slippage=0.01, lot=1)
    assert trades.iloc[0][["quantity", "fees", "slippage", "profit"]].tolist() == pytest.approx(
        [9, 0.909 + 0.9801, 9 + 9.9, 90 - 18.9 - 1.8891]
    )


def test_a_resting_target_pays_the_makers_fee_and_must_be_traded_through():
    terms = {"take_profit": 0.1, "limit_target": True, "fee": 0.001, "maker_fee": 0.0002, "lot": 1, "tick": 1}
    trades, _ = traded([(100, 110, 100, 105), (115, 115, 115, 115)], [1, 1], slippage=0.01, **terms)
    assert trades[["reason", "exit_price", "exit_time"]].values.tolist() == [["target", 110, START + 4 * HOUR]]
    assert [trades.fees[0], trades.slippage[0]] == pytest.approx([0.909 + 9 * 110 * 0.0002, 9])


def test_each_funding_event_is_paid_once_by_the_position_before_it_as_the_interval_shortens():
    funding = {0: 0.04, 8: 0.001, 9: 0.002, 10: -0.0005, 11: 0.001, 12: 0.003, 13: 0.04}
    trades, ledger = traded([FLAT] * 4, [1, 1, -1, 0], funding=funding, lot=1, leverage=2, capital=510)
    assert trades.quantity.tolist() == [10, 10]
    assert trades.funding.tolist() == pytest.approx([1, -5.5])
    assert ledger.equity == pytest.approx([510, 510, 509, 514.5, 514.5])


def test_funding_beside_an_exit_in_the_same_bar_counts_only_as_a_cost_unless_finer_bars_tell():
    bar, dip = (100, 100, 99, 100), {"stop": 0.0075}
    assert traded([bar], [1], funding={2: 0.001, 4: 0.01}, **dip)[0].funding.tolist() == pytest.approx([1])
    assert traded([bar], [1], funding={2: -0.001}, **dip)[0].funding.tolist() == [0]
    assert traded([bar], [1], [bar, FLAT, FLAT, FLAT], {2: 0.001}, **dip)[0].funding.tolist() == [0]
    assert traded([bar], [1], [FLAT, FLAT, FLAT, bar], {2: -0.001}, **dip)[0].funding.tolist() == pytest.approx([-1])


def test_sizes_are_whole_lots_and_never_rounded_up():
    bitcoin = [(110_000,) * 4]
    trades, ledger = traded(bitcoin, [1], capital=100, lot=0.001)
    assert (len(trades), ledger.too_small) == (0, 1)
    assert traded(bitcoin, [1], capital=1099, lot=0.001)[0].quantity.map(repr).tolist() == ["0.009"]
    assert traded(bitcoin, [1], capital=1100, lot=0.001)[0].quantity.tolist() == [0.01]
    assert traded([FLAT], [1], capital=4, min_value=5)[1].too_small == 1


def test_levels_are_whole_ticks_and_at_least_one_away():
    trades, _ = traded([(0.5, 0.5, 0.3, 0.5)], [1], stop=0.4, tick=0.1)
    assert trades.exit_price.tolist() == [0.3]
    assert traded([(100, 100, 99, 100)], [1], stop=0.001, tick=1)[0].exit_price.tolist() == [99]


@pytest.mark.parametrize(("side", "level"), [(1, 90 / 0.995), (-1, 110 / 1.005)])
def test_leverage_is_liquidated_at_the_maintenance_margin_and_never_recovers(side, level):
    near, beyond = (
        (100, max(100, price), min(100, price), 100) for price in (level + side * 0.01, level - side * 0.01)
    )
    trades, ledger = traded([near, beyond, FLAT], [side] * 3, leverage=10)
    assert (trades.reason.tolist(), ledger.too_small) == (["liquidation"], 0)
    assert [trades.exit_price[0], trades.forfeit[0]] == pytest.approx([level, 100 * level * 0.005])
    assert ledger.equity.tolist() == [1000, 1000, 0, 0]


def test_a_stop_saves_the_account_only_if_it_is_nearer_and_the_price_does_not_gap():
    crash, gap = (100, 100, 50, 100), (50, 100, 50, 100)
    assert traded([crash], [1], leverage=10, stop=0.05)[1].equity == pytest.approx([1000, 500])
    assert traded([crash], [1], leverage=10, stop=0.2)[0].reason.tolist() == ["liquidation"]
    for then in (1, 0, -1):
        trades, ledger = traded([FLAT, gap], [1, then], leverage=10, stop=0.05)
        assert (trades.reason.tolist(), ledger.equity[-1]) == (["liquidation"], 0)


def test_spot_is_long_only_spends_what_it_has_and_is_never_liquidated():
    trades, _ = traded([FLAT, (100, 100, 0.01, 100)], [-1, 1], spot=True, fee=0.01)
    assert trades[["side", "reason"]].values.tolist() == [["long", "end"]]
    assert trades.quantity[0] * 101 == pytest.approx(1000)
