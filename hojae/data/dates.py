"""Dates as pages and feeds write them. Where one is vague, `known_at` takes its latest reading."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from hojae.data.times import parse_zone

_LAST_ZONE = timezone(timedelta(hours=-12))
_MOMENT = re.compile(
    r"(\d{4})(?:[./년-] ?(?=\d\d?[./월-])|(?=\d{4}))(\d\d?)(?:[./월-] ?)?(\d\d?)[.일]?"
    r"(?:[T ]*(오전|오후)? ?(\d\d?):?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)? ?(Z|UTC|GMT|KST|[+-]\d\d(?::?\d\d)?)?"
)


class _Span(NamedTuple):
    start: datetime
    end: datetime  # later than the start where only the day is known


def read_dates(
    published: Iterable[str], modified: Iterable[str], tz: str | None
) -> tuple[datetime | None, datetime | None]:
    """`time` and `known_at` from dates as written, the most trusted first. Unreadable ones are passed over."""
    zone = parse_zone(tz)
    first, later = (_sharpest([span for text in kind if (span := _span(text, zone))]) for kind in (published, modified))
    return first[0].start if first else None, max((span.end for span in first + later), default=None)


def _sharpest(spans: list[_Span]) -> list[_Span]:
    """Without the bare dates that a clock time on the same day makes precise."""
    exact, slack = [start for start, end in spans if start == end], timedelta(hours=14)
    return [s for s in spans if s.start == s.end or not any(s.start - slack <= moment < s.end for moment in exact)]


def _span(text: str, zone: tzinfo | None) -> _Span | None:
    try:
        moment = _moment(" ".join(text.split()))
    except (ValueError, OverflowError):
        return None
    if not 1990 < moment.year < 2200:  # 1970 and 0001 stand for an empty field
        return None
    # Site generators print a bare date as midnight, and in UTC whatever the author's zone.
    is_date = moment.time() == time()
    if moment.tzinfo and not (is_date and moment.tzinfo == UTC):
        zone = moment.tzinfo
    if zone and not is_date:
        return _Span(*sorted(moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)))
    day = datetime.combine(moment.date(), time())
    end = (day + timedelta(days=1)).replace(tzinfo=zone or _LAST_ZONE)
    return _Span(day.replace(tzinfo=zone or UTC).astimezone(UTC), end.astimezone(UTC))


def _moment(text: str) -> datetime:
    if not (match := _MOMENT.fullmatch(text)):
        if re.search(r"(?i)\d ?[AP]M\b", text):  # the mail parser would take it for a zone
            raise ValueError(text)
        return parsedate_to_datetime(re.sub(r"([+-]\d\d):(\d\d)$", r"\1\2", text.replace("KST", "+0900")))
    year, month, day, half, hour, minute, second, offset = match.groups("")
    hours = int(hour or 0) % 12 + 12 * (half == "오후") if half else int(hour or 0)
    offset = {"KST": "+09", "UTC": "Z", "GMT": "Z"}.get(offset, offset)
    return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hours:02}:{minute:0>2}:{second:0>2}{offset}")
