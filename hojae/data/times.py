"""Times turned into UTC without guessing a zone, and the moment by which each had surely come."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hojae.data.calendar_text import Stamps
from hojae.data.errors import InputError
from hojae.data.frames import in_utc
from hojae.data.headers import header_zone
from hojae.data.stamps import DAY, SERIAL_OF_1970, SERIALS, are_midnights, read_stamps
from hojae.data.strings import strings_of, to_numpy
from hojae.data.table import Table, as_text, looks_like_time

_HOUR = DAY // 24
_LAST_ZONE = np.timedelta64(12, "h")  # a date ends this much later in UTC-12 than in UTC
_ONE_DAY = np.timedelta64(1, "D")
_CLOCK = r"(0 days |오[전후] ?)?\d\d?[:시]"


@dataclass(frozen=True)
class Times:
    """A column of times. Each array is also to be had as a Series, under its name in the singular."""

    index: pd.Index
    starts: np.ndarray  # UTC; NaT where the cell is empty
    ends: np.ndarray  # the same, but for a date the end of that day
    are_dates: np.ndarray
    assumed_dates: int  # how many of the dates were written as a midnight with its zone

    @cached_property
    def start(self) -> pd.Series:
        return pd.Series(in_utc(self.starts), self.index)

    @cached_property
    def end(self) -> pd.Series:
        return pd.Series(in_utc(self.ends), self.index)

    @cached_property
    def is_date(self) -> pd.Series:
        return pd.Series(self.are_dates, self.index)


def time_cells(table: Table) -> pd.Series | None:
    """The time column, joined with the date column where a file keeps the two apart."""
    date, clock = table.find("date"), table.find("clock")
    if date is None or clock is None or looks_like_time(next(iter(clock.dropna()[:1]), "")):
        return table.find("time")
    if (hours := _clock_text(as_text(clock))) is None:
        return table.find("time")
    days = as_text(date).str.replace(r"[T ]\d\d?:\d\d.*$|^(\d{8})\.0$", r"\1", regex=True)
    if days.str.fullmatch(r"\d{5}(\.0)?").all() and (serials := days.astype(float)).between(*SERIALS).all():
        days = pd.to_datetime(serials - SERIAL_OF_1970, unit="D").astype("str")
    return (days + " " + hours).str.strip().rename(f"{date.name} {clock.name}")


def required_time_cells(table: Table) -> pd.Series:
    cells = time_cells(table)
    return table.get("time") if cells is None else cells


def _clock_text(text: pd.Series) -> pd.Series | None:
    """A column of clock times as 16:10 and the like; None if it holds more than that."""
    filled = text[text != ""]
    if filled[:100].str.match(_CLOCK).any():
        return text.str.removeprefix("0 days ")
    if not filled.str.fullmatch(r"\d{1,6}(\.0)?|0\.\d+").all():
        return None
    numbers = filled.astype(float)
    if not numbers.any():  # daily bars in a layout made for any period
        return text.str.slice(0, 0)
    if numbers.max() < 1:  # Excel's part of a day
        seconds = (numbers * 86_400).round()
        numbers = seconds // 3600 * 10**4 + seconds // 60 % 60 * 100 + seconds % 60
    elif filled.str.removesuffix(".0").str.len().max() <= 4:  # 16 or 1610, where a broker's terminal writes 161000
        numbers *= 10**4 if numbers.max() <= 24 and filled.str.len().max() <= 2 else 100
    return numbers.astype(int).astype("str").str.zfill(6).reindex(text.index, fill_value="")


def read_starts(table: Table, cells: pd.Series, tz: str | None) -> np.ndarray:
    """Just the `starts` of `read_times`, for a column that may have no gaps."""
    stamps = read_stamps(table, cells)
    table.refuse(cells, np.isnat(stamps.values), "is empty; fill it in or remove the row")
    return _starts(table, cells, stamps, parse_zone(header_zone(cells.name) or tz))


def read_times(table: Table, cells: pd.Series, tz: str | None) -> Times:
    zone, stamps = parse_zone(header_zone(cells.name) or tz), read_stamps(table, cells)
    starts, hidden = _starts(table, cells, stamps, zone), _hidden_dates(cells, stamps)
    ends, are_dates = starts, stamps.is_date | hidden
    if are_dates.any():
        ends = np.where(are_dates, starts + _ONE_DAY, starts)
        local = are_dates & ~stamps.is_zoned
        next_days = stamps.values[local] + _ONE_DAY
        ends[local] = next_days + _LAST_ZONE if zone is None else _localize(next_days, zone, is_date=True)
    return Times(cells.index, starts, ends, are_dates, int(np.count_nonzero(hidden & stamps.is_zoned)))


def _starts(table: Table, cells: pd.Series, stamps: Stamps, zone: tzinfo | None) -> np.ndarray:
    values = stamps.values
    if stamps.is_zoned.all():
        return values
    local = ~stamps.is_zoned & ~np.isnat(values)
    if zone is None:
        if not (len(values) > 2 and are_midnights(values)):
            advice = "give one, as in --tz Asia/Seoul or tz='UTC'"
            table.refuse(cells, local & ~stamps.is_date, f"has no time zone; {advice}")
        return values
    starts = np.where(local, _localize(values, zone), values)
    if (lost := local & np.isnat(starts)).any():
        starts[lost & stamps.is_date] = _localize(values[lost & stamps.is_date], zone, is_date=True)
        table.refuse(
            cells, lost & ~stamps.is_date, f"is skipped or repeated by daylight saving in {zone}; add its offset"
        )
    return starts


def _hidden_dates(cells: pd.Series, stamps: Stamps) -> np.ndarray:
    """Dates that a database or a DataFrame has stored as midnights. To take them at their word would leak a day.

    They show by their number: a real feed has hardly more items at midnight than at any other time of day.
    """
    hidden = np.zeros(len(cells), bool)
    is_clock = ~stamps.is_date & ~np.isnat(stamps.values)
    ticks, least = stamps.values.view(np.int64), max(3, int(np.count_nonzero(is_clock)) // 20)
    rows = np.flatnonzero(is_clock & (ticks // (_HOUR // 4) * (_HOUR // 4) == ticks))  # midnight in some zone
    if len(rows) < least:
        return hidden
    of_day = ticks[rows] % DAY
    if np.bincount(of_day // (_HOUR // 4)).max() < least // 2:  # daylight saving splits a zone's midnights in two
        return hidden
    hidden[rows] = (of_day == 0) | (stamps.is_zoned[rows] & _is_local_midnight(cells.iloc[rows], of_day))
    if (count := np.count_nonzero(hidden)) < least:
        return np.zeros(len(cells), bool)
    return hidden & (count > 3 * np.unique(ticks[is_clock & ~hidden] % DAY, return_counts=True)[1].max(initial=0))


def _is_local_midnight(cells: pd.Series, of_day: np.ndarray) -> np.ndarray:
    """On the cell's own clock, or on Seoul's, since epochs and UTC keep no trace of the zone that they came from."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        own = cells.dt.tz_localize(None).to_numpy("M8[us]").view(np.int64) % DAY == 0
    else:
        own = to_numpy(pc.match_substring_regex(strings_of(cells), r"[T ]00:00(:00(\.0+)?)? ?[A-Z+-]"))
    return own | (of_day == 15 * _HOUR)


