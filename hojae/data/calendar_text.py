"""Dates and clock times in words and digits, from 2021.01.07. 오후 4:10 to Thu, 7 Jan 2021 16:10:00 +0900."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hojae.data.strings import LONGEST_SHAPE, bytes_of
from hojae.data.table import Table

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_BEFORE = r"\s*(?:(?:기사 ?)?(?:입력|등록|승인|작성)\s?:?\s?|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
# These match shapes, in which every digit is a 0. In the last, only the other rows can tell which number is which.
_DATES = (
    r"(?P<year>0000|00(?= ?년)) ?[./년-] ?(?P<month>00?) ?[./월-] ?(?P<day>00?)(?!0) ?[.일]?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    rf"(?P<day>00?)[ -]{_MONTH},?[ -](?P<year>0000|00)(?!0)",
    rf"{_MONTH} (?P<day>00?)(?:st|nd|rd|th)?,? (?P<year>0000)(?!0)",
    r"(?P<month>00?)(?P<unordered>[./-]) ?(?P<day>00?)[./-] ?(?P<year>0000|00)(?!0)\.?",
)
_WEEKDAY = r"(?: ?\([월화수목금토일]\)| [월화수목금토일]요일)?"
_CLOCKS = (
    r"(?P<hour>00?):(?P<minute>00?)(?::(?P<second>00?)(?:[.,](?P<fraction>0{1,6})0*)?)?",
    r"(?P<hour>00?)시(?: ?(?P<minute>00?)분)?(?: ?(?P<second>00?)초)?",
    r"(?P<hour>00)(?P<minute>00)(?P<second>00)?",
)
_HALF = r"오전|오후|[ap]\.?m\.?"
_ZONE = r"(?P<zone>z|kst|utc|gmt|(?:utc|gmt)?(?P<sign>[+-])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)"
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "zone_hour", "zone_minute")
_MINUTE = 60 * 10**6
_MONTH_STARTS = np.arange("1900-01", "2200-02", dtype="M8[M]").astype("M8[D]").view(np.int64)
_NAT = np.datetime64("NaT", "us")


class Stamps(NamedTuple):
    values: np.ndarray  # UTC where the cell settles its zone, and elsewhere its wall clock; NaT where it is empty
    is_zoned: np.ndarray
    is_date: np.ndarray  # written with no clock


class _Shape(NamedTuple):
    spans: tuple[int, ...] = (0, 0) * len(_FIELDS)  # the first byte and the length of each field
    month: int = 0  # if it is named
    half: int = -1  # 0 before noon and 12 after, if it is said
    zone_sign: int = 0  # 0 if there is no zone
    named_offset: int = 0  # minutes
    is_unordered: bool = False


def parse_written(table: Table, cells: pd.Series, strings: pa.Array, shapes: list[str], codes: np.ndarray) -> Stamps:
    """NaT for whatever is no time. The last three are the `cells` as text, and as `shapes_of` gives them."""
    parsed = [_parse(shape) if len(shape) <= LONGEST_SHAPE else _Shape() for shape in shapes]
    spans = np.array([shape.spans for shape in parsed]).reshape(len(parsed), -1, 2)
    content, offsets = bytes_of(strings)
    year, month, day, hour, minute, second, fraction, zone_hour, zone_minute = (
        _digits(content, offsets[:-1], spans[:, field], codes) for field in range(len(_FIELDS))
    )
    named_month, half, zone_sign, named_offset, is_unordered = (
        np.array(values).take(codes) for values in list(zip(*parsed, strict=True))[1:]
    )
    year_digits, hour_digits, fraction_digits = spans[:, [0, 3, 6], 1].T
    is_short = (year_digits == 2).take(codes)
    days = _days(np.where(is_short, _century(year), year), month + named_month, day)
    if (rows := np.flatnonzero(is_unordered)).size:
        days[rows] = _in_order(table, cells.iloc[rows], month[rows], day[rows], year[rows], is_short[rows])

    is_sound = (minute < 60) & (second < 60) & (hour * 60 + minute <= 24 * 60) & (zone_hour < 15) & (zone_minute < 60)
    is_sound &= (half != 0) | (hour <= 12)
    hour = np.where(half < 0, hour, hour % 12 + half)
    minutes = hour * 60 + minute - zone_sign * (zone_hour * 60 + zone_minute) - named_offset
    within = minutes * _MINUTE + second * 10**6 + fraction * (10 ** (6 - fraction_digits)).take(codes)
    values = np.where(is_sound, days + within.view("m8[us]"), _NAT)
    return Stamps(values, zone_sign != 0, (hour_digits == 0).take(codes))


def _digits(content: np.ndarray, starts: np.ndarray, spans: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One field of every cell, from the span that it has in each shape."""
    firsts, lengths = spans.T
    number = np.zeros(len(codes), np.int64)
    if not lengths.any():
        return number
    places, own_lengths = starts + firsts.take(codes), lengths.take(codes)
    for place in range(lengths.max()):
        longer = number * 10 + (content[place:].take(places, mode="clip") & 15)
        number = longer if place < lengths.min() else np.where(place < own_lengths, longer, number)
    return number


