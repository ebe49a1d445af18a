from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest

from benchmarks.worlds import minute_market
from hojae import InputError
from hojae.data.headers import OHLCV
from hojae.trading.execution.baselines import fixed_schedules
from hojae.trading.execution.environment import BUY, SELL, Orders, both_sides
from hojae.trading.execution.minutes import Minutes, every_minute
from hojae.trading.execution.network import Network
from hojae.trading.execution.oracle import oracle
from hojae.trading.execution.ppo import verdict_rewards
from hojae.trading.execution.practice import shaped_rewards
from hojae.trading.execution.schedule import Schedule
from tests.trading.execution.twin import PlainOrder

IMPACT = 0.01


@pytest.fixture(scope="module")
def markets():
    return [every_minute(minute_market(days, seed)) for seed, days in enumerate((2, 3))]


@pytest.fixture
def orders(markets):
    minutes = Minutes(markets, 30)
    return both_sides(minutes, minutes.starts()[::97], IMPACT)


def random_actions(orders, seed=0):
    return np.random.default_rng([seed, orders.elapsed]).choice(5, len(orders), p=[0.7, 0.1, 0.1, 0.05, 0.05])


def total(orders, shares):
    return orders.reward(shares, orders.gains).sum(0)


@pytest.mark.parametrize(("step", "by_minute"), [(1, False), (30, False), (30, True)])
def test_states_and_rewards_equal_the_plain_loops(markets, step, by_minute):
    minutes = Minutes(markets, step, by_minute)
    orders = both_sides(minutes, minutes.starts()[::211], IMPACT)
    assert set(minutes.market[orders.starts]) == {0, 1}
    lists, twins = [market[list(OHLCV)].to_numpy().tolist() for market in markets], []
    for row, side in zip(orders.starts, orders.sides, strict=True):
        market = minutes.market[row]
        twins.append(
            PlainOrder(
                lists[market], markets[market].index.get_loc(minutes.times[row]), side, step, IMPACT, minutes.bar
            )
        )
    for _ in range(8):
        np.testing.assert_allclose(orders.observe(), [twin.observe() for twin in twins], atol=1e-5)
        actions = random_actions(orders)
        expected = [twin.step(action) for twin, action in zip(twins, actions, strict=True)]
        np.testing.assert_allclose(orders.step(actions), expected, atol=1e-8)


@pytest.mark.parametrize("choose", [random_actions, lambda orders: 0, lambda orders: 3])
def test_every_order_completes_and_no_more(orders, choose):
    assert (orders.play(choose).sum(0) == 1).all()


def test_the_penalty_is_in_the_units_of_the_papers_table(markets, orders):
    minutes = Minutes(markets, 30)
    schedules = fixed_schedules(minutes, orders, minutes.starts())
    np.testing.assert_allclose(total(orders, schedules["twap"]), -0.42e-4, atol=1e-6)
    assert total(orders, schedules["all_at_once"]).mean() == pytest.approx(-3.33e-4, abs=1e-6)
    for shares in schedules.values():
        np.testing.assert_allclose(shares.sum(0), 1)


def test_a_seller_gains_by_waiting_in_a_rise_and_a_buyer_loses():
    bars = minute_market(2, 0)
    bars[["open", "high", "low", "close"]] = np.linspace(100, 110, len(bars))[:, None].repeat(4, 1)
    orders = Orders(Minutes([every_minute(bars)], 30), np.array([1500, 1500]), np.array([SELL, BUY]))
    assert orders.play(oracle(orders)).argmax(0).tolist() == [7, 0]
    assert np.isfinite(orders.gains).all()


def test_vwap_follows_the_trained_days_volume_and_almgren_chriss_hurries_with_risk():
    bars = minute_market(4, 0).assign(volume=1.0)
    bars.loc[(bars.time.dt.hour == 1) & (bars.time.dt.day < 4), "volume"] = 9.0
    bars.loc[(bars.time.dt.hour == 3) & (bars.time.dt.day == 4), "volume"] = 99.0
    minutes = Minutes([every_minute(bars)], 30)
    orders = both_sides(minutes, np.array([3 * 1440]), IMPACT)
    orders.volatility = np.array([1e-6, 0.01])
    schedules = fixed_schedules(minutes, orders, np.arange(1440, 3 * 1440))
    np.testing.assert_allclose(schedules["vwap"][:, 0] * 8 > 2, [0, 0, 1, 1, 0, 0, 0, 0])
    calm, wild = schedules["almgren_chriss"].T
    np.testing.assert_allclose(calm, 1 / 8, atol=1e-6)
    # Its first-order condition: each step trades more than the next by the risk of what is then left.
    np.testing.assert_allclose(-np.diff(wild), 2 * 0.01**2 / orders.impact * (1 - wild.cumsum())[:-1])


