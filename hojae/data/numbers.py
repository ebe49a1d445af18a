"""Numbers as spreadsheets and price sites write them: 1,234.5, 1.234,5, ₩1,234, 1.2K, 3만 and 0.01%."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.headers import is_percent
from hojae.data.strings import LONGEST_SHAPE, STRING, in_parallel, shapes_of, strings_of, to_numpy, try_cast
from hojae.data.table import Table

_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9, "T": 12, "천": 3, "만": 4, "백만": 6, "억": 8, "조": 12, "%": -2}
_MINUS, _SPACES = "-\u2212", " \u00a0\u202f'"
_MONEY = r"(?:US\$|[$₩€£¥\\]|[A-Z]{3,5}|원|달러|주|개)"  # Korean fonts draw the backslash as ₩
# These match shapes, in which every digit is a 0.
_SHAPE = re.compile(
    rf"(?P<before>\s*(?:[{_MINUS}+(]\s?)?(?:{_MONEY}\s?[{_MINUS}]?)?)"
    rf"(?P<digits>[.,]?0(?:[0.,{_SPACES}]*0)?[.,]?)(?P<exponent>[eE][+-]?0+)?"
    rf"(?P<after>\s?(?P<power>{'|'.join(_POWERS)})?\s?{_MONEY}?[{_MINUS})]?\s*)"
)
_FORMS = {
    mark: re.compile(rf"(0*|0{{1,3}}([{grouping}{_SPACES}]000)+)([{mark}]0*)?") for mark, grouping in (".,", ",.")
}
_MISSING = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none"}


class _Shape(NamedTuple):
    marks: str = ""  # the decimal marks under which it is a number
    around: str = ""  # the characters before and after its digits
    digits: str = ""
    sign: int = 1
    power: int = 0


def read_numbers(table: Table, columns: dict[str, pd.Series], allow_missing: bool = False) -> pd.DataFrame:
    """The columns as finite floats. They are read together because a file has one decimal mark.

    With `allow_missing`, a cell that is empty or says so, as n/a and null do, is NaN.
    """
    numbers = number_arrays(table, columns)
    for name, values in numbers.items():
        check_numbers(table, columns[name], values, missing(columns[name], values) if allow_missing else False)
    return pd.DataFrame(numbers, table.cells.index)


def number_arrays(table: Table, columns: dict[str, pd.Series]) -> dict[str, np.ndarray]:
    """As `read_numbers`, unchecked: NaN for what is no number. The arrays may be the table's own."""
    numbers = {name: _floats(cells) for name, cells in columns.items() if cells.dtype.kind in "fiub"}
    if texts := {name: strings_of(cells) for name, cells in columns.items() if name not in numbers}:
        numbers |= zip(texts, _from_text(table, [columns[name] for name in texts], list(texts.values())), strict=True)
    return {name: numbers[name] for name in columns}


def missing(cells: pd.Series, values: np.ndarray) -> np.ndarray:
    """Which cells say that they have no value."""
    found = np.isnan(values)
    if found.any():
        found[found] = [text.strip().casefold() in _MISSING for text in strings_of(cells[found]).to_pylist()]
    return found


def check_numbers(table: Table, cells: pd.Series, values: np.ndarray, excused: np.ndarray | bool = False) -> None:
    if not (finite := np.isfinite(values)).all():
        table.refuse(cells, ~(finite | excused), "is not a number; mend the cell or remove the row")


def _floats(cells: pd.Series) -> np.ndarray:
    return cells.to_numpy() if cells.dtype == float else cells.to_numpy(float, na_value=np.nan)


