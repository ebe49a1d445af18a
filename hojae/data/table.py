"""A table as the user saved it, with columns found by name and cells that errors can point to."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hojae.data.errors import InputError, NothingToReadError
from hojae.data.files import read_utf8, text_blocks, utf8_blocks
from hojae.data.headers import KEYS, columns_named, has_columns, header_keys, header_zone, is_money, is_unnamed
from hojae.data.strings import strings_of, to_pandas

_DATE = r"\d{4} ?[./년-] ?\d\d? ?[./월-] ?\d|\d\d?[./-]\d\d?[./-]\d{4}"
_EPOCH = r"1\d{9}(\d{3}){0,3}(\.\d*)?|1[.,]\d+[eE]\+(09|12|15|18)"
_TIME = re.compile(rf"\s*({_DATE}|({_EPOCH})\s*$)")


def looks_like_time(cell: object) -> bool:
    """Plainly a date or an epoch, even with no header to say so."""
    return bool(_TIME.match(str(cell)[:40]))


def is_nested(cells: pd.Series) -> np.ndarray:
    if cells.dtype != object:
        return np.zeros(len(cells), bool)
    return np.array([isinstance(cell, dict | list | np.ndarray) for cell in cells], bool)


def as_text(cells: pd.Series) -> pd.Series:
    return pd.Series(to_pandas(pc.utf8_trim_whitespace(strings_of(cells))), cells.index, name=cells.name, copy=False)


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)


@dataclass(frozen=True)
class Request:
    """How a file is to be read."""

    needed: Sequence[str]  # the columns by which its header is recognised
    block: int | None = None  # about how much to read at once; None for all of it
    on_bad_row: Callable[[str], None] = _refuse  # told what is wrong with a row, which is left out if this returns
    optional: Sequence[str] | None = None  # if given, columns that are neither this nor needed may be left out

    def utf8_of(self, path: Path) -> Iterator[memoryview]:
        """The file in blocks of whole lines. Whoever puts up with bad rows puts up with stray bytes too."""
        if self.block is None:
            return iter([read_utf8(path)])
        if self.on_bad_row is _refuse:
            return utf8_blocks(path, self.block)
        return (memoryview(text.encode()) for text in text_blocks(path, self.block))

    def places_in(self, header: Sequence[object]) -> list[int]:
        """The columns worth reading. The first is always one: it may be an unnamed time, or mark a row as a note."""
        if self.optional is None or not has_columns(header, self.needed):
            return list(range(len(header)))
        used = set("|".join([*self.needed, *self.optional]).split("|"))
        return [place for place, name in enumerate(header) if not place or columns_named(name) & used]


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame  # indexed by the row number that the user's editor shows
    delimiter: str = ""  # of a text file; a semicolon hints at decimal commas

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        return _places_by_key(tuple(self.cells.columns.tolist()))

    @cached_property
    def columns(self) -> list[pd.Series]:
        return [cells for _, cells in self.cells.items()]

    def find(self, column: str) -> pd.Series | None:
        key = next((key for key in KEYS[column] if key in self._places), None)
        if key is None:
            return self._unnamed_time() if column == "time" else None
        matches = [self.columns[place] for place in self._places[key]]
        if len(matches) > 1:
            if zoned := [match for match in matches if header_zone(match.name)]:
                return zoned[0]  # the same moment in several zones
            if column == "volume":
                matches = [match for match in matches if not is_money(match.name)] or matches
            if any(not match.equals(matches[0]) for match in matches[1:]):
                raise InputError(f"{self.name}: two columns are named {matches[0].name!r}; rename one")
        return matches[0]

    def _unnamed_time(self) -> pd.Series | None:
        """An index of times that was saved without a name, as pyupbit's is."""
        if self.cells.size and is_unnamed((first := self.columns[0]).name) and looks_like_time(first.iloc[0]):
            return first.rename("time")
        return None

    def find_all(self, column: str) -> list[pd.Series]:
        """Every column that goes by one of its names, best first."""
        return [self.columns[place] for key in KEYS[column] for place in self._places.get(key, ())]

    def get(self, column: str) -> pd.Series:
        cells = self.find(column)
        if cells is None:
            found = ", ".join(map(str, self.cells.columns[:12]))[:200]
            raise NothingToReadError(f"{self.name}: no {column} column among [{found}]; name one {column!r}")
        return cells

    def refuse(self, cells: pd.Series, bad: pd.Series | np.ndarray, problem: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if (bad := np.asarray(bad)).any():
            places = np.flatnonzero(bad)
            value = cells.iloc[places[0]]
            shown = "" if pd.isna(value) is True else str(value)[:60]
            others = f" ({places.size - 1} more like it)" if places.size > 1 else ""
            raise InputError(f"{self.name}, row {cells.index[places[0]]}: {cells.name} {shown!r} {problem}{others}")


@lru_cache(64)
def _places_by_key(headers: tuple[object, ...]) -> dict[str, list[int]]:
    """A header with a unit counts only if there is none without."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for place, header in enumerate(headers):
        for places, key in zip((exact, loose), header_keys(header), strict=True):
            places.setdefault(key, []).append(place)
    return loose | exact
