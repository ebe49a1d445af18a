import numpy as np
import pandas as pd
import pytest

from benchmarks.worlds import planted
from hojae.trading.backtest import chance
from hojae.trading.backtest.chance import Prices, against_random, bets_of, follow, random_traders
from hojae.trading.backtest.engine import equity_before, held_bars, simulate
from hojae.trading.backtest.tape import make_tape
from hojae.trading.policy.advice import Advices, advise
from hojae.trading.policy.settings import make_plan


def traded(correlation, seed=0, bars=600, **settings):
    hourly, bars, forecasts = planted(bars, correlation, seed)
    bars = bars.assign(close=bars.close * 1.001)  # so that a close is not the next open
    plan, funding = make_plan(min_edge=None, **settings), pd.DataFrame({"time": hourly.time[::7], "rate": 0.0003})
    tape = make_tape(bars[1:], None, funding)
    return simulate(plan, tape, advise(plan, bars, forecasts)), tape


def test_at_our_own_times_a_random_trader_is_us():
    ours, tape = traded(0.15, stop_sigmas=None, slippage=0)
    starts, lengths = held_bars(ours, tape)
    waits = np.append(starts, len(tape.marks) - 1) - np.append(0, starts + lengths)
    curve, gains = follow(bets_of(ours, tape), waits, 0, Prices.of(tape), np.arange(len(tape.marks)))
    np.testing.assert_allclose(curve * 10_000, ours.equity, rtol=1e-4)  # a fee is not quite half in and half out
    assert curve[-1] * 10_000 == pytest.approx(ours.equity[-1], rel=1e-12)
    assert gains == pytest.approx(np.sum(ours.trades["profit"] / equity_before(ours)))


def test_at_other_times_it_equals_the_engine():
    free = {"fee": 0, "slippage": 0}
    ours, tape = traded(0.15, stop=0.01, take_profit=0.015, hurdle=1e-9, max_bars=2, **free)
    bets, marks = bets_of(ours._replace(trades=ours.trades[:50]), tape), np.arange(len(tape.marks))
    waits = np.append(np.arange(50) % 3, 0)
    waits[-1] = marks[-1] - waits.sum() - bets.bars.sum()

    enter, keep, exposure, bar = *np.zeros((2, len(marks)), np.int8), np.zeros(len(marks)), 0
    for bet in np.roll(np.arange(51), -20):
        bar += waits[bet]
        if bet < 50:
            enter[bar] = keep[bar + 1 : bar + bets.bars[bet]] = np.sign(bets.size[bet])
            exposure[bar], bar = abs(bets.size[bet]), bar + bets.bars[bet]
    plain = simulate(make_plan(**free), tape, Advices(enter, keep, exposure, *np.zeros((2, len(marks)))))
    assert len(plain.trades) == 50
    np.testing.assert_allclose(follow(bets, waits, 20, Prices.of(tape), marks)[0] * 10_000, plain.equity)


@pytest.mark.parametrize("shuffled", [10**6, 10**4])
def test_skill_beats_them_all_and_luck_lands_anywhere_among_them(monkeypatch, shuffled):
    monkeypatch.setattr(chance, "_SHUFFLED", shuffled)
    ours, tape = traded(0.4)
    traders = random_traders(ours, tape)
    assert len(set(traders.equity[:, -1])) > 950
    assert against_random(ours, traders, tape)["beaten"] == 1

    walks = (traded(0, seed, bars=200) for seed in range(20))
    beaten = [against_random(ours, random_traders(ours, tape), tape)["beaten"] for ours, tape in walks]
    assert np.mean(beaten) == pytest.approx(0.5, abs=0.2)
    assert min(beaten) < 0.25 < 0.75 < max(beaten)


def test_a_stop_that_only_tames_high_leverage_beats_no_more_of_them():
    walks = (traded(0, seed, bars=300, leverage=15, volatility=None, stop=0.01) for seed in range(20))
    beaten = [against_random(ours, random_traders(ours, tape), tape)["beaten"] for ours, tape in walks]
    assert np.mean(beaten) == pytest.approx(0.5, abs=0.2)
