"""What a column of times says by itself, be it typed, ISO, epochs, Excel's serial numbers or words."""

import re
from unicodedata import is_normalized

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.calendar_text import Stamps, parse_written
from hojae.data.strings import LONGEST_SHAPE, in_parallel, shapes_of, strings_of, to_numpy, try_cast
from hojae.data.table import Table
from hojae.data.tidying import tidy_all

DAY = 86_400 * 10**6  # microseconds
SERIALS = (32_874, 54_789)  # Excel's numbers for the years 1990 to 2049
SERIAL_OF_1970 = 25_569

# The units lie a thousandfold apart, so size tells which it is. Between the ranges lie 202101071610 and its kind.
_EPOCHS: dict[tuple[float, float], float] = {
    (1e8, 5e9): 10**6,
    (3e11, 5e12): 10**3,
    (3e14, 5e15): 1,
    (3e17, 5e18): 1e-3,
}
_NUMBER = re.compile(r"\s*(?P<digits>0+(?:[.,]0+)?|0{1,3}(?:,000){2,})(?P<exponent>[eE]\+?0+)?\s*")
_ROUNDED = "is an epoch whose last digits a spreadsheet has lost; export it again, and do not save it from Excel"
_EARLIEST, _LATEST = np.datetime64("1900", "us"), np.datetime64("2200", "us")


def read_stamps(table: Table, cells: pd.Series) -> Stamps:
    if cells.dtype.kind == "M":
        return _typed(table, cells)
    if (
        isinstance(cells.dtype, np.dtype)
        and cells.dtype.kind in "if"
        and (epochs := _epochs(table, cells, cells.to_numpy()))
    ):
        return epochs
    strings = strings_of(cells)
    stamps = _uniform(table, cells, strings) or _mixed(table, cells, strings.combine_chunks())
    if not (is_plausible := (stamps.values >= _EARLIEST) & (stamps.values < _LATEST)).all():
        is_filled = to_numpy(pc.not_equal(pc.utf8_trim_whitespace(strings), ""))
        table.refuse(cells, ~is_plausible & is_filled, "is no time that hojae knows; write it as 2024-01-31 09:00")
    return stamps


def are_midnights(values: np.ndarray) -> bool:
    ticks = values.view(np.int64)
    return all(((part % DAY == 0) | np.isnat(part.view("M8[us]"))).all() for part in (ticks[:16], ticks))


def _alike(values: np.ndarray, is_zoned: bool, is_date: bool = False) -> Stamps:
    return Stamps(values, np.full(len(values), is_zoned), np.full(len(values), is_date))


