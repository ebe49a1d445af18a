"""Bars: any supported file in, sound candles out."""

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, NothingToReadError
from hojae.data.formats import Source, open_table
from hojae.data.frames import result_of
from hojae.data.headers import OHLCV
from hojae.data.numbers import check_numbers, missing, number_arrays
from hojae.data.ordering import Symbols, without_repeats
from hojae.data.table import Table
from hojae.data.times import read_starts, required_time_cells

_SWAPPED = "check that the columns are not swapped"
_ROUNDING = 2e-7  # Yahoo adjusts prices in 32 bits, which can leave a close this far outside its bar
_ROWS_SEARCHED, _BARS_COMPARED = 50_000, 500  # to find a run of one market's bars, and its length


def read_bars(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Bars as time (the open), open, high, low, close, volume, and symbol where given, oldest first."""
    table = open_table(path, ["time", *OHLCV], optional=["symbol"])
    stamps = required_time_cells(table)
    table, numbers = _numbers(table)
    if len(stamps) != len(table.cells):
        stamps = required_time_cells(table)
    times, symbols = read_starts(table, stamps, tz), Symbols.of(table)
    _check_candles(table, numbers)
    values = list(numbers.values())
    order = without_repeats(table, stamps, times, symbols, values, "repeats an earlier bar with other values")

    rows = np.arange(min(len(times), _ROWS_SEARCHED)) if isinstance(order, slice) else order[:_ROWS_SEARCHED]
    if symbols is not None:
        rows = rows[symbols.codes[rows] == symbols.codes[rows[0]]]
    run = {name: column[rows[:_BARS_COMPARED]] for name, column in numbers.items()}
    _check_direction(table, run["open"], run["close"])
    _check_volume(table, run)
    return result_of({"time": times, **numbers} | ({} if symbols is None else {"symbol": symbols.column()}), order)


def _numbers(table: Table) -> tuple[Table, dict[str, np.ndarray]]:
    """Yahoo and yfinance list a day without trading as a time and no prices. Such rows are left out."""
    cells = {name: table.get(name) for name in OHLCV}
    numbers = number_arrays(table, cells)
    if all(np.isfinite(values).all() for values in numbers.values()):
        return table, numbers
    absent = {name: missing(cells[name], values) for name, values in numbers.items()}
    absent["volume"] |= numbers["volume"] == 0
    is_gap = np.logical_and.reduce(list(absent.values()))
    for name, values in numbers.items():
        check_numbers(table, cells[name], values, is_gap)
    if is_gap.all():
        raise NothingToReadError(f"{table.name} has no prices in any row; download it again")
    return Table(table.name, table.cells[~is_gap]), {name: values[~is_gap] for name, values in numbers.items()}


def _check_candles(table: Table, numbers: dict[str, np.ndarray]) -> None:
    opens, highs, lows, closes, volumes = numbers.values()
    table.refuse(table.get("low"), lows <= 0, "is not a price above zero; mend the cell or remove the row")
    table.refuse(table.get("volume"), volumes < 0, f"is negative; {_SWAPPED}")
    if ((highs < opens) | (highs < closes) | (lows > opens) | (lows > closes)).any():
        top, bottom = np.maximum(opens, closes), np.minimum(opens, closes)
        table.refuse(table.get("high"), highs < top * (1 - _ROUNDING), f"is below the open or close; {_SWAPPED}")
        table.refuse(table.get("low"), lows > bottom * (1 + _ROUNDING), f"is above the open or close; {_SWAPPED}")
        numbers.update(high=np.maximum(highs, top), low=np.minimum(lows, bottom))


def _check_direction(table: Table, opens: np.ndarray, closes: np.ndarray) -> None:
    """A bar opens about where the last one closed. With open and close swapped, every candle still looks sound."""
    as_named, as_swapped = abs(opens[1:] - closes[:-1]), abs(closes[1:] - opens[:-1])
    telling, against = np.count_nonzero(as_named != as_swapped), np.count_nonzero(as_swapped < as_named)
    beyond_chance = against > max(telling / 2 + 2 * telling**0.5, 0.7 * telling)  # four standard deviations
    if beyond_chance or (against >= 4 and not as_swapped.any()):
        opening, closing = table.get("open").name, table.get("close").name
        raise InputError(
            f"{table.name}: in {against} of {telling} bars, {closing} follows on from the last bar's {opening}, "
            f"and not the other way round; {_SWAPPED}"
        )


def _check_volume(table: Table, run: dict[str, np.ndarray]) -> None:
    """A volume that is always above the price makes a sound high, and one that is always below it a sound low."""
    closes = run["close"]
    if len(closes) >= 4 and (abs(run["volume"] - closes) < closes / 4).all():
        for name in ("high", "low"):
            if np.median(abs(np.log(run[name] / closes))) > 0.5:
                raise InputError(
                    f"{table.name}: {table.get('volume').name} keeps close to the price and {table.get(name).name} "
                    f"does not; {_SWAPPED}"
                )
