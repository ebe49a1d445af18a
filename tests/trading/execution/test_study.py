import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.worlds import minute_market
from hojae.trading.execution.environment import both_sides
from hojae.trading.execution.minutes import Minutes, every_minute
from hojae.trading.execution.ppo import ppo
from hojae.trading.execution.practice import Practice
from hojae.trading.execution.schedule import read_schedule
from hojae.trading.execution.scores import Outcome, Sample
from hojae.trading.execution.settings import ExecutionSettings
from hojae.trading.execution.split import split

BP = 1e-4
QUICK = {"seeds": 1, "updates": 2, "rivals": "none"}


@pytest.fixture(scope="module")
def reverting(tmp_path_factory):
    folder, bars = tmp_path_factory.mktemp("execution"), minute_market(24, 0, half_life=60, symbols=3)
    bars["symbol"] = bars.symbol.replace("COIN2", "D<b>$x")
    return hojae.execute(bars, folder, seeds=2, updates=12), folder, bars


def test_with_mean_reversion_every_learner_beats_twap_and_the_teacher_nears_the_bound(reverting):
    figures = reverting[0]
    assert figures["verdict"].startswith("The student beats TWAP")
    assert figures["teacher_share_of_bound"] > 0.8
    for part in (figures["later_days"], figures["other_symbols"]):
        reward = part["reward"]
        assert reward["oracle"] > reward["teacher"] > reward["opd"]
        for method in ("opd", "opds", "ppo", "ddqn"):
            assert part["reward_interval"][method][0] > 5 * BP
            assert part["gain_loss_ratio"][method] > 1
    assert figures["held_out_symbols"] == ["D<b>$x"]
    assert figures["distillation"]["reward"] == pytest.approx(figures["reward"]["opd"] - figures["reward"]["opds"])
    assert len(set(figures["reward_by_seed"]["opd"])) == 2


def test_on_a_random_walk_the_student_does_not_beat_twap(tmp_path):
    """A week of test would be mostly luck. Over 600 days, the standard error is 0.6 bp."""
    figures = hojae.execute(minute_market(618, 0), tmp_path, start="2024-01-19", **QUICK | {"updates": 12})
    assert figures["over_twap"]["reward_interval"][0] < 0
    assert abs(figures["price_advantage"]["opd"]) < 2.5 * BP
    assert not figures["verdict"].startswith("The student beats")
    assert figures["teacher_share_of_bound"] > 0.8


def test_the_saved_policy_earns_what_the_report_says(reverting):
    figures, folder, bars = reverting
    schedule, advantages = read_schedule(folder, None, pd.Timedelta(hours=4)), []
    starts = pd.date_range(
        figures["tested_from"], pd.Timestamp(figures["tested_until"]) - pd.Timedelta("4h"), freq="30min"
    )
    for _, one in bars.groupby("symbol"):
        market = every_minute(one)
        average = ((market.open + 2 * market.high + 2 * market.low + market.close) / 6).to_numpy()
        prices = average[market.index.get_indexer(starts)[:, None] + np.arange(240)]
        for side in (1, -1):
            slices = np.diff(schedule.due(market, starts, side), prepend=0)
            advantages.append(-side * ((slices * prices).sum(1) / prices.mean(1) - 1))
    assert np.mean(advantages) == pytest.approx(figures["saved_policy"]["price_advantage"], abs=0.02 * BP)


def test_the_report_has_its_charts_and_keeps_symbols_as_text(reverting):
    page = (reverting[1] / "report.html").read_text("utf-8")
    assert all(words in page for words in ('id="curves"', 'id="schedules"', "Distillation added", "D&lt;b&gt;$x"))
    assert "D<b>" not in page
    curves = pd.read_csv(reverting[1] / "curves.csv")
    assert curves.groupby("method").size().to_dict() == dict.fromkeys(["teacher", "opd", "opds", "ppo", "ddqn"], 24)


def test_the_policy_owes_nothing_to_the_test_days_or_the_symbols_held_out(tmp_path):
    bars, noise = (minute_market(10, seed, symbols=2) for seed in (0, 1))
    is_unseen = (bars.time >= "2024-01-08") | (bars.symbol == "COIN1")
    is_trained_on = bars.time.between("2024-01-03", "2024-01-04") & ~is_unseen
    policies = []
    for name, replaced in (("same", is_unseen & False), ("unseen", is_unseen), ("seen", is_trained_on)):
        hojae.execute(bars.mask(replaced, noise), tmp_path / name, start="2024-01-08", **QUICK)
        policies.append((tmp_path / name / "policy.safetensors").read_bytes())
    assert policies[0] == policies[1] != policies[2]


