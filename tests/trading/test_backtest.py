import re

import numpy as np
import pandas as pd
import pytest

from hojae import InputError, backtest
from hojae.trading.backtest.ledger import trade
from hojae.trading.backtest.performance import performance
from hojae.trading.bars import PERIOD, to_four_hours
from hojae.trading.policy import positions
from hojae.trading.settings import Costs

FREE = Costs(fee=0, slippage=0)


def candles(*open_close):
    bars = pd.DataFrame(open_close, columns=["open", "close"], dtype=float)
    times = pd.date_range("2024-01-01", periods=len(bars), freq=PERIOD, tz="UTC")
    return bars.assign(time=times, end=times + PERIOD, high=bars.max(axis=1))


def plain_equity(bars, held, costs):
    """The twin: cash and coins, bar by bar."""
    cash, coins, curve = 1.0, 0.0, [1.0]

    def fill(quantity, quote):
        nonlocal cash, coins
        price = quote * (1 + np.sign(quantity) * costs.slippage)
        cash -= quantity * price + abs(quantity) * price * costs.fee
        coins += quantity

    for bar, side in zip(bars.itertuples(), held, strict=True):
        if side != np.sign(coins):
            fill(-coins, bar.open)
            fill(side * cash / (bar.open * (1 + side * costs.slippage) * (1 + costs.fee)), bar.open)
        curve.append(cash + coins * bar.close)
    fill(-coins, bar.close)
    return [*curve[:-1], cash]


def test_a_long_then_a_short_by_hand():
    ledger = trade(candles((100, 105), (110, 99), (88, 50)), np.array([1, -1, 0]), FREE)
    assert ledger.equity.tolist() == pytest.approx([1, 1.05, 1.1 * 1.1, 1.1 * 1.2])
    assert ledger.trades[["side", "entry_price", "exit_price"]].values.tolist() == [
        ["long", 100, 110],
        ["short", 110, 88],
    ]


def test_a_flat_market_costs_fees_and_slippage_both_ways():
    ledger = trade(candles((100, 100)), np.array([1]), Costs(fee=0.01, slippage=0.01))
    assert ledger.equity.iloc[-1] == pytest.approx(99 * 0.99 / (101 * 1.01))
    assert ledger.trades.fees[0] + ledger.trades.slippage[0] == pytest.approx(1 - ledger.equity.iloc[-1])


def test_a_wiped_out_short_does_not_recover():
    ledger = trade(candles((100, 150), (150, 210), (210, 50), (50, 60)), np.array([-1, -1, -1, 1]), Costs())
    assert ledger.equity.tolist()[2:] == [0, 0, 0]
    figures = performance(ledger)
    assert (figures["total_return"], figures["max_drawdown"], figures["trades"]) == (-1, 1, 1)


def test_the_ledger_equals_its_plain_twin(market):
    bars = to_four_hours(market(800, 0.0, 0)[0])
    bars["open"] *= 1.001  # so that a fill at the last close would show
    held = np.random.default_rng(0).choice([-1, 0, 1], 400).repeat(2)
    ledger = trade(bars, held, Costs())
    np.testing.assert_allclose(ledger.equity, plain_equity(bars, held, Costs()))
    assert ledger.trades.profit.sum() == pytest.approx(ledger.equity.iloc[-1] - 1)
    returns = ledger.equity.pct_change()[1:]
    assert performance(ledger)["sharpe"] == pytest.approx(returns.mean() / returns.std(ddof=0) * (6 * 365) ** 0.5)


def test_a_trade_opens_above_the_cost_and_ends_when_the_sign_turns():
    expected = np.array([0.001, 0.002, 0.0001, -0.001, -0.002, 0.002])
    assert positions(expected, Costs()).tolist() == [0, 1, 1, 0, -1, 1]


def test_each_order_fills_at_the_open_after_its_forecast(market, study, tmp_path):
    bars, news = market(1400, 0.5, 0)
    bars = bars.drop(range(4401, 4430))
    _, forecasts = study("run", bars, news)
    figures = backtest(tmp_path / "run", slippage=0)
    trades = pd.read_csv(tmp_path / "run/trades.csv", parse_dates=["entry_time"])
    cause = pd.merge_asof(trades, forecasts, left_on="entry_time", right_on="time")
    assert len(trades) == figures["trades"] > 50
    assert (np.where(cause.side == "long", 1, -1) * cause.expected_return > 0.0011).all()
    np.testing.assert_allclose(trades.entry_price, bars.set_index("time").open[trades.entry_time])

    assert any("Gaps in the bars: 1, the longest 26 hours" in note for note in figures["notes"])
    assert figures["simulated"]
    assert set(trades.symbol) == {"SIMULATED"}
    assert "<h1>Backtest on a simulated market</h1>" in (tmp_path / "run/report.html").read_text("utf-8")


def test_the_report_is_offline_and_keeps_text_as_text_even_with_no_trades(market, study, tmp_path):
    study("run", market(1100, 0.0, 0)[0].assign(symbol="<b>$X"))
    backtest(tmp_path / "run")
    figures = backtest(tmp_path / "run", fee=0.019)
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert (figures["trades"], figures["total_return"], figures["simulated"]) == (0, 0, False)
    assert "never traded" in page
    assert "Backtest on &lt;b&gt;$X" in page
    assert not re.search(r"<(script|link)[^>]* (src|href)=", page)


def test_a_run_with_another_runs_forecasts_is_refused(market, study, tmp_path):
    study("run", market(300, 0.0, 0)[0])
    study("other", market(300, 0.0, 1)[0])[1].to_parquet(tmp_path / "run/forecasts.parquet")
    with pytest.raises(InputError, match=r"forecasts\.parquet is missing or has changed"):
        backtest(tmp_path / "run")
