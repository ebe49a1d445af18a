"""From the bars as given to the bars on which decisions are made."""

import numpy as np
import pandas as pd

from hojae.data.errors import InputError

PERIOD = pd.Timedelta(hours=4)  # CBITS's, and the default
_NOT_A_GAP = 24  # so many equal steps in a row are another period
_HABITUAL = 3  # a market that paused so often in the last 60 days keeps opening hours
_LONGEST_HOLIDAY = 4  # in the longest of those pauses
_LISTED = 10  # symbols in a message


def one_symbol(bars: pd.DataFrame, symbol: str | None) -> tuple[pd.DataFrame, str | None]:
    """The bars of one market, and its name if known."""
    if "symbol" not in bars:
        return bars, symbol
    symbols = bars.symbol.unique().tolist()
    if symbol is None and len(symbols) == 1:
        symbol = symbols[0]
    if symbol not in symbols:
        other = "" if symbol is None else f", not {symbol}"
        raise InputError(f"the bars hold {listed(symbols)}{other}; choose one with --symbol")
    return bars[bars.symbol == symbol].drop(columns="symbol").reset_index(drop=True), symbol


def listed(symbols: list[str]) -> str:
    return ", ".join(symbols[:_LISTED]) + f" and {len(symbols) - _LISTED} more" * (len(symbols) > _LISTED)


def merge(bars: pd.DataFrame, period: pd.Timedelta = PERIOD, step: pd.Timedelta | None = None) -> pd.DataFrame:
    """Finished bars of `period` as time, end, OHLCV, and what their finer bars show. `end` is the decision's moment.

    Bars end at multiples of the period, UTC. A finer bar joins the one in which it closes; where it straddles a
    boundary, the bar before ends early, when it opens. So nothing is known too soon, and no fill precedes its decision.
    `step` is the length of a given bar, and is found if left out.
    """
    step = step_of(bars.time) if step is None else step
    if step > period:
        raise InputError(f"the bars are {spelled(step)} long, so the period cannot be {spelled(period)}; raise it")
    times = microseconds(bars.time)
    length, span = (value // pd.Timedelta(microseconds=1) for value in (step, period))
    boundaries = -(-(times + length) // span) * span
    first = np.flatnonzero(np.diff(boundaries, prepend=boundaries[0] - 1))
    last = np.append(first[1:], len(times)) - 1
    closed_at, boundary = times[last] + length, boundaries[last]
    is_whole = closed_at + length > boundary  # no further bar could close in time
    ends = np.where(is_whole, closed_at, np.minimum(boundary, np.append(times[first[1:]], boundary[-1])))

    opens, highs, lows, closes, volumes = (bars[name].to_numpy() for name in ("open", "high", "low", "close", "volume"))
    moves, ranges = np.log(closes / opens), np.log(highs / lows)
    merged = {
        "time": _moments(times[first]),
        "end": _moments(ends),
        "open": opens[first],
        "high": np.maximum.reduceat(highs, first),
        "low": np.minimum.reduceat(lows, first),
        "close": closes[last],
        "volume": np.add.reduceat(volumes, first),
    }
    is_late = boundaries - times <= max(length, span // 4)  # the last quarter says most about what comes next
    sums = {
        "squared_ranges": ranges**2,
        "rises": moves.clip(min=0),
        "falls": -moves.clip(max=0),
        "late_squared_ranges": ranges**2 * is_late,
        "late_move": moves * is_late,
        "late_volume": volumes * is_late,
    }
    merged |= {name: np.add.reduceat(values, first) for name, values in sums.items()}
    return pd.DataFrame(merged).iloc[: len(first) - (not is_whole[-1])]


def step_of(times: pd.Series) -> pd.Timedelta:
    """The commonest step between bars. It says when each bar closed, so it has to hold throughout."""
    steps = times.diff().dropna()
    if steps.empty:
        raise InputError("one bar is too few to tell their period; give more")
    step = steps.mode()[0]
    odd = steps[steps != step]
    runs = (steps != steps.shift()).cumsum()[odd.index]
    if len(changed := odd[runs.map(runs.value_counts()) >= _NOT_A_GAP]):
        raise InputError(
            f"most bars are {spelled(step)} long, but from {times[changed.index[0]]:%Y-%m-%d %H:%M} they are "
            f"{spelled(changed.iloc[0])}; give bars of one period"
        )
    return step


def is_gap(bars: pd.DataFrame, period: pd.Timedelta) -> np.ndarray:
    """For each merged bar, whether a period or more is missing after it. A market's nights and weekends are not."""
    ends = microseconds(bars.end)
    pauses, gaps = microseconds(bars.time)[1:] - ends[:-1], np.full(len(bars), False)
    if len(rows := np.flatnonzero(pauses >= period // pd.Timedelta(microseconds=1))):
        earlier = pd.Series(pauses[rows], _moments(ends[rows])).rolling("60D", _HABITUAL, closed="left")
        gaps[rows] = ~(pauses[rows] <= _LONGEST_HOLIDAY * earlier.max().to_numpy())
    return gaps


def spelled(span: pd.Timedelta) -> str:
    """As `--period` takes it: 30m, 4h, 1d."""
    seconds = span.total_seconds()
    unit = next((unit for unit in (("d", 86_400), ("h", 3_600), ("m", 60)) if seconds % unit[1] == 0), ("s", 1))
    return f"{seconds / unit[1]:g}{unit[0]}"


def microseconds(times: pd.Series) -> np.ndarray:
    return times.to_numpy("datetime64[us]").view(np.int64)


def _moments(microseconds: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(microseconds.view("datetime64[us]"), tz="UTC")
