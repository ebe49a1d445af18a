"""Rows put oldest first, each moment of a market once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.errors import InputError
from hojae.data.frames import Order
from hojae.data.strings import strings_of, to_numpy
from hojae.data.table import Table


class Symbols(NamedTuple):
    names: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, table: Table) -> "Symbols | None":
        """None if the table names none."""
        if (cells := table.find("symbol")) is None:
            return None
        written = strings_of(cells).dictionary_encode().combine_chunks()
        trimmed = pc.utf8_trim_whitespace(written.dictionary).dictionary_encode()
        codes = to_numpy(written.indices)
        if len(trimmed.dictionary) < len(trimmed):
            codes = to_numpy(trimmed.indices).take(codes)
        if "" in (names := trimmed.dictionary.to_pylist()):
            if len(names) == 1:
                return None
            table.refuse(cells, codes == names.index(""), "is empty; fill it in or remove the row")
        return cls(trimmed.dictionary, codes)

    def column(self) -> pa.DictionaryArray:
        return pa.DictionaryArray.from_arrays(self.codes, self.names, safe=False)


def oldest_first(times: np.ndarray) -> Order:
    """Rows of one moment keep their order, which in a newest-first file is from the bottom up. NaT comes last."""
    ticks = times.view(np.int64)
    if np.isnat(times).any():
        return np.argsort(times, kind="stable")
    if (ticks[1:] >= ticks[:-1]).all():
        return slice(None)
    return np.arange(len(ticks))[::-1] if (ticks[1:] <= ticks[:-1]).all() else np.argsort(ticks, kind="stable")


def without_repeats(
    table: Table, cells: pd.Series, times: np.ndarray, symbols: Symbols | None, values: list[np.ndarray], problem: str
) -> Order:
    """As `oldest_first`. Overlapping downloads repeat rows, which is harmless while their `values` agree."""
    order = oldest_first(times)
    ticks = times.view(np.int64)[order]
    is_tie = ticks[1:] == ticks[:-1]
    if not is_tie.any():
        return order
    codes = np.zeros(len(ticks), np.int8) if symbols is None else symbols.codes[order]
    if not (is_tie & (codes[1:] <= codes[:-1])).any():
        return order
    by_market = np.argsort(codes.astype(np.uint16) if codes.max() < 2**16 else codes, kind="stable")
    repeats = np.flatnonzero((np.diff(ticks[by_market]) == 0) & (np.diff(codes[by_market]) == 0))
    rows = np.arange(len(times))[order]
    earlier, later = np.sort([rows[by_market[repeats]], rows[by_market[repeats + 1]]], axis=0)
    if (differs := np.any([column[earlier] != column[later] for column in values], axis=0)).any():
        first, second = earlier[differs][0], later[differs][0]
        where = f"{table.name}, row {cells.index[second]}: {cells.name} {str(cells.iloc[second])[:60]!r}"
        raise InputError(f"{where} {problem}, in row {cells.index[first]}; keep one, or name each row's symbol")
    return np.delete(rows, by_market[repeats + 1])
