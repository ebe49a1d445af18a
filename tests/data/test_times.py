from unicodedata import normalize

import pandas as pd
import pytest

from hojae import InputError, read_news

MOMENT = pd.Timestamp("2021-01-17 07:10", tz="UTC")


def news(*times, header="time", tz=None):
    return read_news(pd.DataFrame({header: list(times), "title": "x"}), tz)


@pytest.mark.parametrize(
    "written",
    [
        "2021-01-17T07:10:00Z",
        "2021-01-17 16:10+09:00",
        "2021-01-17 12:40:00.000 +0530",
        "2021-01-17 02:10:00-05",
        "2021-01-17 16:10 KST",
        "2021-01-17 16:10 GMT+9",
        "Sun, 17 Jan 2021 16:10:00 +0900",
        1610867400,
        1610867400.0,
        "1610867400000",
        1610867400000000,
        1610867400000000000,
        MOMENT.tz_convert("Asia/Seoul"),
        "Sun Jan 17 2021 16:10:00 GMT+0900 (한국 표준시)",
        "2021-01-17T07:10:00.000000000Z",
        "1.6108674E+12",
        "1,610,867,400,000",
    ],
)
def test_an_offset_or_epoch_settles_the_zone_whatever_tz_says(written):
    assert news(written).time[0] == news(written, tz="America/New_York").time[0] == MOMENT


@pytest.mark.parametrize(
    "written",
    [
        "2021-01-17 16:10",
        "2021.01.17. 오후 4:10",
        "2021년 1월 17일 16시 10분",
        "2021/1/17 16:10:00",
        "17/01/2021 16:10",
        "1/17/2021 4:10 PM",
        "Jan 17, 2021 4:10 PM",
        "202101171610",
        "20210117T161000",
        "입력 2021.01.17 (일) 16:10",
        "21년 1월 17일 일요일 오후 4시 10분",
        "2021-01-17 4:10:00 오후",
        "17-Jan-21 16:10",
        "1/17/21 16:10",
        "44213.67361",
        44213 + 970 / 1440,
        20210117161000,
        pd.Timestamp("2021-01-17 16:10"),
    ],
)
def test_a_clock_time_needs_a_zone(written):
    assert news(written, tz="Asia/Seoul").time[0] == MOMENT
    assert news(written, header="time_kst").time[0] == news(written, header="Time (UTC+9)").time[0] == MOMENT
    with pytest.raises(InputError, match=r"row 1.*no time zone"):
        news(written)


def test_twelve_o_clock_in_korean():
    times = news("2021.01.17. 오전 12:10", "2021.01.17. 오후 12:10", tz="UTC").time
    assert times.dt.hour.tolist() == [0, 12]


@pytest.mark.parametrize("date", ["2021-01-17", 20210117, 44213, pd.Timestamp("2021-01-17")])
@pytest.mark.parametrize("clock", ["16:10", "오후 4:10:00", 1610, 161000, 970 / 1440, pd.Timedelta("970min")])
def test_date_and_time_columns_are_joined(date, clock):
    assert read_news(pd.DataFrame({"날짜": [date], "시간": [clock], "제목": ["x"]}), "Asia/Seoul").time[0] == MOMENT


def test_epochs_that_a_spreadsheet_rounded_and_saved_again_are_refused():
    with pytest.raises(InputError, match="last digits a spreadsheet has lost"):
        news(*[1610870000000] * 2, 1610880000000)


@pytest.mark.parametrize("date", ["2021-01-17", "20210117", "2021. 1. 17.", pd.Timestamp("2021-01-17")])
def test_a_bare_date_is_known_when_its_day_ends(date):
    assert news(date, tz="Asia/Seoul").known_at[0] == pd.Timestamp("2021-01-18", tz="Asia/Seoul")
    assert news(date).known_at[0] == pd.Timestamp("2021-01-18 00:00-12:00")


def test_a_date_among_clock_times_is_still_a_date():
    known = news("2021-01-17", "2021-01-18 00:00", "2021-01-19 05:00", tz="UTC").known_at
    assert known.dt.strftime("%d %H:%M").tolist() == ["18 00:00", "18 00:02", "19 05:02"]


@pytest.mark.parametrize("clock", ["00:00:00Z", "00:00-05:00", "15:00:00Z"])  # the last is midnight in Seoul
def test_a_column_of_midnights_holds_dates(clock):
    with pytest.warns(UserWarning, match="3 items are stamped at midnight.*add a known_at column"):
        days = news(*(f"2021-01-0{day}T{clock}" for day in (1, 2, 3)))
    assert (days.known_at - days.time).dt.days.tolist() == [1, 1, 1]


def test_midnights_among_clock_times_are_dates_only_if_there_are_too_many():
    hourly = pd.date_range("2021-01-01", periods=240, freq="h")
    feed = news(*hourly, tz="UTC")
    assert set(feed.known_at - feed.time) == {pd.Timedelta("2min")}
    merged = news(*hourly.normalize(), *hourly + pd.Timedelta("7min"), tz="UTC")
    assert (merged.known_at - merged.time).value_counts().to_dict() == {
        pd.Timedelta("2min"): 240,
        pd.Timedelta("1D"): 240,
    }


def test_a_recorded_receipt_is_kept_and_the_lag_fills_the_rest():
    frame = pd.DataFrame({"time": MOMENT, "title": ["a", "b"], "known_at": ["2021-01-17T07:10:30Z", None]})
    assert (read_news(frame).known_at - MOMENT).dt.seconds.tolist() == [30, 120]


@pytest.mark.parametrize(
    ("written", "tz", "message"),
    [
        ("01/02/2021 10:00", "UTC", "day first or month first"),
        ("2021-11-07 01:30", "America/New_York", "daylight saving"),
        ("2021-02-30 10:00", "UTC", "no time that hojae knows"),
        ("10:00", "UTC", "no time that hojae knows"),
        ("1.61087E+12", None, "last digits a spreadsheet has lost"),
        ("2021-01-17 10:00 EST", "UTC", "no time that hojae knows"),
        ("", "UTC", "is empty"),
        ("2021-01-17 10:00", 9, "9 is no time zone"),
        ("21.01.07", "UTC", "in no certain order"),
        ("2021-01-17 오전 16:10", "UTC", "no time that hojae knows"),
        ("2021-01-17 25:10", "UTC", "no time that hojae knows"),
        (2021011716, "UTC", "an epoch or a date and an hour"),
        (pd.to_datetime(1610867400000), "UTC", "taken for nanoseconds"),
        ("2021-01-17 10:00", "Seoul", "no time zone"),
    ],
)
def test_a_doubtful_time_is_refused(written, tz, message):
    with pytest.raises(InputError, match=message):
        news(written, tz=tz)


@pytest.mark.parametrize("written", ["2021.01.17. 오후 4:10", "2021년 1월 17일 16시 10분"])
def test_korean_words_as_a_mac_spells_them(written):
    assert news(normalize("NFD", written), tz="Asia/Seoul").time[0] == MOMENT
