import json
import shutil

import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.worlds import planted
from hojae.trading.policy.settings import load_plan, make_plan

FREE = {"min_edge": None, "fee": 0, "slippage": 0}


def rates(rate, events=300):
    return pd.DataFrame({"time": pd.date_range("2000-01-01 08:00", periods=events, freq="8h", tz="UTC"), "rate": rate})


def test_a_real_edge_gets_a_yes_and_the_books_add_up(saved):
    run = saved(0.4, bars=2400)
    figures = hojae.backtest(run, funding=rates(0.0001, 1200))
    assert (figures["pays"], figures["notes"], figures["random_traders"]["beaten"]) == ("yes", [], 1)

    trades, total = pd.read_csv(run / "trades.csv"), figures["total_return"]
    gain, *costs = figures["costs"].values()
    assert [trades.profit.sum() / 10_000, gain - sum(costs)] == pytest.approx([total, total])
    assert figures["costs"]["funding"] == pytest.approx(trades.funding.sum() / 10_000) != 0
    years = pd.DataFrame(figures["by_year"]).T
    assert years.index.tolist() == ["2000", "2001"]
    assert (1 + years.total_return).prod() == pytest.approx(1 + total)
    assert (1 + years.buy_and_hold).prod() == pytest.approx(1 + figures["buy_and_hold"]["total_return"])
    assert years.trades.sum() == len(trades) == figures["trades"] == sum(figures["exits"].values())


def test_on_noise_the_default_stands_aside_and_says_what_that_saved(saved):
    run = saved(0, bars=1500, seed=2)
    figures = hojae.backtest(run)
    followed = hojae.backtest(run, min_edge=None)
    assert (figures["pays"], figures["trades"], figures["total_return"]) == ("no", 0, 0)
    assert f"Following them anyway turned 1 into {1 + followed['total_return']:.2f}" in figures["verdict"]
    assert followed["verdict"].startswith("No: it lost money.")


@pytest.mark.parametrize(
    ("correlation", "settings", "pays", "words"),
    [
        (0.4, {"hurdle": 100}, "no", "No forecast was strong enough"),
        (0.4, {"lot": 1000}, "no", "Every order was too small"),
        (0.4, {"policy": "cbits", "leverage": 100}, "no", "the account was liquidated"),
        (0.2, {"policy": "birp", "fee": 0.004}, "no", "gained before costs"),
        (0.4, {"min_edge": None, "hurdle": 3}, "unproven", "of the 30 trades needed"),
        (0.05, FREE, "unproven", "cannot be told from zero"),
        (0.2, FREE, "yes", "trade it on paper first"),
        (0.2, FREE | {"tried": 10**6}, "unproven", "best of the 1,000,001 settings"),
    ],
)
def test_the_verdict_gives_its_reason(saved, correlation, settings, pays, words):
    figures = hojae.backtest(saved(correlation), **settings)
    assert words in figures["verdict"]
    assert figures["pays"] == pays
    json.dumps(figures, allow_nan=False)


def test_hindsight_is_never_a_yes(saved):
    run = saved(0.4, change=lambda world: world._replace(forecasts=world.forecasts.assign(in_sample=True)))
    assert "learned from some of the dates" in hojae.backtest(run)["verdict"]


def test_riding_a_rising_market_is_not_skill(saved):
    def rising(world):
        def lifted(bars, hours):
            lift = 1.001 ** (hours * np.arange(len(bars)))
            return bars.assign(**{name: bars[name] * lift for name in ("open", "high", "low", "close")})

        return world._replace(hourly=lifted(world.hourly, 1), bars=lifted(world.bars, 4))

    figures = hojae.backtest(saved(0, bars=1500, change=rising), spot=True, **FREE)
    assert figures["sharpe_interval"][0] > 0
    assert (figures["pays"], "Of the random traders" in figures["verdict"]) == ("unproven", True)


