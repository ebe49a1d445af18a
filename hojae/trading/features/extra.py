"""A user's own series, such as funding, dominance or on-chain figures."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.numbers import read_numbers
from hojae.data.table import HEADERS, Table, as_text, header_key
from hojae.data.times import read_times, time_cells
from hojae.trading.bars import microseconds, step_of
from hojae.trading.features.series import Columns

_NOT_VALUES = {key for name in ("time", "known_at", "symbol") for key in HEADERS[name].split()} | {""}
_MISSING = ("", "nan", "na", "n/a", "null")
_RECENT_STEPS, _STEPS_LASTED = 9, 3


def read_extra(sources: Source | Sequence[Source], tz: str | None = None) -> pd.DataFrame:
    """One or more tables as known_at and their columns of numbers, oldest first; NaN where a row has no value.

    A value is known at its row's known_at, or else at its time; for a bare date, at the end of that day. A table
    with an open and a close holds bars, whose time is their open, so each row is known one step later.
    """
    several = [sources] if isinstance(sources, str) or not isinstance(sources, Sequence) else sources
    tables = [_read(source, tz) for source in several]
    names = pd.Index([name for table in tables for name in table.columns[1:]])
    if names.has_duplicates:
        raise InputError(f"two extra columns are named {names[names.duplicated()][0]!r}; rename one")
    return pd.concat(tables).sort_values("known_at", kind="stable", ignore_index=True)


def latest(bars: pd.DataFrame, extra: pd.DataFrame, silence: timedelta) -> Columns:
    """The last value of each column that was known at each bar's end, unless it has gone stale.

    A value lasts for `silence`, or for three of its series' recent steps if that is longer.
    """
    columns, ends, times = {}, microseconds(bars.end), microseconds(extra.known_at)
    for name, column in extra.drop(columns="known_at").items():
        values = column.to_numpy(float)
        known, values = times[~np.isnan(values)], values[~np.isnan(values)]
        step = pd.Series(known).diff().rolling(_RECENT_STEPS, min_periods=1).median().to_numpy()
        expiry = known + np.fmax(_STEPS_LASTED * step, silence // timedelta(microseconds=1))
        count = known.searchsorted(ends, "right")
        columns[str(name)] = np.where(ends <= np.append(0, expiry)[count], np.append(np.nan, values)[count], np.nan)
    return columns


def _read(source: Source, tz: str | None) -> pd.DataFrame:
    table = open_table(source, ["time|known_at"])
    recorded = table.find("known_at")
    stamps = time_cells(table) if recorded is None else recorded
    stamps = table.get("time") if stamps is None else stamps
    times = read_times(table, stamps, tz)
    table.refuse(stamps, times.end.isna(), "is empty; fill it in or remove the row")
    known_at = times.end
    if recorded is None and all(table.find(name) is not None for name in ("open", "close")):
        known_at = known_at.clip(lower=times.start + step_of(times.start.drop_duplicates().sort_values()))
    if (symbols := table.find("symbol")) is not None:
        table.refuse(symbols, symbols != symbols.iloc[0], "is a second symbol; give each one a column of its own")
    # A series that is reported less often than its neighbours has empty cells, so each is read by itself.
    filled = {
        str(name): cells[~as_text(cells).str.lower().isin(_MISSING)]
        for name, cells in table.cells.items()
        if header_key(name) not in _NOT_VALUES and as_text(cells).str.contains(r"\d").any()
    }
    if not filled:
        raise InputError(f"{table.name} has no numbers beside its times; add a column of them")
    numbers = [read_numbers(Table(table.name, cells.to_frame()), {name: cells}) for name, cells in filled.items()]
    return pd.concat([known_at.rename("known_at"), *numbers], axis=1)
