"""Times as people write them, turned into UTC without guessing a zone or an order of day and month."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.errors import InputError
from hojae.data.table import Table, as_text, header_zone

_UTC = "datetime64[us, UTC]"
_DAY = pd.Timedelta(days=1)
_LAST_ZONE = pd.Timedelta(hours=12)  # a date ends this much later in UTC-12 than in UTC

_CLOCK = r"\d{1,2}:\d\d"
_OFFSET = r"\s*(?i:Z|UTC|GMT|KST|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
_YEAR_LAST = r"^(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4})\.?"
_TO_ISO = (
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?$", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4}) ?[./년-] ?(\d\d?) ?[./월-] ?(\d\d?) ?[.일]?(?: ?\([월화수목금토일]\))?[T ]*", r"\1-\2-\3 "),
    (r"(\d)시 ?(\d\d?)분(?: ?(\d\d?)초)?", r"\1:\2:\3"),
    (r"[: ]+$", ""),
)


@dataclass(frozen=True)
class Times:
    start: pd.Series  # UTC; NaT where the cell is empty
    end: pd.Series  # the same, but for a bare date the end of that day
    is_date: pd.Series


def time_cells(table: Table) -> pd.Series | None:
    """The time column, joined with the date column where a file keeps the two apart."""
    date, clock = table.find("date"), table.find("clock")
    if date is not None and clock is not None:
        hours = as_text(clock)
        if hours.str.match(rf"(오[전후] ?)?({_CLOCK}|\d\d?시)").any():
            days = as_text(date).str.replace(r"[T ]00:00:00$", "", regex=True)
            return (days + " " + hours).str.strip().rename(f"{date.name} {clock.name}")
    return table.find("time")


def read_times(table: Table, cells: pd.Series, tz: str | None) -> Times:
    zone = parse_zone(header_zone(cells.name) or tz)
    clock, offset = _clock_and_offset(table, cells)

    # Spreadsheets and DataFrames store a date as its midnight, so a column of midnights holds dates.
    midnight = clock == clock.dt.normalize()
    typed = cells.dtype.kind == "M"
    is_date = midnight & (midnight | clock.isna()).all() & (typed or midnight.sum() > 2)
    if not typed:
        doubtful = midnight & offset.isna() & ~is_date
        is_date[doubtful] = ~as_text(cells[doubtful]).str.contains(r":|시|\d{12}")

    unsettled = offset.isna() & clock.notna()
    if zone is None:
        table.refuse(cells, unsettled & ~is_date, "has no time zone; give one, as in --tz Asia/Seoul or tz='UTC'")
    start = (clock - offset).dt.tz_localize("UTC").astype(_UTC)
    end = start.mask(is_date, start + _DAY)
    if unsettled.any():
        local = clock[unsettled]
        start[unsettled] = _localize(local, zone)
        end[unsettled] = _localize(local.mask(is_date, local + _DAY), zone)
        table.refuse(
            cells,
            unsettled & end.isna(),
            f"is skipped or repeated by daylight saving in {zone}; add its offset",
        )
        table.refuse(cells, unsettled & start.isna(), f"has no midnight in {zone}; add a time and its offset")
        if zone is None:
            end[unsettled] += _LAST_ZONE
    return Times(start, end, is_date)


def parse_moment(name: str, value: str) -> pd.Timestamp:
    """A date or time from a setting; UTC unless it says otherwise."""
    moment = pd.to_datetime(str(value), format="ISO8601", utc=True, errors="coerce")
    if pd.isna(moment):
        raise InputError(f"{name} is {value!r}, which is no date; write it as 2021-01-31")
    return moment


def parse_zone(name: str | None) -> tzinfo | None:
    try:
        return pd.Timestamp("2000-01-01", tz="Asia/Seoul" if name == "KST" else name).tzinfo
    except (KeyError, ValueError, OSError):
        raise InputError(f"{name!r} is no time zone; use a name such as Asia/Seoul or UTC") from None


def _localize(clock: pd.Series, zone: tzinfo | None) -> pd.Series:
    return clock.dt.tz_localize(zone or "UTC", ambiguous="NaT", nonexistent="NaT").astype(_UTC)


def _clock_and_offset(table: Table, cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The wall clock, and how far it is ahead of UTC (NaT where the cell does not say)."""
    offset = pd.Series(pd.NaT, cells.index, dtype="timedelta64[us]")
    if cells.dtype.kind == "M":
        if isinstance(cells.dtype, pd.ArrowDtype):
            cells = pa.array(cells).to_pandas(date_as_object=False).set_axis(cells.index)
        clock = cells.dt.tz_localize(None)
        if cells.dt.tz is not None:
            offset = clock - cells.dt.tz_convert(None)
        return clock.dt.as_unit("us"), offset

    text = as_text(cells)
    with suppress(pa.ArrowInvalid):  # ISO with offsets throughout, as most large files are, needs none of what follows
        utc, offsets = _cast(text, pa.timestamp("us", "UTC")), _offsets(text)
        return pd.Series(utc + offsets, cells.index), pd.Series(offsets, cells.index, "timedelta64[us]")

    clock = pd.Series(pd.NaT, cells.index, dtype="datetime64[us]")
    is_epoch = text.str.fullmatch(r"(\d{9,10}|1\d{12}|\d{15,16}|\d{18,19})(\.\d+)?")
    if cells.dtype.kind == "f":
        is_epoch |= cells >= 1e15  # printed with an exponent
    if is_epoch.any():
        number = _cast(text[is_epoch], pa.float64())
        # Seconds, milliseconds, microseconds and nanoseconds lie a thousandfold apart, so size tells which.
        to_microseconds = np.select([number < 1e11, number < 1e14, number < 1e17], [1e6, 1e3, 1.0], 1e-3)
        clock[is_epoch] = np.round(number * to_microseconds).astype("datetime64[us]")
        offset[is_epoch] = pd.Timedelta(0)

    written = text[~is_epoch & (text != "")]
    if len(written):
        has_offset = written.str.contains(rf"{_CLOCK}.*?{_OFFSET}")
        if has_offset.any():
            offset[written.index[has_offset]] = _offsets(written[has_offset])
            written = written.mask(has_offset, _replace(written, _OFFSET, ""))
        clock[written.index] = _wall_clock(table, written)
    plausible = clock.between("1900", "2200")
    table.refuse(cells, ~plausible & (text != ""), "is no time that hojae knows; write it as 2024-01-31 09:00")
    return clock, offset


