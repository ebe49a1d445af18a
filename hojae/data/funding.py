"""A perpetual's recorded funding rates."""

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.numbers import read_numbers
from hojae.data.table import as_text
from hojae.data.times import read_times, time_cells

_LARGEST_RATE, _LARGEST_USUAL_RATE = 0.1, 0.003  # the commonest rate is 0.0001, which as a percentage reads 0.01


def read_funding(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Funding events as time, rate, and symbol where given, oldest first. At a rate above zero, longs pay shorts.

    Exchanges stamp an event some milliseconds late, so times are rounded to the minute.
    """
    table = open_table(path, ["time", "funding_rate"])
    cells, stamps = table.get("funding_rate"), time_cells(table)
    stamps = table.get("time") if stamps is None else stamps
    times = read_times(table, stamps, tz).start
    table.refuse(stamps, times.isna(), "is empty; fill it in or remove the row")

    text = as_text(cells)
    percent = text.str.endswith("%") | ("%" in str(cells.name))
    rates = read_numbers(table, {"rate": text.str.removesuffix("%") if percent.any() else cells}).rate
    rates = rates.mask(percent, rates / 100)
    remedy = "write 0.01% as 0.0001, or with its % sign"
    table.refuse(cells, rates.abs() > _LARGEST_RATE, f"is too large for a funding rate; {remedy}")
    if (usual := rates.abs().median()) > _LARGEST_USUAL_RATE:
        raise InputError(f"{table.name}: the usual rate is {usual:g}, which looks like a percentage; {remedy}")

    funding = pd.DataFrame({"time": times.dt.round("min"), "rate": rates})
    if (symbols := table.find("symbol")) is not None and as_text(symbols).ne("").any():
        funding["symbol"] = as_text(symbols)
    funding = funding.drop_duplicates()
    repeated = funding.drop(columns="rate").duplicated()
    table.refuse(stamps[funding.index], repeated, "repeats an earlier event with another rate; keep one")
    return funding.sort_values("time", kind="stable", ignore_index=True)
