import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression

import hojae
from hojae.trading.networks.fitting import Rows
from hojae.trading.networks.recurrent import zeroed
from hojae.trading.panel.models import Classifier, Ordered, Unordered, minimise
from hojae.trading.panel.table import Panel

LINEAR = "multinomial,ordinal"


def assets(days=700, count=4, momentum=0.0, lag=1, seed=0, period="D"):
    """Each day's move is `momentum` times the market's of `lag` days before, and noise."""
    random = np.random.default_rng(seed)
    market = random.normal(0, 0.01, days)
    for day in range(lag, days):
        market[day] += momentum * market[day - lag]
    tables = []
    for number in range(count):
        closes = 100 * np.exp(np.cumsum(market + random.normal(0, 0.003, days)))
        opens, wick = np.append(100, closes[:-1]), 1 + random.random(days) / 200
        prices = {"open": opens, "high": np.maximum(opens, closes) * wick, "low": np.minimum(opens, closes) / wick}
        times = pd.date_range("2000-01-01", periods=days, freq=period, tz="UTC")
        tables.append(pd.DataFrame({"time": times, **prices, "close": closes, "volume": wick, "symbol": f"S{number}"}))
    return pd.concat(tables, ignore_index=True)


def test_ratios_and_the_mean_return_by_hand_with_an_asset_that_lists_late():
    bars = assets(days=4, count=2).drop(4)
    table, (first, second) = Panel.of(bars, None), (own.set_index("time") for _, own in bars.groupby("symbol"))
    o, h, low, c, volume = second.iloc[0, :5].astype(float)
    np.testing.assert_allclose(
        table.values[1, 6:], [*np.log([c / o, h / o, low / o, c / h, low / h]), volume], rtol=1e-6
    )
    assert np.isnan(table.values[0, 6:]).all()
    rises = first.close.pct_change().to_numpy(), second.close.pct_change().to_numpy()
    np.testing.assert_allclose(table.returns[:2], [rises[0][1], (rises[0][2] + rises[1][1]) / 2])
    assert (len(table.times), table.survivors) == (3, 1)


def test_the_multinomial_regression_equals_scikit_learns():
    random = np.random.default_rng(0)
    values = random.standard_normal((500, 5))
    classes = (values[:, 0] * 2 + random.normal(5, 3, 500)).clip(0, 10).astype(int)
    ours = Classifier(zeroed(5, 11), Unordered()).double()
    minimise(ours, Rows((torch.tensor(values),), torch.tensor(classes)), penalty=0.1)
    theirs = LogisticRegression(C=1 / (0.1 * 500), tol=1e-8).fit(values, classes).predict_proba(values)
    np.testing.assert_allclose(ours.head(ours.body(torch.tensor(values))).exp().detach(), theirs, atol=1e-3)


def test_the_ordinal_head_is_a_cumulative_logit_and_minds_how_far_it_misses():
    outputs = torch.tensor([[0.0, 0.0], [1.5, 0.7], [-40.0, 3.0]])
    scores = Ordered()(outputs).detach()
    cuts = (torch.arange(1, 11) / 11).logit()
    plain = torch.sigmoid((cuts - outputs[:, :1]) * outputs[:, 1:].exp())
    torch.testing.assert_close(scores.exp().cumsum(1), torch.nn.functional.pad(plain, (0, 1), value=1))
    assert scores.isfinite().all()
    assert (scores[2].diff()[:-1] < 0).all()


def test_a_planted_signal_is_traded_and_the_curves_add_up(tmp_path):
    figures = hojae.panel(assets(momentum=0.7), tmp_path / "run", models=LINEAR, start="2001-02-04")
    curves, forecasts = pd.read_csv(tmp_path / "run/curves.csv"), pd.read_parquet(tmp_path / "run/forecasts.parquet")
    assert (figures["trained_bars"], figures["bars"]) == (400, 299)
    for model, own in forecasts.groupby("model"):
        result = figures["models"][model]
        assert 0 < result["over_do_nothing_interval"][0] < result["profit"] < figures["ideal"]
        assert result["profit"] == pytest.approx((np.sign(own.said - 5) * own.next_return).sum())
        assert result["profit"] == pytest.approx(curves[model].iloc[-1])
        traded = own.position.diff().fillna(own.position).abs().sum()
        assert result["after_costs"] == pytest.approx(result["profit"] - 0.0005 * traded)
    assert figures["models"]["ordinal"]["log_loss"] < figures["models"]["multinomial"]["log_loss"]
    assert figures["do_nothing"] == pytest.approx(own.next_return.sum())
    assert figures["ideal"] == pytest.approx(own.next_return.abs().sum())
    report = (tmp_path / "run/report.html").read_text("utf-8")
    assert "<strong>After costs, these beat doing nothing: multinomial, ordinal.</strong>" in report
    assert f"<td>{result['after_costs']:+.2f}<small>" in report


def test_noise_yields_nothing_and_the_future_changes_no_forecast(tmp_path):
    bars, other = assets(), assets(seed=1, count=5)
    cut = bars.time[600]
    runs = []
    for given in (bars, pd.concat([bars[bars.time <= cut], other[(other.time > cut) & (other.symbol != "S4")]])):
        figures = hojae.panel(given, tmp_path / "run", models=LINEAR, start="2001-02-04")
        forecasts = pd.read_parquet(tmp_path / "run/forecasts.parquet").drop(columns=["true", "next_return"])
        runs.append(forecasts[forecasts.time <= cut])
        assert all(model["log_loss_gain"] < 0.01 for model in figures["models"].values())
    pd.testing.assert_frame_equal(*runs, check_exact=True)


@pytest.mark.slow
def test_the_lstms_find_a_signal_that_is_days_old(tmp_path):
    models = hojae.panel(assets(1500, momentum=0.8, lag=2), tmp_path / "run")["models"]
    assert models["ordinal"]["log_loss_gain"] < 0.1 < models["lstm"]["log_loss_gain"]
    assert models["ordinal_lstm"]["log_loss_gain"] > 0.1


def test_the_command_merges_finer_bars(command, tmp_path):
    assets(1200, period="h").to_csv(tmp_path / "coins.csv", index=False)
    figures = command("panel coins.csv --period 4h --models ordinal --out run --json")
    assert (figures["assets"], figures["trained_bars"], figures["bars"]) == (4, 239, 60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda bars: bars[:700].drop(columns="symbol"), "needs a symbol column"),
        (lambda bars: bars[:100], "99 usable times"),
        (lambda bars: bars.assign(time=bars.time + pd.to_timedelta(bars.index // 700, "h")), "longer --period"),
    ],
)
def test_what_is_no_panel_is_explained(tmp_path, change, message):
    with pytest.raises(hojae.InputError, match=message):
        hojae.panel(change(assets()), tmp_path / "run")
