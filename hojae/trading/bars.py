"""From bars of any finer period to the 4-hour bars on which decisions are made."""

import numpy as np
import pandas as pd

from hojae.data.errors import InputError

PERIOD = pd.Timedelta(hours=4)
_NOT_A_GAP = 24  # so many equal steps in a row are another period


def one_symbol(bars: pd.DataFrame, symbol: str | None) -> tuple[pd.DataFrame, str | None]:
    """The bars of one market, and its name if known."""
    if "symbol" not in bars:
        return bars, symbol
    symbols = bars.symbol.unique().tolist()
    if symbol is None and len(symbols) == 1:
        symbol = symbols[0]
    if symbol not in symbols:
        raise InputError(f"the bars hold {', '.join(symbols[:10])}; choose one with --symbol")
    return bars[bars.symbol == symbol].drop(columns="symbol"), symbol


def to_four_hours(bars: pd.DataFrame) -> pd.DataFrame:
    """Finished bars as time, end, open, high, low, close and volume. `end` is the moment of the decision.

    Bars end at 00:00, 04:00 and so on, UTC. A finer bar joins the one in which it closes; where it straddles a
    boundary, the bar before ends early, when it opens. So nothing is known too soon, and no fill precedes its decision.
    """
    period = _period(bars.time)
    closes = bars.time + period
    merged = bars.groupby(closes.dt.ceil(PERIOD).rename("end")).agg(
        time=("time", "first"),
        open=("open", "first"),
        high=("high", "max"),
        low=("low", "min"),
        close=("close", "last"),
        volume=("volume", "sum"),
    )
    merged = merged.reset_index()
    unfinished = closes.iloc[-1] + period <= merged.end.iloc[-1]
    merged["end"] = np.minimum(merged.end, merged.time.shift(-1).fillna(closes.iloc[-1]))
    return merged.iloc[: len(merged) - unfinished][["time", "end", "open", "high", "low", "close", "volume"]]


def _period(times: pd.Series) -> pd.Timedelta:
    """The commonest step between bars. It says when each bar closed, so it has to hold throughout."""
    steps = times.diff().dropna()
    if steps.empty:
        raise InputError("one bar is too few to tell their period; give more")
    period = steps.mode()[0]
    if period > PERIOD:
        raise InputError(f"the bars are {_minutes(period)} long; give bars of 4 hours or less")
    odd = steps[steps != period]
    runs = (steps != steps.shift()).cumsum()[odd.index]
    if len(changed := odd[runs.map(runs.value_counts()) >= _NOT_A_GAP]):
        raise InputError(
            f"most bars are {_minutes(period)} long, but from {times[changed.index[0]]:%Y-%m-%d %H:%M} they are "
            f"{_minutes(changed.iloc[0])}; give bars of one period"
        )
    return period


def _minutes(span: pd.Timedelta) -> str:
    return f"{span.total_seconds() / 60:g} minutes"