def _cast(text: pd.Series, to: pa.DataType) -> np.ndarray:
    return pa.array(text).cast(to).to_numpy(zero_copy_only=False)


def _replace(text: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """pandas would run these patterns row by row in Python."""
    return pc.replace_substring_regex(pa.array(text), pattern, replacement).to_pandas().set_axis(text.index)


def _offsets(text: pd.Series) -> np.ndarray:
    tails = text.str.slice(-6).str.upper()  # few distinct ones, so each is read once
    codes, distinct = pd.factorize(tails)
    parts = pd.Series(distinct).str.extract(r"([+-])(\d\d?)(?::?(\d\d))?$")
    minutes = parts[1].astype(float).fillna(0) * 60 + parts[2].astype(float).fillna(0)
    signed = np.where(distinct.str.endswith("KST"), 9 * 60, np.where(parts[0] == "-", -minutes, minutes))
    return signed.astype("timedelta64[m]")[codes]


def _wall_clock(table: Table, text: pd.Series) -> pd.Series:
    with suppress(pa.ArrowInvalid):
        return pd.Series(_cast(text, pa.timestamp("us")), text.index)

    # Korean order puts 오후 before the hour, so the half of the day is taken out and added afterwards.
    afternoon, morning = text.str.contains(r"(?i)오후|\d ?PM$"), text.str.contains(r"(?i)오전|\d ?AM$")
    iso = _year_first(table, _replace(text, r"(?i)오[전후] ?| ?[AP]M$", ""))
    for pattern, replacement in _TO_ISO:
        iso = _replace(iso, pattern, replacement)
    whole_date = iso.str.fullmatch(r"\d{4}-\d\d?-\d\d?( [\d:.]+)?")
    clock = pd.to_datetime(iso.where(whole_date), format="ISO8601", errors="coerce").dt.as_unit("us")
    month_named = iso.str.fullmatch(r"(\w+, )?(\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d\d?),?[ -]\d{4},?( [\d:.]+)?")
    clock[month_named] = pd.to_datetime(iso[month_named], format="mixed", errors="coerce").dt.as_unit("us")
    half_days = (afternoon & (clock.dt.hour < 12)).astype(int) - (morning & (clock.dt.hour == 12)).astype(int)
    return clock + half_days * _DAY / 2


def _year_first(table: Table, text: pd.Series) -> pd.Series:
    """Reorder 31/01/2024 or 01/31/2024, whichever the whole column proves it to be."""
    year_last = text.str.match(_YEAR_LAST)
    if not year_last.any():
        return text
    parts = text.str.extract(_YEAR_LAST).astype(float)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    if day_first == month_first:
        table.refuse(text, year_last & (parts[0] != parts[1]), "may be day first or month first; write the year first")
    return text.str.replace(_YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
