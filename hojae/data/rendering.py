"""A DataFrame as CSV or JSON, put together a column at a time."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.strings import STRING, bytes_of, in_parallel, strings_of

_FORMULA = r"^(?:[=@\t\r]|[+-].*[^\d.,%]|[+-].*%.)"  # a signed number is no formula
_NOTHING = pa.scalar("", STRING)


def to_csv(frame: pd.DataFrame, separator: str = ",", first: bool = True) -> bytes:
    """CSV that Korean Excel opens as UTF-8, and in which no text runs as a formula."""

    def cell_texts(cells: pd.Series) -> pa.Array:
        if cells.dtype.kind != "O":
            return _plain_text(cells).fill_null("")
        text = strings_of(cells).combine_chunks()
        text = _change(text, pc.match_substring_regex(text, f"(?s){_FORMULA}"), lambda own: _join("'", own))
        needs_quotes = _holding(text, lambda codes: np.isin(codes, list(f'{separator}"\r\n'.encode()), kind="sort"))
        return _change(text, needs_quotes, lambda own: _join('"', pc.replace_substring(own, '"', '""'), '"'))

    names = cell_texts(pd.Series(frame.columns.astype("str"))).to_pylist()
    header = f"\ufeff{separator.join(names)}\r\n".encode() if first else b""
    if not frame.size:
        return header
    columns = _each_column(frame, cell_texts)
    pieces = [piece for column in columns for piece in (separator, column)][1:]
    return b"".join([header, bytes_of(_join(*pieces, "\r\n"))[0].data])


def to_records(frame: pd.DataFrame) -> list[dict]:
    """Rows of plain values for `json`; pandas' own JSON rounds numbers."""
    finite = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(finite, None).to_dict("records")


def json_objects(frame: pd.DataFrame, before_each: bytes) -> memoryview:
    """The rows of `to_records` as JSON, end to end."""
    pieces: list[Any] = []
    for name, column in zip(frame.columns, _each_column(frame, _json_text), strict=True):
        opening = ", " if pieces else before_each.decode() + "{"
        pieces += [f"{opening}{json.dumps(str(name), ensure_ascii=False)}: ", column.fill_null("null")]
    return bytes_of(_join(*pieces, "}"))[0].data


def _json_text(cells: pd.Series) -> pa.Array:
    if (kind := cells.dtype.kind) in "iufb":
        text = _plain_text(cells.replace([math.inf, -math.inf], math.nan) if kind == "f" else cells)
        return pc.ascii_lower(text) if kind == "b" else text
    if kind == "M":
        return _join('"', _plain_text(cells), '"')
    if not isinstance(cells.dtype, pd.StringDtype):
        return _dumped([record[""] for record in to_records(cells.to_frame(""))])
    text = _one_array(cells).cast(STRING)
    special = _holding(text, lambda codes: (codes < ord(" ")) | (codes == ord('"')) | (codes == ord("\\")))
    return _join('"', _change(text, special, _escaped), '"')


def _escaped(text: pa.Array) -> pa.Array:
    codes = bytes_of(text)[0]
    for character in ("\\", '"', *map(chr, np.unique(codes[codes < ord(" ")]))):
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _dumped(values: list[Any]) -> pa.Array:
    dump = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return pa.array([dump(value).encode(errors="backslashreplace") for value in values], STRING)


def _plain_text(cells: pd.Series) -> pa.Array:
    """Numbers, truths and times as Python prints them; null where there is none."""
    values = _one_array(cells)
    if pa.types.is_floating(values.type):
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e10)).fill_null(False)
        return _change(values.cast(STRING), is_whole, lambda own: _join(own, ".0"))
    if pa.types.is_integer(values.type):
        return values.cast(STRING)
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, pa.scalar("True", STRING), pa.scalar("False", STRING))
    if getattr(values.type, "tz", None) == "UTC":
        clock = values.cast(pa.timestamp(values.type.unit))
        seconds = clock.cast(pa.timestamp("s"), safe=False)
        return _join((seconds if seconds.cast(clock.type).equals(clock) else clock).cast(STRING), "+00:00")
    return _one_array(cells.astype("str")).cast(STRING)


def _one_array(cells: pd.Series) -> pa.Array:
    values = pa.array(cells)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _each_column(frame: pd.DataFrame, render: Callable[[pd.Series], pa.Array]) -> list[pa.Array]:
    return in_parallel(render, [cells for _, cells in frame.items()], 16 * frame.size)


def _holding(text: pa.Array, is_sought: Callable[[np.ndarray], np.ndarray]) -> pa.Array:
    """Which cells hold any of the bytes sought."""
    codes, offsets = bytes_of(text)
    return pa.array(np.diff(np.flatnonzero(is_sought(codes)).searchsorted(offsets)) > 0)


def _change(text: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return pc.replace_with_mask(text, chosen, change(text.filter(chosen))) if chosen.true_count else text


def _join(*pieces: Any) -> pa.Array:
    arguments = (pa.scalar(piece, STRING) if isinstance(piece, str) else piece for piece in pieces)
    return pc.binary_join_element_wise(*arguments, _NOTHING)