def _typed(table: Table, cells: pd.Series) -> Stamps:
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = pa.array(cells).to_pandas(date_as_object=False).set_axis(cells.index).rename(cells.name)
    is_zoned = isinstance(cells.dtype, pd.DatetimeTZDtype)
    values = cells.to_numpy(f"M8[{cells.array.unit}]")
    if values.dtype == "M8[ns]" and not np.isnat(values).any():
        values = (values.view(np.int64) // 1000).view("M8[us]")  # several times faster than NumPy's own
    values = values.astype("M8[us]", copy=False)
    if len(values) and 10**6 < values.view(np.int64)[0] < DAY // 24 and values.max().astype(np.int64) < DAY // 24:
        table.refuse(cells, ~np.isnat(values), "looks like an epoch taken for nanoseconds; pass unit='ms' or unit='s'")
    return _alike(values, is_zoned, not is_zoned and are_midnights(values))  # which is how a DataFrame holds dates


def _uniform(table: Table, cells: pd.Series, strings: pa.ChunkedArray) -> Stamps | None:
    """Most large files are in ISO or whole epochs throughout, which Arrow reads by itself."""
    first = strings[0].as_py() if len(strings) else ""
    if first.isdigit():
        numbers = _cast(strings, pa.int64())
        return None if numbers is None else _epochs(table, cells, numbers)
    is_zoned = bool(re.search(r"Z$|:.*[+-]", first[:40]))
    if first[4:5] != "-" or (values := _cast(strings, pa.timestamp("us", "UTC" if is_zoned else None))) is None:
        return None
    stamps = _alike(values, is_zoned)
    return stamps if is_zoned else stamps._replace(is_date=to_numpy(pc.binary_length(strings)) == len("2024-01-31"))


def _cast(strings: pa.ChunkedArray, to: pa.DataType) -> np.ndarray | None:
    size = -(-len(strings) // pa.cpu_count()) if len(strings) > 50_000 else len(strings)
    parts = [strings[start : start + size] for start in range(0, len(strings), size)]
    cast = in_parallel(lambda part: try_cast(part, to), parts, strings.nbytes)
    if any(part is None for part in cast):
        return None
    return to_numpy(pa.chunked_array([chunk for part in cast for chunk in part.chunks]))


def _mixed(table: Table, cells: pd.Series, strings: pa.Array) -> Stamps:
    if cells.dtype.kind == "f":  # a gap has made floats of 20210107 and its kind
        strings = pc.replace_substring_regex(strings, r"\.0$", "")
    if not len(strings):
        return _alike(np.zeros(0, "M8[us]"), False)
    shapes, codes = shapes_of(strings)
    if not all(is_normalized("NFC", shape[:LONGEST_SHAPE]) for shape in shapes):  # a Mac's 오후 is four letters
        shapes, codes = shapes_of(strings := tidy_all(pa.chunked_array([strings]), keep_lines=False).combine_chunks())
    stamps = parse_written(table, cells, strings, shapes, codes)
    numbers = [_NUMBER.fullmatch(shape) if len(shape) <= 40 else None for shape in shapes]
    rows = np.flatnonzero(np.array([number is not None for number in numbers]).take(codes) & np.isnat(stamps.values))
    if not rows.size:
        return stamps
    # Excel shows a long number with six digits at most, and saves it as it is shown.
    shown = [number["digits"].count("0") for number in numbers if number and number["exponent"]]
    if shown and max(shown) <= 6:
        has_exponent = np.array([bool(number and number["exponent"]) for number in numbers])
        table.refuse(cells, has_exponent.take(codes), _ROUNDED)
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(strings.take(rows)), r"^(\d+),(\d+([eE].*)?)$", r"\1.\2")
    values = to_numpy(pc.replace_substring(text, ",", "").cast(pa.float64()))
    is_serial = (values >= SERIALS[0]) & (values < SERIALS[1])
    for chosen, read in ((is_serial, _serials(values[is_serial])), (~is_serial, _each_epoch(values[~is_serial]))):
        for whole, part in zip(stamps, read, strict=True):
            whole[rows[chosen]] = part
    _check_epochs(table, cells.iloc[rows[~is_serial]], values[~is_serial], stamps.values[rows[~is_serial]])
    return stamps


def _serials(days: np.ndarray) -> Stamps:
    """Excel writes a serial with about five decimals, which is to the second."""
    tick = 10**6 if (days.round(7) == days).all() else 10**3
    values = (np.round((days - SERIAL_OF_1970) * (DAY // tick)).astype(np.int64) * tick).view("M8[us]")
    return Stamps(values, np.zeros(len(days), bool), days % 1 == 0)


def _epochs(table: Table, cells: pd.Series, numbers: np.ndarray) -> Stamps | None:
    """None unless every number is an epoch."""
    stamps = _each_epoch(numbers)
    if np.isnat(stamps.values).any():
        return None
    _check_epochs(table, cells, numbers, stamps.values)
    return stamps


def _each_epoch(numbers: np.ndarray) -> Stamps:
    """Binance went from milliseconds to microseconds in 2025, so one column may hold both."""
    least, most = (numbers.min(), numbers.max()) if len(numbers) else (0, 0)
    for (low, high), scale in _EPOCHS.items():
        if low <= least and most < high:
            return _alike(_microseconds(numbers, scale), is_zoned=True)
    values = np.full(len(numbers), np.datetime64("NaT", "us"))
    for (low, high), scale in _EPOCHS.items():
        rows = (numbers >= low) & (numbers < high)
        values[rows] = _microseconds(numbers[rows], scale)
    return _alike(values, is_zoned=True)


def _microseconds(numbers: np.ndarray, scale: float) -> np.ndarray:
    if numbers.dtype.kind == "f":
        return np.round(numbers.astype(float) * scale).astype(np.int64).view("M8[us]")
    whole = numbers.astype(np.int64, copy=False)
    return (whole * scale if scale >= 1 else whole // 1000).view("M8[us]")


def _check_epochs(table: Table, cells: pd.Series, numbers: np.ndarray, values: np.ndarray) -> None:
    if len(numbers) and 2.0e9 < numbers[0] < 2.04e9 and ((numbers % 100 < 24) & (numbers // 10**4 % 100 <= 12)).all():
        table.refuse(cells, numbers > 0, "may be an epoch or a date and an hour; write it as 2024-01-31 09:00")
    ticks = values.view(np.int64)
    are_round = not any((part % 10**10).any() for part in (ticks[:8], ticks))  # as 1610870000000 is
    if are_round and (len(ticks) >= 8 or 1 < len(set(ticks)) < len(ticks)):
        table.refuse(cells, numbers > 0, _ROUNDED)
    if cells.dtype == np.float32:
        table.refuse(cells, numbers > 0, "is an epoch in 32 bits, which lose its seconds; load it as int64")
