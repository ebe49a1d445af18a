"""A perpetual's recorded funding rates."""

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table
from hojae.data.frames import result_of
from hojae.data.headers import is_percent
from hojae.data.numbers import check_numbers, number_arrays
from hojae.data.ordering import Symbols, without_repeats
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
    rates = rates / 100 if is_percent(cells.name) else rates
    remedy = "write 0.01% as 0.0001, or with its % sign"
    table.refuse(cells, abs(rates) > _LARGEST_RATE, f"is too large for a funding rate; {remedy}")
    if np.count_nonzero(abs(rates) > _LARGEST_USUAL_RATE) > len(rates) / 2:
        usual = np.median(abs(rates))
        raise InputError(f"{table.name}: the usual rate is {usual:g}, which looks like a percentage; {remedy}")

    symbols = Symbols.of(table)
    order = without_repeats(table, stamps, times, symbols, [rates], "repeats an earlier event with another rate")
    return result_of({"time": times, "rate": rates} | ({} if symbols is None else {"symbol": symbols.column()}), order)
