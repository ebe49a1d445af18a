"""A user's own series, such as funding, dominance or on-chain figures."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.headers import columns_named, is_unnamed
from hojae.data.numbers import read_numbers
from hojae.data.table import Table, as_text
from hojae.data.times import read_times, required_time_cells
from hojae.trading.bars import microseconds, step_of
from hojae.trading.features.series import Columns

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
    stamps = required_time_cells(table) if recorded is None else recorded
    times = read_times(table, stamps, tz)
    table.refuse(stamps, times.end.isna(), "is empty; fill it in or remove the row")
    known_at = times.end
    if recorded is None and all(table.find(name) is not None for name in ("open", "close")):
        known_at = known_at.clip(lower=times.start + step_of(times.start.drop_duplicates().sort_values()))
    if (symbols := table.find("symbol")) is not None:
        table.refuse(symbols, symbols != symbols.iloc[0], "is a second symbol; give each one a column of its own")
    values = read_numbers(table, _series_in(table), allow_missing=True)  # some may be reported less often than others
    if recorded is None and not times.start.is_unique:  # a row with its own known_at may revise an earlier one
        for name, column in values.items():
            earlier = column.groupby(times.start).transform("first")
            table.refuse(stamps, column.notna() & (column != earlier), f"comes twice, with another {name}; keep one")
    return pd.concat([known_at.rename("known_at"), values], axis=1)


def _series_in(table: Table) -> dict[str, pd.Series]:
    series = [
        cells
        for cells in table.columns
        if not is_unnamed(cells.name) and columns_named(cells.name).isdisjoint(("time", "known_at", "symbol"))
        if (cells.notna() if cells.dtype.kind in "iuf" else as_text(cells).str.contains(r"\d")).any()
    ]
    if not series:
        raise InputError(f"{table.name} has no numbers beside its times; add a column of them")
    if (names := pd.Index([str(cells.name) for cells in series])).has_duplicates:
        raise InputError(f"{table.name}: two columns are named {names[names.duplicated()][0]!r}; rename one")
    return dict(zip(names, series, strict=True))
