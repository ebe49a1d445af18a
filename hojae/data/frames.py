"""DataFrames around finished columns. pandas' constructor would take longer than reading a small file does."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from hojae.data.strings import STRING, in_parallel, to_numpy, to_pandas

Order = np.ndarray | slice  # the rows to take, or slice(None) for all as they are

_IN_UTC: dict[np.dtype, Any] = {
    np.dtype(f"M8[{unit}]"): pd.api.types.pandas_dtype(f"datetime64[{unit}, UTC]") for unit in ("s", "ms", "us", "ns")
}


def in_utc(moments: np.ndarray) -> Any:
    """NumPy's times, which have no zone, as an array of pandas' in UTC."""
    return pd.array(moments.view(np.int64), _IN_UTC[moments.dtype], copy=False)


def cells_of(columns: Sequence[Any], names: Sequence[Any], first_row: int) -> pd.DataFrame:
    """Arrow's columns as numbered rows. Names may repeat, and pairs of them make two levels."""

    def convert(column: Any) -> Any:
        if column.type == STRING:
            return to_pandas(column)
        return in_utc(to_numpy(column)) if getattr(column.type, "tz", None) else to_numpy(column)

    return _frame(in_parallel(convert, columns, 2 * len(columns[0])), names, first_row)


def result_of(columns: dict[str, Any], order: Order) -> pd.DataFrame:
    """A reader's result, which shares nothing that could be changed. Text is Arrow's, and times are NumPy's in UTC."""

    def arrange(column: Any) -> Any:
        if not isinstance(column, np.ndarray):
            text = column if isinstance(order, slice) else column.take(order)
            return to_pandas(text.dictionary_decode() if isinstance(text, pa.DictionaryArray) else text)
        values = column.copy() if isinstance(order, slice) else column.take(order)
        return in_utc(values) if values.dtype.kind == "M" else values

    values = list(columns.values())
    return _frame(in_parallel(arrange, values, 16 * len(values[0])), list(columns), 0)


def _frame(columns: list[Any], names: Sequence[Any], first_row: int) -> pd.DataFrame:
    blocks = [(_block(column), np.array([place])) for place, column in enumerate(columns)]
    rows = pd.RangeIndex.from_range(range(first_row, first_row + len(columns[0])))
    return create_dataframe_from_blocks(blocks, rows, _index(tuple(names)).view())


def _block(column: Any) -> Any:
    return column[np.newaxis] if isinstance(column, np.ndarray) else column


@lru_cache(64)
def _index(names: tuple[Any, ...]) -> pd.Index:
    return pd.Index(names)
