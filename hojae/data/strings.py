"""Columns of text as Arrow arrays and as the bytes under them, which is where the readers get their speed."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

STRING = pa.large_string()
LONGEST_SHAPE = 80  # bytes; a longer cell is neither a number nor a time
PART = 2**20  # bytes: so many stay in the processor's cache, and are worth a thread

_PANDAS_STRING = pd.StringDtype("pyarrow", na_value=np.nan)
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


def places_of(codes: np.ndarray, character: str) -> np.ndarray:
    """Where an ASCII character is among bytes."""

    def search(start: int) -> np.ndarray:
        found = codes[start : start + PART] == ord(character)
        return np.flatnonzero(found) + start if found.any() else np.zeros(0, np.intp)

    if len(codes) <= PART:
        return search(0)
    return np.concatenate(in_parallel(search, range(0, len(codes) + 1, PART), len(codes) // 4))


def is_utf8(content: memoryview) -> bool:
    def is_sound(part: np.ndarray) -> bool:
        if part.max(initial=0) < 0x80:
            return True
        return try_cast(from_bytes(part, np.array([0, len(part)])).view(pa.large_binary()), STRING) is not None

    codes, cuts = np.frombuffer(content, np.uint8), [0]
    for cut in range(PART, len(codes) - 4, PART):
        cuts.append(cut + next((step for step in range(3) if content[cut + step] & 0xC0 != 0x80), 3))  # between letters
    return all(in_parallel(is_sound, [codes[start:end] for start, end in pairwise([*cuts, None])], len(codes)))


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
        if len(strings) > 100:
            strings[:4].cast(to)  # since a cast goes on failing to the end, and slowly
        return strings.cast(to)
    except pa.ArrowInvalid:
        return None


def in_parallel(work: Callable[[_Part], _Result], parts: Sequence[_Part], size: int) -> list[_Result]:
    """Arrow and NumPy release the interpreter, so parts that come to `size` bytes can share the cores.

    `work` must not itself call this, or it would wait for a thread that is waiting for it.
    """
    if size < PART or len(parts) < 2 or pa.cpu_count() < 2:
        return [work(part) for part in parts]
    return list(_pool(os.getpid()).map(work, parts))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(pa.cpu_count())