def _localize(clock: np.ndarray, zone: tzinfo, is_date: bool = False) -> np.ndarray:
    """NaT where daylight saving skips or repeats the time; but every day has a start."""
    if (offset := zone.utcoffset(None)) is not None:
        return clock - np.timedelta64(offset)
    doubt = (np.zeros(len(clock), bool), "shift_forward") if is_date else ("NaT", "NaT")
    return pd.DatetimeIndex(clock).tz_localize(zone, *doubt).to_numpy("M8[us]")


def parse_moment(name: str, value: str) -> pd.Timestamp:
    """A date or time from a setting; UTC unless it says otherwise."""
    moment = pd.to_datetime(str(value), format="ISO8601", utc=True, errors="coerce")
    if pd.isna(moment):
        raise InputError(f"{name} is {value!r}, which is no date; write it as 2021-01-31")
    return moment


@cache
def parse_zone(name: str | None) -> tzinfo | None:
    if isinstance(name, str) and re.fullmatch(r"(?i)kst|(utc|gmt)([+-][\d:]+)?", name):
        name = header_zone(name)
    if isinstance(name, str | tzinfo | None):  # pandas would take 9 for nine seconds
        with suppress(KeyError, ValueError, OSError, IndexError):
            return UTC if name == "UTC" else pd.Timestamp("2000-01-01", tz=name).tzinfo
    raise InputError(f"{name!r} is no time zone; use a name such as Asia/Seoul or UTC")