def test_a_gain_that_missing_funding_could_take_is_in_doubt(saved):
    def creeping(world):
        price = 100 * 1.00006 ** np.arange(len(world.hourly) // 4)  # 0.012% in 8 hours
        bars = world.bars.assign(open=price, high=price, low=price, close=price)
        return world._replace(hourly=bars, bars=bars, forecasts=world.forecasts.assign(expected_return=0.01))

    run = saved(0, change=creeping)
    assert "Funding is missing, and could take" in hojae.backtest(run, **FREE)["verdict"]
    assert "Funding" not in hojae.backtest(run, funding=rates(0.0001), **FREE)["verdict"]


def test_shorts_in_a_won_market_are_never_a_yes(saved):
    run = saved(0.4, symbol="KRW-BTC")
    perpetual, spot = hojae.backtest(run), hojae.backtest(run, spot=True)
    assert (perpetual["pays"], "It sold short" in perpetual["verdict"]) == ("unproven", True)
    assert "give --spot" in perpetual["notes"][0]
    assert (spot["notes"], "It sold short" in spot["verdict"]) == ([], False)


def test_missing_funding_is_named_and_never_filled_in(saved):
    run = saved(0.4)
    assert any("Funding is not charged" in note for note in hojae.backtest(run)["notes"])
    assert "Funding is missing for 50.0 of 100 days" in hojae.backtest(run, funding=rates(0.001, 150))["notes"][0]
    trades = pd.read_csv(run / "trades.csv")
    assert trades.funding.any()
    assert not trades.funding[trades.entry_time > "2000-02-20"].any()
    assert hojae.backtest(run, spot=True)["notes"] == []


def test_funding_must_be_of_this_market_and_period(saved):
    run = saved(0.4, symbol="BTC/USDT:USDT")
    both = pd.concat([rates(0.001).assign(symbol="ETHUSDT"), rates(0.0).assign(symbol="BTCUSDT")])
    assert hojae.backtest(run, funding=both)["costs"]["funding"] == 0
    twice = pd.concat([rates(0.001).assign(symbol=symbol) for symbol in ("BTCUSDT", "btc-usdt")])
    once = hojae.backtest(run, funding=rates(0.001).assign(symbol=""))
    assert hojae.backtest(run, funding=twice)["costs"] == once["costs"]
    late = rates(0.0).assign(time=lambda rows: rows.time + pd.Timedelta(days=900))
    for settings, message in [
        ({"funding": both[:300]}, "the funding is of ETHUSDT"),
        ({"funding": late}, "misses the forecasts"),
        ({"funding": both, "spot": True}, "spot pays no funding"),
    ]:
        with pytest.raises(hojae.InputError, match=message):
            hojae.backtest(run, **settings)


def test_bars_in_doubt_are_counted_and_finer_bars_settle_most(saved):
    coarse = saved(0, name="coarse", change=lambda world: world._replace(hourly=world.bars))
    doubts = [hojae.backtest(run, policy="cbits", stop=0.005)["ambiguous_bars"] for run in (coarse, saved(0))]
    assert doubts[0] == pd.read_csv(coarse / "trades.csv").ambiguous.sum() > 5 * doubts[1]
    assert f"In {doubts[0]} bars the price reached both" in (coarse / "report.html").read_text("utf-8")


def test_the_capital_that_a_warning_asks_for_is_enough(saved):
    run = saved(0.4)
    warning = hojae.backtest(run, min_edge=None, lot=1, capital=10)["notes"][-1]
    needed = float(warning.rstrip(".").rpartition(" ")[2].replace(",", ""))
    assert hojae.backtest(run, min_edge=None, lot=1, capital=needed)["orders_too_small"] == 0


def test_no_trade_depends_on_what_came_after_it(saved):
    def other_future(world):
        noise = planted(600, 0, seed=9)
        joined = (
            pd.concat([ours[: len(ours) // 2], other[len(ours) // 2 :]])
            for ours, other in zip(world, noise, strict=True)
        )
        return world._make(joined)

    closed = []
    for run in (saved(0.4), saved(0.4, name="other", change=other_future)):
        hojae.backtest(run, trailing_stop=0.02, take_profit=0.02, funding=rates(0.0002))
        trades = pd.read_csv(run / "trades.csv")
        closed.append(trades[trades.exit_time < "2000-02-20"])
    assert len(closed[0]) > 30
    pd.testing.assert_frame_equal(*closed, check_exact=True)


def test_the_run_remembers_the_latest_plan_and_counts_the_distinct_ones(saved):
    run = saved(0.2, bars=100)
    with pytest.raises(hojae.InputError, match="no tested policy yet"):
        load_plan(run)
    counts = [hojae.backtest(run, stop=stop, spot=True)["settings_tried"] for stop in (0.01, 0.02, 0.01)]
    assert counts == [1, 2, 2]
    assert load_plan(run) == make_plan(stop=0.01, spot=True)


def test_a_file_that_the_user_changed_is_kept(saved):
    run = saved(0.2, bars=100)
    hojae.backtest(run)
    (run / "trades.csv").write_text("my notes")
    with pytest.raises(hojae.InputError, match="would be lost"):
        hojae.backtest(run, stop=0.01)
    assert ((run / "trades.csv").read_text(), load_plan(run)) == ("my notes", make_plan())


def test_flags_take_percentages_and_off(saved, command):
    run = saved(0.4)
    figures = command("backtest run --json --policy birp --stop off --take-profit 1.5% --fee 0 --limit-target")
    assert load_plan(run) == make_plan("birp", stop=None, take_profit=0.015, fee=0, limit_target=True)
    assert figures["notes"][1].startswith("This policy has no stop")
    assert command("backtest run").startswith("Yes, on this history.")
    assert "leverage is 'high'; give a number" in command("backtest run --leverage high", status=2)


def test_a_fitted_forecast_is_backtested(market, tmp_path):
    skill = hojae.forecast(market(400, 0, seed=0)[0], tmp_path / "run")
    assert hojae.backtest(tmp_path / "run", policy="cbits")["large_moves"]["all"]["bars"] == skill["bars"]
    assert f"<td>{skill['log_loss']:.3f}<small>" in (tmp_path / "run/report.html").read_text("utf-8")


def test_a_symbol_stays_text(saved):
    run = saved(0.4, symbol="=<b>$x</b>")
    hojae.backtest(run)
    assert "<h1>Backtest on =&lt;b&gt;$x&lt;/b&gt;</h1>" in (run / "report.html").read_text("utf-8")
    assert set(pd.read_csv(run / "trades.csv").symbol) == {"'=<b>$x</b>"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_draws_offline_in_a_browser_with_the_verdict_first(saved):
    from playwright.sync_api import sync_playwright

    run, faults = saved(0.4), []
    figures = hojae.backtest(run)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto((run / "report.html").as_uri())
        page.wait_for_selector(".scatterlayer .trace")
        assert page.inner_text(".verdict").split() == figures["verdict"].split()
        assert page.locator(".verdict").bounding_box()["y"] < 200
        drawn = page.evaluate("chart.data.find(trace => trace.name == 'Strategy').y.at(-1)")
        assert drawn == pytest.approx(1 + figures["total_return"], rel=1e-4)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert faults == []
