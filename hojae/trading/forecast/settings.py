"""What a forecast is told."""

import re
from dataclasses import dataclass
from datetime import timedelta

from hojae.data.errors import InputError, check_range

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    model: str = "xgboost"
    start: str | None = None  # the first forecast; by default, as soon as there are 200 bars to fit on
    period: str | None = None  # of a decision bar; by default 4h, or the bars' own if that is longer
    barrier: float = 0.0075  # the move that makes a bar long or short
    refit_days: int = 180
    symbol: str | None = None  # needed when the bars hold several

    def __post_init__(self) -> None:
        check_range("refit_days", self.refit_days, 1, below=100_000)
        check_range("barrier", self.barrier, 1e-5, below=0.5)
        if self.period is not None:
            parse_period(self.period)


def parse_period(period: str) -> timedelta:
    found = re.fullmatch(r"([1-9]\d{0,3}) ?([a-z]+)", str(period).replace("H", "h").replace("D", "d").replace("W", "w"))
    if not found or found[2] not in _SECONDS:
        raise InputError(f"period is {period!r}; write it as 30m, 4h, 1d or 1w")
    return timedelta(seconds=int(found[1]) * _SECONDS[found[2]])