def _from_text(table: Table, columns: list[pd.Series], texts: list[pa.ChunkedArray]) -> list[np.ndarray]:
    size = sum(text.nbytes for text in texts)
    if table.delimiter != ";":  # where 1.234 may be a thousand and more
        plain = [try_cast(texts[0], pa.float64())]
        if plain[0] is not None:
            plain += in_parallel(lambda text: try_cast(text, pa.float64()), texts[1:], size)
        if all(values is not None for values in plain):
            return [to_numpy(values) for values in plain]
    written = in_parallel(_Written, columns, size)
    point, comma = (sum(column.proofs(mark) for column in written) for mark in ".,")
    if table.delimiter == ";" and not point and not comma:
        for cells, column in zip(columns, written, strict=True):
            table.refuse(cells, column.has_mark(), "may have a decimal or a thousands mark; save it with no grouping")
    # Elsewhere 1,234 is read the Korean way, unless cells such as 12,5 or 1.234,5 settle it otherwise.
    return in_parallel(lambda column: column.values("," if comma > point else "."), written, size)


class _Written:
    """A column of numbers as text, whose decimal mark is not yet known."""

    def __init__(self, cells: pd.Series) -> None:
        strings = strings_of(cells).combine_chunks()
        shapes, self._codes = shapes_of(strings)
        if any(re.search("[\uff01-\uffe6]", shape) for shape in shapes):  # typed in full width
            shapes, self._codes = shapes_of(strings := pc.utf8_normalize(strings, "NFKC"))
        self._shapes = [_parse(shape) if len(shape) <= LONGEST_SHAPE else _Shape() for shape in shapes]
        if is_percent(cells.name):  # so that 5% and 5 under that header are the same
            self._shapes = [shape._replace(power=max(shape.power, 0)) for shape in self._shapes]
        around = "".join({character for shape in self._shapes for character in shape.around})
        self._bare = pc.utf8_trim(strings, around) if around else strings
        self._fits = {mark: self._each([mark in shape.marks for shape in self._shapes]) for mark in ".,"}
        for mark, grouping in (".,", ",."):  # 0,123 has no thousands, though its shape could
            if any(mark in shape.marks and shape.digits.startswith(f"0{grouping}") for shape in self._shapes):
                self._fits[mark] &= ~to_numpy(pc.starts_with(self._bare, f"0{grouping}"))

    def proofs(self, mark: str) -> int:
        """How many cells are numbers only if this is the decimal mark."""
        return int(np.count_nonzero(self._fits[mark] & ~self._fits["." if mark == "," else ","]))

    def has_mark(self) -> np.ndarray:
        return self._each(["." in shape.digits or "," in shape.digits for shape in self._shapes]) & self._fits["."]

    def values(self, mark: str) -> np.ndarray:
        text, fits = self._bare, self._fits[mark]
        for grouping in {character for shape in self._shapes for character in shape.digits} - {"0", mark}:
            text = pc.replace_substring(text, grouping, "")
        if mark == ",":
            text = pc.replace_substring(text, ",", ".")
        if any(shape.power for shape in self._shapes):  # as an exponent, since 80.09 * 1e6 is not 80,090,000
            powers = pa.array([f"e{shape.power}" if shape.power else "" for shape in self._shapes], STRING)
            text = pc.binary_join_element_wise(text, powers.take(self._codes), pa.scalar("", STRING))
        values = to_numpy((text if fits.all() else pc.if_else(fits, text, None)).cast(pa.float64()))
        signs = [shape.sign for shape in self._shapes]
        return values * self._each(signs) if -1 in signs else values

    def _each(self, by_shape: list) -> np.ndarray:
        return np.array(by_shape).take(self._codes)


@lru_cache(4096)
def _parse(shape: str) -> _Shape:
    if not (match := _SHAPE.fullmatch(shape)) or (match["exponent"] and match["power"]):
        return _Shape()
    around, digits = match["before"] + match["after"], match["digits"]
    minuses = sum(map(around.count, _MINUS + "("))  # accountants write (12) or 12-
    if minuses > 1 or around.count("(") != around.count(")"):
        return _Shape()
    marks = "".join(mark for mark, form in _FORMS.items() if form.fullmatch(digits))
    return _Shape(marks, around, digits, -1 if minuses else 1, _POWERS.get(match["power"], 0))