def test_the_oracle_is_the_best_of_all_330_schedules(orders):
    schedules = [np.bincount(steps, minlength=8) / 4 for steps in combinations_with_replacement(range(8), 4)]
    assert len(schedules) == 330
    orders.impact *= 20  # so that the best schedules are not all single blocks
    rewards = np.array([total(orders, shares[:, None]) for shares in schedules])
    best = oracle(orders)
    np.testing.assert_allclose(total(orders, orders.play(best)), rewards.max(0), atol=1e-15)
    # It also teaches a student who has strayed from its path.
    strayed = orders.play(lambda orders: best(orders) if orders.elapsed else 1)
    np.testing.assert_allclose(total(orders, strayed), rewards[np.array(schedules)[:, 0] == 0.25].max(0), atol=1e-15)


def test_the_rewards_that_are_learned_from(orders):
    shares = orders.play(random_actions)
    np.testing.assert_allclose(
        shaped_rewards(orders).sum(0) * orders.volatility.mean(), total(orders, shares), atol=1e-8
    )
    verdicts = verdict_rewards(orders)
    np.testing.assert_array_equal(verdicts.sum(0), -1.0 * ((shares * orders.gains).sum(0) < 0))
    assert not verdicts[shares == 0].any()


@pytest.mark.parametrize("by_minute", [False, True])
@pytest.mark.parametrize("step", range(8))
def test_the_student_never_sees_a_later_minute_and_the_teacher_does(step, by_minute):
    bars, start, views = minute_market(2, 0), 1500, []
    now = start + 30 * step
    noise = minute_market(2, 1).assign(volume=1e6)
    for cut in (len(bars), now, now - 1):
        orders = both_sides(
            Minutes([every_minute(pd.concat([bars[:cut], noise[cut:]]))], 30, by_minute), np.array([start])
        )
        for _ in range(step):
            orders.step(0)
        views.append((orders.observe().tobytes(), orders.foresee().tobytes()))
    (student, teacher), later_replaced, last_minute_replaced = views
    assert later_replaced[0] == student != last_minute_replaced[0]
    assert later_replaced[1] != teacher or step == 7


@pytest.mark.parametrize("by_minute", [False, True])
def test_a_policys_schedule_so_far_needs_no_later_minute(markets, by_minute):
    policy = Network.new(np.random.default_rng(0), both_sides(Minutes(markets, 2, by_minute), np.array([1440])))
    schedule, market = Schedule(16, policy, by_minute=by_minute), markets[0]
    starts = market.index[1450:2800:170]
    whole = schedule.due(market, starts, SELL)
    assert len(np.unique(whole, axis=0)) > 2
    assert (whole[:, -1] == 1).all()
    for start, expected in zip(starts, whole, strict=True):
        for minute in (0, 2, 8):
            known = market[(market.index < start + pd.Timedelta(minutes=minute))]
            found = schedule.due(known, pd.DatetimeIndex([start]), SELL)[0]
            np.testing.assert_array_equal(found[: minute + 2], expected[: minute + 2])
    np.testing.assert_array_equal(schedule.due(market, market.index[[100]], SELL)[0], np.arange(1, 17) / 16)


def test_short_gaps_are_bridged_and_no_order_crosses_a_long_one():
    bars = minute_market(3, 0)
    minutes = Minutes([every_minute(bars.drop([1500, 1501, *range(3000, 3100)]))], 30)
    starts = minutes.starts()
    assert {1440, 1500, 2789, 3311, len(bars) - 240} <= set(starts)
    assert not set(starts) & {1439, 2790, 3050, 3310, len(bars) - 239}
    assert np.isfinite(both_sides(minutes, starts).observe()).all()


def test_other_bars_than_minutes_are_refused():
    bars = minute_market(1, 0)
    with pytest.raises(InputError, match="5m apart"):
        every_minute(bars[::5])
    with pytest.raises(InputError, match="inside a minute"):
        every_minute(bars.assign(time=bars.time + pd.Timedelta(seconds=59)))
