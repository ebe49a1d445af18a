"""A perpetual's recorded funding rates."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.numbers import check_numbers, number_arrays
from hojae.data.ordering import Symbols, without_repeats
from hojae.data.strings import strings_of, to_numpy
from hojae.data.table import in_utc
from hojae.data.times import read_starts, required_time_cells

_LARGEST_RATE, _LARGEST_USUAL_RATE = 0.1, 0.003  # the commonest rate is 0.0001, which as a percentage reads 0.01


def read_funding(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Funding events as time, rate, and symbol where given, oldest first. At a rate above zero, longs pay shorts.

    Exchanges stamp an event some milliseconds late, so times are rounded to the minute.
    """
    table = open_table(path, ["time", "funding_rate"], optional=["symbol"])
    cells, stamps = table.get("funding_rate"), required_time_cells(table)
    times = (read_starts(table, stamps, tz) + np.timedelta64(30, "s")).astype("M8[m]").astype("M8[us]")

    rates = number_arrays(table, {"rate": cells})["rate"]
    check_numbers(table, cells, rates)
    if "%" in str(cells.name):
        rates = np.where(to_numpy(pc.match_substring(strings_of(cells), "%")), rates, rates / 100)
    remedy = "write 0.01% as 0.0001, or with its % sign"
    table.refuse(cells, abs(rates) > _LARGEST_RATE, f"is too large for a funding rate; {remedy}")
    if np.count_nonzero(abs(rates) > _LARGEST_USUAL_RATE) > len(rates) / 2:
        usual = np.median(abs(rates))
        raise InputError(f"{table.name}: the usual rate is {usual:g}, which looks like a percentage; {remedy}")

    symbols = Symbols.of(table)
    order = without_repeats(table, stamps, times, symbols, [rates], "repeats an earlier event with another rate")
    funding = {"time": in_utc(times[order]), "rate": rates[order]}
    return pd.DataFrame(funding if symbols is None else funding | {"symbol": symbols.column(order)})
