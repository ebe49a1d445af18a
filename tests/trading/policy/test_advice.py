import numpy as np
import pandas as pd
import pytest

from benchmarks.worlds import knowing_sharpe, planted, result
from hojae.trading.policy.advice import MIN_TRADES, Outlook, advise
from hojae.trading.policy.settings import make_plan

UNGUARDED = make_plan(min_edge=None)


@pytest.fixture(scope="module")
def world():
    return planted(1500, 0.15, seed=1)


def test_a_trade_opens_above_the_cost_and_may_stay_while_the_sign_holds(world):
    forecasts = world.forecasts[50:56].assign(expected_return=[0.0012, 0.0014, 0.0001, -0.001, -0.002, np.nan])
    advices = advise(UNGUARDED, world.bars[:57], forecasts)
    assert advices.enter.tolist() == [0, 1, 0, 0, -1, 0, 0]
    assert advices.keep.tolist() == [1, 1, 1, -1, -1, 0, 0]
    cheap_spot = UNGUARDED.changed(spot=True, fee=0)
    assert advise(cheap_spot, world.bars[:56], forecasts).enter.tolist() == [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("move", "exposure", "stop"), [(0.02, 0.25 / 0.02 / 2190**0.5, 0.08), (0, 1, 0.001)])
def test_size_and_stop_follow_the_volatility_and_there_is_always_a_stop(world, move, exposure, stop):
    bars = world.bars[:100].assign(close=np.cumprod(1 + move * (-1.0) ** np.arange(100)))
    advices = advise(UNGUARDED, bars, world.forecasts[:100].assign(expected_return=0.01))
    assert advices.at(-1)[:4] == pytest.approx((1, 1, exposure, stop))
    assert (advices.stop[advices.enter != 0] > 0).all()


def test_advice_depends_on_the_past_alone(world):
    plan = make_plan(record_days=60, trailing_stop=0.03)
    whole = advise(plan, world.bars, world.forecasts[100:])
    assert len(set(whole.enter[500:])) == 3
    for cut in range(101, 1500, 37):
        assert advise(plan, world.bars[:cut], world.forecasts[100:cut]).at(-1) == whole.at(cut - 101)


def test_the_record_equals_its_plain_twin(world):
    plan, outlook = make_plan(record_days=50), Outlook(world.bars, world.forecasts[20:])
    advices, side, gains, opens, expected = outlook.advise(UNGUARDED), 0, [0.0], [False], [0.0]
    for bar in range(len(advices.enter) - 1):
        advice, before = advices.at(bar), side
        side = side if advice.keep == side and side else advice.enter
        move = advices.close[bar + 1] / advice.close - 1
        gains.append(advice.exposure * (side * move - abs(side - before) * 0.00065))
        opens.append(side not in (0, before))
        recent = np.array(gains[-300:])
        expected.append(recent.sum() / np.linalg.norm(recent) if sum(opens[-300:]) >= MIN_TRADES else 0)
    np.testing.assert_allclose(outlook.edge(plan), expected, atol=1e-9)


def test_it_stands_aside_once_an_edge_has_gone():
    _, bars, forecasts = planted(4000, 0.4, seed=2)
    forecasts.loc[2000:, "expected_return"] = np.random.default_rng(0).normal(0, 0.002, 2000)
    active = advise(make_plan(record_days=100), bars, forecasts).keep != 0
    assert (active[:40].any(), active[400:2000].all(), active[2600:].any()) == (False, True, False)


def test_a_record_made_in_sample_does_not_vouch_for_later_forecasts():
    _, bars, forecasts = planted(1000, 0.5, seed=3)
    marked = forecasts.assign(in_sample=forecasts.index < 600)
    edge = Outlook(bars, pd.concat([marked[:800], forecasts[800:]])).edge(make_plan())
    assert edge[599] > 4
    assert not edge[600:630].any()
    assert edge[-1] > 3


def test_confident_noise_costs_under_two_percent_a_year_where_it_would_have_bled():
    walks = [planted(5000, 0, seed)[1:] for seed in range(20)]
    assert np.mean([result(make_plan(), *walk)["yearly_return"] for walk in walks]) > -0.005
    assert np.mean([result(UNGUARDED, *walk)["yearly_return"] for walk in walks]) < -0.25


@pytest.mark.parametrize("persistence", [0.8, 0.95, 0.99])
def test_so_does_slow_noise_whose_low_fees_let_luck_pass_for_a_record(persistence):
    walks = [planted(10_000, 0, seed, persistence)[1:] for seed in range(20)]
    assert np.mean([result(make_plan(), *walk)["yearly_return"] for walk in walks]) > -0.02


def test_a_noisy_view_of_a_planted_signal_keeps_half_the_sharpe_of_knowing_it():
    ours, knowing = [], []
    for seed in range(6):
        _, bars, truth = world = planted(10_000, 0.15, seed)
        noise = np.random.default_rng(seed).permutation(truth.expected_return)
        seen = truth.assign(expected_return=0.8 * (0.8 * truth.expected_return + 0.6 * noise))
        ours.append(result(make_plan(), bars, seen)["sharpe"])
        knowing.append(knowing_sharpe(world))
    assert np.mean(ours) > np.mean(knowing) / 2 > 1