def _century(year: np.ndarray) -> np.ndarray:
    return year + np.where(year < 70, 2000, 1900)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Midnights; NaT for 30 February and the like."""
    months = (year - 1900) * 12 + month - 1
    days = _MONTH_STARTS.take(months, mode="clip") + day - 1
    is_sound = (
        (months >= 0) & (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS.take(months + 1, mode="clip"))
    )
    return np.where(is_sound, (days * (1440 * _MINUTE)).view("M8[us]"), _NAT)


def _in_order(
    table: Table, cells: pd.Series, first: np.ndarray, second: np.ndarray, last: np.ndarray, is_short: np.ndarray
) -> np.ndarray:
    """31/01/2024, 01/31/2024 or 24.01.31, in whichever order the whole column proves."""
    year = np.where(is_short, _century(last), last)
    readings = [_days(year, first, second), _days(year, second, first)]
    if is_short.all():
        readings.append(_days(_century(first), second, last))
    faults = [int(np.isnat(days).sum()) for days in readings]
    best, *rivals = (days for days, count in zip(readings, faults, strict=True) if count == min(faults))
    for rival in rivals:
        doubt = (
            "has its year, month and day in no certain order" if is_short.all() else "may be day first or month first"
        )
        table.refuse(cells, best.view(np.int64) != rival.view(np.int64), f"{doubt}; write it as 2024-01-31")
    return best


@lru_cache(4096)
def _parse(shape: str) -> _Shape:
    date = next((match for form in _DATES if (match := re.match(f"(?i){_BEFORE}{form}{_WEEKDAY}", shape))), None)
    if date is None:
        return _Shape()
    matches = [date]
    if shape[date.end() :].strip():
        forms = (
            rf"(?i)(?:[T_]|,?\s*(?:at )?)(?P<early>{_HALF})? ?{clock} ?(?P<late>{_HALF})? ?{_ZONE}?(?: \(\D+\))?\s*"
            for clock in _CLOCKS
        )
        clock = next((match for form in forms if (match := re.compile(form).fullmatch(shape, date.end()))), None)
        if clock is None:
            return _Shape()
        matches.append(clock)
    words = {name: text.lower() for match in matches for name, text in match.groupdict().items() if text}
    starts = {name: match.start(name) for match in matches for name in match.groupdict()}
    spans = [(len(shape[: starts[name]].encode()), len(words[name])) if name in words else (0, 0) for name in _FIELDS]
    half = words.get("early") or words.get("late")
    return _Shape(
        spans=sum(spans, ()),
        month=_MONTHS.index(words["name"]) + 1 if "name" in words else 0,
        half=-1 if half is None else 12 * half.startswith(("오후", "p")),
        zone_sign=0 if "zone" not in words else -1 if words.get("sign") == "-" else 1,
        named_offset=9 * 60 * (words.get("zone") == "kst"),
        is_unordered="unordered" in words,
    )
