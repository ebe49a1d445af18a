"""Columns of text as Arrow arrays and as the bytes under them, which is where the readers get their speed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

STRING = pa.large_string()
LONGEST_SHAPE = 80  # bytes; a longer cell is neither a number nor a time

_PANDAS_STRING = pd.StringDtype("pyarrow", na_value=np.nan)
_WORTH_THREADS = 2**20  # bytes
_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


def strings_of(cells: pd.Series) -> pa.ChunkedArray:
    """Any column as text, with "" where it has no value."""
    try:
        text = cells if cells.dtype == _PANDAS_STRING else cells.astype(_PANDAS_STRING)
    except (UnicodeError, pa.ArrowException):  # half of an emoji, where a snippet was cut, or bytes that are no text
        raw = cells.map(lambda cell: cell if isinstance(cell, bytes) else str(cell).encode(errors="ignore"), "ignore")
        text = raw.str.decode("utf-8", "replace").astype(_PANDAS_STRING)
    strings = text.array.__arrow_array__()  # type: ignore[union-attr]
    return strings.fill_null("") if strings.null_count else strings


def to_pandas(strings: pa.Array | pa.ChunkedArray) -> pd.api.extensions.ExtensionArray:
    return pd.arrays.ArrowStringArray(strings, dtype=_PANDAS_STRING)  # type: ignore[call-arg]


def to_numpy(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def bytes_of(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The cells end to end, and the offsets between them."""
    _, offsets, content = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    return np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def from_bytes(content: np.ndarray, offsets: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(STRING, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(content)])


def shapes_of(strings: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct cells once every digit is a 0, and which of them each cell is.

    A million numbers or times have a few dozen shapes, so Python can afford to parse each shape with care.
    """
    content, offsets = bytes_of(strings)
    digits = content - np.uint8(ord("0"))
    encoded = from_bytes(content - digits * (digits < 10), offsets).dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def try_cast(strings: pa.Array | pa.ChunkedArray, to: pa.DataType) -> Any:
    """The cast, or None if any cell does not allow it."""
    try:
        if len(strings) > 64:
            pc.cast(strings[:: len(strings) // 16] if len(strings) > 10_000 else strings[:4], to)  # failing is slow
        return pc.cast(strings, to)
    except pa.ArrowInvalid:
        return None


def in_parallel(work: Callable[[_Part], _Result], parts: Sequence[_Part], size: int) -> list[_Result]:
    """Arrow and NumPy release the interpreter, so parts that come to `size` bytes can share the cores."""
    if size < _WORTH_THREADS or len(parts) < 2 or pa.cpu_count() < 2:
        return [work(part) for part in parts]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(work, parts))
