import numpy as np
import pandas as pd
import pytest

from hojae import InputError
from hojae.trading.bars import merge
from hojae.trading.features import market as markets
from hojae.trading.features import papers
from hojae.trading.features.extra import latest, read_extra
from hojae.trading.features.news import mean_embeddings, sentiment

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # 0/0 is how a feature comes to be missing

START = pd.Timestamp("2024-01-01", tz="UTC")
DAY = pd.Timedelta(days=1)
SETS = [markets.volatility, markets.seasonality, markets.returns, markets.finer]
SETS += [papers.indicators, papers.cbits, papers.birp]


def rising(count):
    """Bar n opens at n + 1 and closes at n + 2."""
    opens, times = np.arange(1.0, count + 1), pd.date_range(START, periods=count, freq="4h")
    return merge(
        pd.DataFrame({"time": times, "open": opens, "high": opens + 1, "low": opens, "close": opens + 1, "volume": 1.0})
    )


@pytest.mark.parametrize("make", SETS)
def test_a_row_is_the_same_to_the_bit_without_the_rows_after_it(market, make):
    bars = merge(market(400, 0.0, 0)[0].drop([500, 501, 502, 503, 504, 900]))
    whole = pd.DataFrame(make(bars))
    assert whole[200:].notna().all(axis=None)
    for count in (1, 7, 126, 301):
        pd.testing.assert_frame_equal(pd.DataFrame(make(bars[:count])), whole[:count], check_exact=True)


def test_the_papers_features_by_hand():
    features = pd.DataFrame(papers.cbits(rising(30)))
    assert features.shape[1] == 35
    row = features.iloc[25]  # opens at 26, closes at 27, the second bar of its day
    assert (row.hour, row.day, row.month, row.chaikin_money_flow) == (4, 5, 1, 1)
    assert (row.close_over_open, row.close_over_lag_5) == (27 / 26, 27 / 22)
    assert row.vwap_over_open == pytest.approx((77 / 3 + 80 / 3) / 2 / 26)
    row = pd.DataFrame(papers.birp(rising(30))).iloc[25]
    assert (row.balance_of_power, row.low_over_close, row.open_over_lag_12) == (1, 26 / 27, 26 / 14)


def test_the_sinewave_follows_a_cycle_and_rests_at_one_in_a_trend():
    bars, cycle = rising(400), np.sin(2 * np.pi * np.arange(400) / 40)
    assert papers.cbits(bars)["even_better_sinewave"][-1] == pytest.approx(1)
    wave = papers.cbits(bars.assign(close=100 + cycle))["even_better_sinewave"]
    assert np.corrcoef(wave[100:], cycle[100:])[0, 1] > 0.85


def test_rsi_and_macd_equal_their_textbook_forms(market):
    bars = merge(market(400, 0.0, 0)[0])
    made, change = pd.DataFrame(papers.indicators(bars))[300:], bars.close.diff()
    gains, losses = (side.clip(lower=0).ewm(alpha=1 / 14, adjust=False).mean() for side in (change, -change))
    np.testing.assert_allclose(made.rsi, (100 - 100 / (1 + gains / losses))[300:])
    macd = bars.close.ewm(span=12, adjust=False).mean() - bars.close.ewm(span=26, adjust=False).mean()
    np.testing.assert_allclose(made.macd, (macd / bars.close)[300:])
    np.testing.assert_allclose(made.macd_histogram, ((macd - macd.ewm(span=9, adjust=False).mean()) / bars.close)[300:])


def test_a_lively_hour_is_expected_before_it_comes(market):
    hourly = market(1500, 0.0, 0)[0]
    is_lively = hourly.time.dt.hour // 4 == 3
    hourly.loc[is_lively, "high"] = hourly.high * (hourly.high / hourly.low)  # twice the range
    bars = merge(hourly)
    expected = pd.Series(markets.volatility(bars)["expected_range"])[500:].groupby(bars.end.dt.hour).mean()
    assert expected[12] / expected.drop(12).mean() == pytest.approx(2, rel=0.1)


def test_news_counts_once_known_and_no_news_is_not_no_feed():
    hours = [4.01, 8, 8.01, 30]
    news = pd.DataFrame(
        {"known_at": START + pd.to_timedelta(hours, "h"), "bullish": [0.2, 0.4, 0.8, 0.5], "bearish": 0.1}
    )
    made = pd.DataFrame(sentiment(rising(8), news, silence=pd.Timedelta("12h")))
    np.testing.assert_array_equal(made.news_count, [np.nan, 2, 1, 0, 0, np.nan, np.nan, 1])
    np.testing.assert_allclose(made.loc[1, ["bullish", "bearish", "score", "score_dispersion"]], [0.3, 0.1, 0.2, 0.1])
    assert np.isnan(made.score[3])
    assert made.score_2[2] == pytest.approx((0.4 * 0.5**0.5 + 0.7) / (2 * 0.5**0.5 + 2))
    assert made.score_2[2] > made.score_2[3] > made.score_2[4] > 0
    assert made.loc[5].isna().all()

    means = mean_embeddings(rising(8), news, np.array([[1], [2], [3], [4]], np.float32), start=1)
    np.testing.assert_array_equal(means[:, 0], [1.5, 3, *[np.nan] * 4, 4])


def test_extra_series_count_from_when_they_are_known(tmp_path):
    (tmp_path / "chain.csv").write_text(",date,addresses,fees,remark\n0,2024-01-01,5,n/a,ok\n1,2024-01-02,6,7,ok\n")
    funding = pd.DataFrame({"time": START + pd.to_timedelta([8, 8.001], "h"), "symbol": "BTC", "rate": [1, 2]})
    dominance = pd.DataFrame({"time": START + pd.to_timedelta([0, 8, 16], "h"), "open": 50, "close": [51, 52, 53]})
    made = pd.DataFrame(latest(rising(12), read_extra([tmp_path / "chain.csv", funding, dominance], "UTC"), DAY))
    assert made.apply(pd.Series.first_valid_index).to_dict() == {
        "addresses": 5,
        "fees": 11,
        "rate": 1,
        "open": 1,
        "close": 1,
    }
    assert made.rate[1:4].tolist() == [1, 2, 2]
    assert made.close[1:6].tolist() == [51, 51, 52, 52, 53]


def test_an_extra_value_lasts_three_of_its_own_steps_or_the_silence():
    hourly = pd.DataFrame({"known_at": pd.date_range(START, periods=49, freq="h"), "rate": 1.0})
    weekly = pd.DataFrame({"known_at": START + pd.to_timedelta([0.5, 7.5, 14.5], "D"), "flow": [1.0, 2, 3]})
    bars = rising(300)
    made = pd.DataFrame(latest(bars, read_extra([hourly, weekly]), DAY), (bars.end - START) / DAY)
    assert made.rate.last_valid_index() == 2 + 1
    assert made.flow.last_valid_index() == 14.5 + 3 * 7
    assert made.flow.loc[7.5:35].notna().all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [({}, "no numbers"), ({"rate": ["1", "high"]}, "high"), ({"rate": 1, "symbol": ["A", "B"]}, "second symbol")],
)
def test_a_bad_extra_table_is_explained(columns, message):
    with pytest.raises(InputError, match=message):
        read_extra(pd.DataFrame({"time": pd.date_range(START, periods=2)} | columns))
