import numpy as np
import pandas as pd
import pytest

from hojae import InputError
from hojae.trading.bars import PERIOD, merge, one_symbol
from hojae.trading.forecast.labels import BOTH, DOWN, NEITHER, UNKNOWN, UP, next_outcomes

START = pd.Timestamp("2024-01-01", tz="UTC")


def rising(period, count, start=START):
    """Bar n opens at n + 1 and closes at n + 2."""
    opens = np.arange(1.0, count + 1)
    times = pd.date_range(start, periods=count, freq=period)
    return pd.DataFrame(
        {"time": times, "open": opens, "high": opens + 1, "low": opens, "close": opens + 1, "volume": 1.0}
    )


def test_hours_merge_and_the_unfinished_bar_is_left_out():
    merged = merge(rising("1h", 11))
    assert merged[["open", "high", "low", "close", "volume"]].values.tolist() == [[1, 5, 1, 5, 4], [5, 9, 5, 9, 4]]
    assert (merged.time.dt.hour.tolist(), merged.end.dt.hour.tolist()) == ([0, 4], [4, 8])
    assert len(merge(rising("1h", 12))) == 3


def test_an_outage_moves_no_boundary():
    merged = merge(rising("1h", 16).drop([2, 3, 4, 5, 6, 7, 8]))
    assert (merged.time.dt.hour.tolist(), merged.end.dt.hour.tolist()) == ([0, 9, 12], [4, 12, 16])
    assert next_outcomes(merged, 0.0075, PERIOD).outcome.tolist() == [UNKNOWN, UP, UNKNOWN]


@pytest.mark.parametrize("period", ["1min", "7min", "45min", "2h", "3h", "4h"])
@pytest.mark.parametrize("shift", ["0min", "30min", "-9h"])
def test_a_decision_follows_its_close_and_precedes_its_fill(period, shift):
    fine = rising(period, 1000, START + pd.Timedelta(shift))
    merged = merge(fine)
    closed_at = (fine.time + pd.Timedelta(period)).set_axis(fine.close)[merged.close]
    assert closed_at.tolist() == merged.end.tolist()
    assert merged.time[1:].tolist() == merged.end[:-1].tolist()
    assert merged.volume.sum() == merged.close.iloc[-1] - 1


def test_coarser_bars_and_mixed_symbols_are_refused():
    with pytest.raises(InputError, match="1d long"):
        merge(rising("1D", 9))
    mixed = rising("1h", 4).assign(symbol=list("ABAB"))
    with pytest.raises(InputError, match="hold A, B; choose one"):
        one_symbol(mixed, None)
    with pytest.raises(InputError, match="I, J and 2 more, not BTC;"):
        one_symbol(rising("1h", 12).assign(symbol=list("ABCDEFGHIJKL")), "BTC")
    assert one_symbol(mixed, "B")[0].open.tolist() == [2, 4]


def test_a_change_of_period_is_refused():
    """Read as hourly, these 4-hour bars would be known three hours before they closed."""
    coarse = rising("4h", 50, START + pd.Timedelta("1h"))
    with pytest.raises(InputError, match="from 2024-01-01 05:00 they are 4h"):
        merge(pd.concat([coarse, rising("1h", 500, START + pd.Timedelta("10D"))], ignore_index=True))


@pytest.mark.parametrize("hours", [[0], range(13, 20)])
def test_nights_weekends_and_holidays_are_no_gaps_but_a_missing_month_is(hours):
    step = "1D" if len(hours) == 1 else "1h"
    bars, period = rising(step, pd.Timedelta("200D") // pd.Timedelta(step)), max(pd.Timedelta(step), PERIOD)
    day = bars.time.dt.strftime("%m-%d")
    is_open = (bars.time.dt.day_of_week < 5) & bars.time.dt.hour.isin(hours) & ~day.isin(["03-29", "04-01"])
    merged = merge(bars[is_open & ~day.str.startswith("05")].reset_index(drop=True), period)
    outcomes = next_outcomes(merged, 0.0075, period)
    unknown = merged.time[(outcomes.outcome == UNKNOWN) & (merged.time > "2024-01-21")]
    assert unknown.dt.strftime("%m-%d").tolist() == ["04-30", "07-18"]
    pd.testing.assert_frame_equal(next_outcomes(merged[:30], 0.0075, period)[:-1], outcomes[:29])


def test_labels_are_measured_from_the_close():
    bars = merge(rising("4h", 5)).assign(open=90.0, close=100.0)
    bars = bars.assign(high=[100, 100.8, 100.7, 101, 100.7], low=[90, 99.3, 99.2, 99, 99.3])
    assert next_outcomes(bars, 0.0075, PERIOD).outcome.tolist() == [UP, DOWN, BOTH, NEITHER, UNKNOWN]


@pytest.mark.parametrize("period", ["30min", "1D"])
def test_any_period_equals_a_plain_resample(market, period):
    fine = market(100, 0.0, 0)[0].drop(columns="symbol").assign(time=rising("10min", 400).time)
    how = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
    plain = fine.resample(period, on="time").agg(how)[:-1]
    np.testing.assert_allclose(merge(fine, pd.Timedelta(period))[list(how)], plain)
