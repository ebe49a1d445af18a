import numpy as np
import pandas as pd
import pytest

import hojae

HURDLES = {"hurdle": np.linspace(0.25, 2.5, 10), "stop_sigmas": [2, 3, 4, 5]}


def test_each_row_equals_its_own_backtest_which_then_counts_them_all(saved):
    run = saved(0.3)
    figures = hojae.sweep(run, {"policy": ["default", "birp"], "take_profit": [0.01, 0.01, 0.02]}, fee=0.0002)
    table = pd.read_csv(figures["table"])
    assert (len(table), table.sharpe.is_monotonic_decreasing) == (4, True)
    assert figures["best"]["settings"] == table.iloc[0][["policy", "take_profit"]].to_dict()
    for row in table.to_dict("records"):
        alone = hojae.backtest(run, policy=row.pop("policy"), take_profit=row.pop("take_profit"), fee=0.0002)
        assert {name: alone[name] for name in row} == pytest.approx(row)
        assert alone["settings_tried"] == 4


def test_the_best_of_many_on_noise_is_no_evidence_and_a_real_edge_is(saved):
    walks = [saved(0, bars=1500, seed=seed, name=str(seed)) for seed in range(6)]
    sweeps = [hojae.sweep(run, HURDLES, min_edge=None, fee=0) for run in walks]
    luckiest = max(sweeps, key=lambda figures: figures["best"]["sharpe"])
    assert luckiest["best"]["sharpe"] > 0 > luckiest["best"]["deflated_sharpe"]
    assert luckiest["walk_forward"]["total_return"] < luckiest["best"]["total_return"]
    assert luckiest["verdict"].endswith("no evidence of an edge.")
    assert "more than luck explains" in hojae.sweep(saved(0.4, bars=1500, name="edge"), HURDLES)["verdict"]


def test_tight_stops_that_gain_on_a_random_walk_are_seen_through(saved):
    """The simulated price moves in jumps, so a fill at the stop's own level is better than any to be had."""
    run, free = saved(0, bars=3000), {"min_edge": None, "fee": 0, "slippage": 0}
    swept, alone = hojae.sweep(run, {"stop": [0.001, 0.002]}, **free), hojae.backtest(run, stop=0.001, **free)
    assert min(swept["walk_forward"]["sharpe_interval"][0], alone["sharpe_interval"][0]) > 0
    assert all("rests on stops" in figures["verdict"] for figures in (swept, alone))
    assert alone["pays"] == "unproven"


def test_a_pick_knows_nothing_of_its_own_fold_or_later_ones(saved):
    def second_sight_from_half_way(world):
        move = world.bars.close.diff().shift(-1) * (world.bars.index >= 300)
        forecasts = world.forecasts.assign(long=move > 0, short=move < 0)
        forecasts.loc[300:, "expected_return"] = -move
        return world._replace(forecasts=forecasts)

    run = saved(0.3, bars=601, change=second_sight_from_half_way)
    picks = hojae.sweep(run, {"signal": ["likeliest", "expected_return"]}, min_edge=None)["picks"]
    assert [pick and pick["signal"] for pick in picks.values()] == [None] + ["expected_return"] * 5 + ["likeliest"] * 4


def test_walking_forward_with_one_setting_misses_the_first_fold_and_pays_to_get_in(saved):
    def always_long(world):
        price = 100 * 1.01 ** np.arange(101)
        bars = world.bars.assign(open=price / 1.01, high=price, low=price / 1.01, close=price)
        return world._make([bars, bars, world.forecasts.assign(long=1.0, short=0.0)])

    run = saved(0, bars=101, change=always_long)
    figures = hojae.sweep(run, {"fee": [0.001]}, policy="birp", max_bars=None, slippage=0)
    assert 1 + figures["walk_forward"]["total_return"] == pytest.approx(1.009 * 1.01**89 * 0.999)


def test_the_command_takes_lists_and_ranges(saved, command):
    saved(0.3, bars=100)
    command("sweep run --vary max-bars=1:5:3 --vary take-profit=1%,off --vary min-edge=off")
    table = pd.read_csv("run/sweep.csv").fillna(0)
    assert (len(table), set(table.max_bars), set(table.take_profit)) == (6, {1, 3, 5}, {0, 0.01})


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("stop", "write a name and its values"),
        ("preset=cbits", "a setting is 'preset'"),
        ("policy=moon", "choose one of default"),
        ("stop=1%:2%", "is no range"),
        ("stop=1%,2", "stop is 2.0"),
        ("spot=true,false", "sweep each on its own"),
        ("stop=1%:2%:1000 --vary hurdle=1:2:1000", "1,000,000 combinations"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(command, vary, message):
    assert message in command(f"sweep nowhere --vary {vary}", status=2)
