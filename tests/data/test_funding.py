import pandas as pd
import pytest

from hojae import InputError
from hojae.data.funding import read_funding


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "timestamp,funding_rate\n2024-01-01T08:00:00.004Z,-0.0002\n2023-12-31T23:59:59.999Z,0.0001\n"),
        (
            "a.csv",
            "calc_time,funding_interval_hours,last_funding_rate\n1704067200000,8,0.0001\n1704096000007,8,-2e-4\n",
        ),
        (
            "a.csv",
            "Time (KST),Funding Rate\n2024-01-01 09:00,0.0100%\n2024-01-01 17:00,-0.02%\n2024-01-01 17:00,-0.02%",
        ),
        ("a.csv", "Time (UTC);Rate (%)\n2024-01-01 00:00;0,01\n2024-01-01 08:00;-0,02\n"),
        (
            "a.json",
            '{"fundingTime": [1704067200000, 1704096000001], "fundingRate": ["0.0001", "-0.0002"]}',
        ),
    ],
)
def test_each_event_is_read_once_on_its_minute(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    funding = read_funding(tmp_path / name)
    assert funding.time.tolist() == list(pd.date_range("2024-01-01", periods=2, freq="8h", tz="UTC"))
    assert funding.rate.tolist() == pytest.approx([0.0001, -0.0002])


@pytest.mark.parametrize(
    ("hours", "rates", "message"),
    [
        ([0, 8, 16], [0.01, 0.01, -0.02], "looks like a percentage"),
        ([0, 8, 16], [0.0001, 0.0001, 3], "row 3: rate '3.0' is too large"),
        ([0, 8, 8], [0.0001, 0.0001, 0.0002], "row 3: .* repeats an earlier event"),
        ([0, 8, 16], [0.0001, None, 0.0002], "row 2: .* is not a number"),
    ],
)
def test_doubtful_rates_are_refused(hours, rates, message):
    with pytest.raises(InputError, match=message):
        read_funding(pd.DataFrame({"time": pd.to_datetime(hours, unit="h", utc=True), "rate": rates}))
