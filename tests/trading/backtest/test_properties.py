"""What must hold of any account, on random markets and settings."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from hojae.trading.backtest.engine import simulate, trade_table
from hojae.trading.backtest.tape import make_tape
from hojae.trading.bars import merge
from hojae.trading.policy.advice import Advices, advise
from hojae.trading.policy.orders import REASONS
from hojae.trading.policy.settings import Plan, make_plan

HOURS, SEEDS = 1_000, range(30)


class Trial(NamedTuple):
    plan: Plan
    hourly: pd.DataFrame
    forecasts: pd.DataFrame
    funding: pd.DataFrame

    def traded(self):
        bars = merge(self.hourly)
        tape, advices = make_tape(bars[1:], self.hourly, self.funding), advise(self.plan, bars, self.forecasts)
        return simulate(self.plan, tape, advices), tape, advices


def trial(seed):
    """Fat tails, jumps between bars, outages, and funding at odd times."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", periods=HOURS, freq="h", tz="UTC")
    path = 100 * np.exp(np.cumsum(random.standard_t(3, HOURS * 3) * 0.003)).reshape(HOURS, 3)
    prices = {"open": path[:, 0], "high": path.max(1), "low": path.min(1), "close": path[:, -1]}
    hourly = pd.DataFrame({"time": times, **prices, "volume": 1.0}).drop([*range(300, 311), 502, 703])
    ends = merge(hourly).end
    forecasts = pd.DataFrame(random.dirichlet([1, 1, 1], len(ends)), columns=["long", "short", "hold"])
    forecasts = forecasts.assign(time=ends, expected_return=np.resize(random.normal(0, 0.004, 99).repeat(3), len(ends)))
    events = times[::5] + pd.to_timedelta(random.choice([0, 30], HOURS // 5), "min")
    funding = pd.DataFrame({"time": events, "rate": random.normal(0, 0.001, len(events))})

    choices = {
        "signal": ["expected_return", "likeliest"],
        "volatility": [None, None, 0.5],
        "leverage": [0.5, 1, 3, 40],
        "stop_sigmas": [None, 1.5],
        "stop": [None, None, 0.01],
        "trailing_stop": [None, 0.015],
        "take_profit": [None, 0.008, 0.03],
        "limit_target": [False, True],
        "max_bars": [None, 1, 4],
        "min_edge": [None, None, None, 0],
        "fee": [0, 0.0006],
        "maker_fee": [-0.0001, 0.0002],
        "slippage": [0, 0.0005],
        "lot": [None, 0.1],
        "tick": [None, 0.01],
    }
    settings = {name: values[random.integers(len(values))] for name, values in choices.items()}
    return Trial(make_plan(**settings), hourly, forecasts, funding)


def test_the_trials_reach_every_kind_of_exit():
    reasons = np.concatenate([trial(seed).traded()[0].trades["reason"] for seed in SEEDS])
    assert {REASONS[reason] for reason in reasons} == set(REASONS) - {"stay"}


@pytest.mark.parametrize("seed", SEEDS)
def test_equity_is_the_start_plus_each_trades_move_less_its_itemised_costs(seed):
    plan, hourly, _, funding = made = trial(seed)
    (ledger, tape, _), costs, candles = made.traded(), plan.costs, hourly.set_index("time")
    candles.loc[tape.times[-1]] = hourly.close.iloc[-1]
    equity = plan.capital
    for trade in trade_table(ledger, tape).itertuples():
        side, last = {"long": 1, "short": -1}[trade.side], candles.loc[trade.exit_time]
        rests = trade.reason == "target" and plan.policy.limit_target
        fee, slip = (costs.maker_fee, 0) if rests else (costs.fee, costs.slippage)
        bought, sold = candles.open[trade.entry_time], trade.exit_price / (1 - side * slip)
        assert rests or last.low - 1e-9 <= sold <= last.high + 1e-9
        assert trade.fees == pytest.approx(trade.quantity * (trade.entry_price * costs.fee + trade.exit_price * fee))
        assert trade.slippage == pytest.approx(trade.quantity * (bought * costs.slippage + sold * slip))
        paid = trade.fees + trade.slippage + trade.funding + trade.forfeit
        equity += side * trade.quantity * (sold - bought) - paid
        assert equity > -1e-6
        assert trade.forfeit == 0 or trade.reason == "liquidation"

        if trade.reason in ("signal", "time"):
            events = funding[funding.time.between(trade.entry_time, trade.exit_time, inclusive="right")]
            then = hourly.iloc[hourly.time.searchsorted(events.time) - 1]
            is_inside = events.time.to_numpy() < (then.time + pd.Timedelta("1h")).to_numpy()
            due = side * trade.quantity * np.sum(events.rate * np.where(is_inside, then.open, then.close))
            assert trade.funding == pytest.approx(due)
    assert [ledger.equity[-1], plan.capital + ledger.trades["profit"].sum()] == pytest.approx([equity] * 2, abs=1e-6)
    assert (ledger.trades["entry"][1:] >= ledger.trades["exit"][:-1]).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_short_on_the_mirrored_market_equals_the_long(seed):
    """Fees, trailing stops and margins are shares of a later price, which a mirror does not keep."""
    made = trial(seed)
    plan = made.plan.changed(fee=0, maker_fee=0, slippage=0, trailing_stop=None, tick=None, maintenance_margin=0)
    _, tape, advices = made._replace(plan=plan).traded()
    opens, highs, lows, closes, within, after = tape.columns
    for bar in range(5, 200, 20):
        twice = 2 * opens[tape.starts[bar]]
        columns = (twice - opens, twice - lows, twice - highs, twice - closes, -within, -after)
        for column in columns:
            column.flags.writeable = False
        enter, keep = (np.arange(len(advices.enter)) == bar).astype(np.int8), np.ones_like(advices.keep)
        keep[bar + 8 :] = 0
        long = simulate(plan, tape, Advices(enter, keep, *advices[2:]))
        short = simulate(plan, tape._replace(columns=columns), Advices(-enter, -keep, *advices[2:]))
        assert len(long.trades) == 1
        assert long.trades[["exit", "reason", "ambiguous"]] == short.trades[["exit", "reason", "ambiguous"]]
        np.testing.assert_allclose(long.equity, short.equity, atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_more_cost_never_earns_more_on_the_same_decisions(seed):
    made = trial(seed)
    plan = made.plan.changed(lot=None, leverage=min(made.plan.policy.leverage, 3), min_edge=None)
    cheap, tape, advices = made._replace(plan=plan).traded()
    for cost, value in vars(plan.costs).items():
        dear = simulate(plan.changed(**{cost: value + 0.0003}), tape, advices)
        assert dear.trades[["entry", "exit", "side"]].tolist() == cheap.trades[["entry", "exit", "side"]].tolist()
        assert (dear.equity <= cheap.equity).all()
        assert dear.equity[-1] < cheap.equity[-1] or cost == "maker_fee"


@pytest.mark.parametrize("seed", SEEDS)
def test_spot_never_shorts_or_borrows(seed):
    made = trial(seed)
    plan = made.plan.changed(spot=True, leverage=1, min_edge=None)
    trades = made._replace(plan=plan, funding=None).traded()[0].trades
    cash = plan.capital + trades["profit"].cumsum() - trades["profit"]
    assert set(trades["side"]) == {1}
    assert (trades["quantity"] * trades["entry_price"] * (1 + plan.costs.fee) <= cash * (1 + 1e-8)).all()
    assert not trades["forfeit"].any()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_future_changes_nothing_past(seed):
    made, other = trial(seed), trial(seed + 100)
    cut = made.forecasts.time[100 + 4 * seed]

    def spliced(ours, theirs, is_past):
        return pd.concat([ours[is_past(ours.time, cut)], theirs[~is_past(theirs.time, cut)]], ignore_index=True)

    changed = made._replace(
        hourly=spliced(made.hourly, other.hourly, pd.Series.lt),
        forecasts=spliced(made.forecasts, other.forecasts, pd.Series.le),
        funding=spliced(made.funding, other.funding, pd.Series.le),
    )
    (ours, tape, advices), (theirs, _, other_advices) = made.traded(), changed.traded()
    known = tape.marks.searchsorted(cut, "right")
    assert ours.equity[:known].tolist() == theirs.equity[:known].tolist()
    assert advices.at(known - 1) == other_advices.at(known - 1)
    assert advices.at(known + 1) != other_advices.at(known + 1)
