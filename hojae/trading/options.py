"""Settings that a command line gives as text."""

import re
from collections.abc import Collection, Iterable
from datetime import timedelta

from hojae.data.errors import InputError, check_choice

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def parse_period(period: str) -> timedelta:
    # Exchanges write a month as 1M, so that letter alone is not lowered.
    found = re.fullmatch(r"([1-9]\d{0,3}) ?([a-z]+)", str(period).translate(str.maketrans("HDW", "hdw")))
    if not found or found[2] not in _SECONDS:
        raise InputError(f"period is {period!r}; write it as 30m, 4h, 1d or 1w")
    return timedelta(seconds=int(found[1]) * _SECONDS[found[2]])


def parse_names(setting: str, given: str | Iterable[str], choices: Collection[str]) -> tuple[str, ...]:
    """One or more of the choices, each once."""
    names = tuple(dict.fromkeys(given.replace(",", " ").split() if isinstance(given, str) else given))
    for name in names or [""]:
        check_choice(setting, name, choices)
    return names