def test_training_validation_and_test_share_no_minute():
    minutes = Minutes([every_minute(minute_market(10, seed)) for seed in range(3)], 30)
    rows = split(minutes, ["A", "B", "C"], ExecutionSettings(hold_out="A"))
    trained, validated, tested = (minutes.times[part] for part in rows[:3])
    assert trained.max() + pd.Timedelta("4h") <= validated.min() < validated.max() + pd.Timedelta("4h") <= tested.min()
    assert [set(minutes.market[part]) for part in rows[:3]] == [{1, 2}, {1, 2}, {0, 1, 2}]


def test_a_teacher_pulls_the_student_towards_its_actions():
    minutes = Minutes([every_minute(minute_market(4, 0))], 30)
    orders = both_sides(minutes, minutes.starts()[::50])
    practice = Practice(minutes, minutes.starts(), orders, 0.0, updates=4)

    def two_halves(_):
        return lambda orders: np.minimum(orders.left, 2)

    for distillation, is_copied in ((0, False), (20, True)):
        *_, student = ppo(practice, 0, teacher=two_halves, distillation=distillation)
        assert (np.mean(orders.play(student)[:2] == 0.5) > 0.8) == is_copied


def test_intervals_allow_for_overlapping_orders_and_for_coins_that_move_together():
    """Here an interval that took the orders as independent would cover the truth about once in four times."""
    random, moments, covered = np.random.default_rng(0), np.tile(np.arange(600), 6), []
    sample = Sample(moments, np.ones(len(moments)), np.ones(len(moments), bool))
    for _ in range(40):
        overlapping = np.convolve(random.standard_normal(607), np.ones(8), "valid")
        low, high = sample.mean(overlapping[moments][None]).figures("mean")["mean_interval"]
        covered.append(low < 0 < high)
    assert np.mean(covered) >= 0.9


def test_scores_by_hand_with_seeds_that_disagree():
    sample = Sample(np.arange(40), np.repeat([1, -1], 20), np.ones(40, bool))
    advantage = np.array([[3.0] * 20 + [-1.0] * 20])
    scores = sample.scores(Outcome(advantage - 0.5, advantage))
    assert [scores[name] for name in ("reward", "price_advantage", "price_advantage_selling")] == [0.5, 1, -1]
    assert scores["gain_loss_ratio"] == 3
    by_seed = sample.mean(np.arange(2.0)[:, None].repeat(40, 1)).figures("x")
    assert by_seed["x_interval"][0] <= 0 < by_seed["x"] == 0.5 < 1 <= by_seed["x_interval"][1]


def test_the_command_on_one_unnamed_market_with_the_oracle_as_teacher(command, tmp_path):
    minute_market(4, 0).drop(columns="symbol").to_parquet("minutes.parquet")
    line = "execute minutes.parquet --out study --minutes 32 --sees minutes --teacher oracle"
    line += " --seeds 1 --updates 1 --rivals none"
    figures = command(f"{line} --json")
    assert figures["reward"]["twap"] == pytest.approx(-0.01 / 32)
    assert (figures["other_symbols"], figures["distillation"], figures["gain_loss_ratio"]["twap"]) == (None,) * 3
    policy = (tmp_path / "study/policy.safetensors").read_bytes()
    assert read_schedule("study", None, pd.Timedelta(hours=1)).by_minute
    assert "all_at_once     -25.00 (-25.00, -25.00)" in command(line.replace("oracle", "learned"))
    assert (tmp_path / "study/policy.safetensors").read_bytes() != policy


def test_a_stray_date_is_named_before_decades_of_minutes_are_filled_in(tmp_path):
    bars = minute_market(2, 0)
    bars.loc[0, "time"] = pd.Timestamp("2004-01-01", tz="UTC")
    with pytest.raises(hojae.InputError, match=r"no bar from 2004-01-01 .* to 2024-01-01"):
        hojae.execute(bars, tmp_path)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "hours of orders to train on"),
        ("--minutes 30", "multiple of that"),
        ("--minutes 8 --from 2030-01-01", "0 hours of orders to test on"),
        ("--hold-out DOGE", "choose one of COIN0, COIN1"),
        ("--hold-out COIN0,COIN1", "every symbol is held out"),
        ("--impact 100", "impact is 100"),
        ("--rivals sac", "choose one of opds"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(command, tmp_path, flags, message):
    minute_market(2, 0, symbols=2).to_parquet("minutes.parquet")
    assert message in command(f"execute minutes.parquet --out study {flags}", status=2)
    assert not (tmp_path / "study").exists()
