import numpy as np
import pandas as pd
import pytest

from hojae.trading.backtest.findings import large_moves
from hojae.trading.backtest.performance import deflated, performance, summary


def curve(returns):
    return np.append(1.0, np.cumprod(1 + returns))


def test_a_curve_worked_out_step_by_step():
    # Returns of +20%, -25%, +20% and -5%: a mean of 2.5% and a deviation of 18.87%, four to a year.
    figures = summary(np.array([100, 120, 90, 108, 102.6]), years=1)
    assert figures == pytest.approx({"total_return": 0.026, "sharpe": 2 * 0.025 / 0.18875, "max_drawdown": 0.25}, 1e-4)


def test_an_idle_or_emptied_account_has_finite_figures():
    assert performance(np.ones(50), 1)["sharpe_interval"] == [0, 0]
    assert deflated(np.ones(50), 1, tried=1)["edge_probability"] is None
    ruined = performance(np.repeat([1.0, 0.0], 25), 1)
    assert (ruined["total_return"], ruined["max_drawdown"]) == (-1, 1)
    assert np.isfinite(np.hstack(list(ruined.values()))).all()


def test_the_sharpe_interval_covers_the_truth_about_as_often_as_it_says():
    draws = np.random.default_rng(0).normal(0.0005, 0.01, (60, 1000))
    bounds = np.array([performance(curve(returns), 1)["sharpe_interval"] for returns in draws])
    truth = 0.05 * np.sqrt(1000)
    assert np.mean((bounds[:, 0] < truth) & (truth < bounds[:, 1])) > 0.85
    assert np.ptp(bounds, axis=1).mean() == pytest.approx(2 * 1.96, rel=0.1)


def test_deflation_takes_off_what_the_best_of_many_worthless_settings_shows():
    random, plain, honest = np.random.default_rng(0), [], []
    for _ in range(100):
        trials = random.normal(0, 0.01, (100, 500))
        best = curve(trials[(trials.mean(1) / trials.std(1)).argmax()])
        plain.append(deflated(best, 1, tried=1))
        honest.append(deflated(best, 1, tried=100))
    plain, honest = pd.DataFrame(plain), pd.DataFrame(honest)
    assert (plain.edge_probability > 0.95).mean() > 0.9
    assert (honest.edge_probability > 0.95).mean() <= 0.05
    assert honest.deflated_sharpe.mean() == pytest.approx(0, abs=0.15)


def test_small_wins_with_rare_crashes_earn_less_confidence_than_their_sharpe_ratio_suggests():
    lopsided = np.tile([1.0] * 49 + [-49.0], 10) / 7
    even = np.tile([1.0, -1.0], 250)
    crashing, steady = (deflated(curve(0.001 + 0.01 * shape), 1, tried=1) for shape in (lopsided, even))
    assert crashing["deflated_sharpe"] == pytest.approx(steady["deflated_sharpe"])
    assert crashing["edge_probability"] < 0.96 < 0.98 < steady["edge_probability"]


def test_being_right_on_small_moves_does_not_hide_being_wrong_on_large_ones():
    moves = np.linspace(0.0001, 0.04, 400) * np.resize([1, -1], 400)
    forecasts = pd.DataFrame({"next_return": moves, "expected_return": moves * np.repeat([1, 0, -1], [300, 60, 40])})
    found = large_moves(forecasts)
    assert {name: (row["bars"], row["accuracy"]) for name, row in found.items()} == {
        "all": (400, 0.825),
        "largest_quarter": (100, 0.3),
        "largest_tenth": (40, 0),
    }
    assert found["all"]["commoner_direction"] == 0.5
