"""Tables in JSON and JSON Lines: records, any of pandas' layouts, or a reply as an exchange's API wraps it."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hojae.data.errors import InputError
from hojae.data.headers import OHLCV, columns_named, has_columns
from hojae.data.layout import candle_names, check_width, numbered
from hojae.data.strings import STRING
from hojae.data.table import Request, Table, frame_of, looks_like_time

_DEEPEST = 4  # envelopes around a table
_SPACE = re.compile(r"\s*")
_FIRST_RECORD = re.compile(rb"\s*(\[\s*)?(?=\{)")


def read_json_table(path: Path, request: Request) -> Iterator[Table]:
    """Either kind under either suffix. Only lines can be read in blocks."""
    blocks = request.utf8_of(path)
    first = next(blocks)
    frames: Iterable[pd.DataFrame]
    if request.block is None and (frame := _plain_records(first, request)) is not None:
        frames = [frame]
    elif _is_lines(first):
        frames = _lines(path, chain([first], blocks), request)
    else:
        frames = [_document(path, b"".join([first, *blocks]).decode().rstrip(), request)]
    return (Table(str(path), frame) for frame in frames)


def _is_lines(content: bytes) -> bool:
    """Whether, near the top, a line is a whole object and the next starts another."""
    lines = filter(None, map(bytes.rstrip, islice(io.BytesIO(content), 100)))
    return any(line[:1] + line[-1:] == b"{}" and following[:1] == b"{" for line, following in pairwise(lines))


def _plain_records(content: bytes, request: Request) -> pd.DataFrame | None:
    """Several times faster than Python, but only for bare records that keep to the types of the first."""
    if request.optional is None or not (opening := _FIRST_RECORD.match(content)) or len(content) >= 2**31 - 16:
        return None
    import pyarrow.json

    with suppress(ValueError, RecursionError, pa.ArrowException):
        first, _ = json.JSONDecoder().raw_decode(content[opening.end() : 2**16].decode(errors="ignore"))
        if not has_columns(first, request.needed) or isinstance(next(iter(first.values())), dict | list):
            return None
        # Left to itself, Arrow would make times of strings, and forget their offsets.
        types = {name: STRING for name, value in first.items() if isinstance(value, str)}
        schema = pa.schema({"rows": pa.list_(pa.struct(types))} if opening[1] else types)
        source = b'{"rows":%b}' % content if opening[1] else content
        table = pyarrow.json.read_json(
            pa.BufferReader(source),
            pyarrow.json.ReadOptions(len(source) > 2**20, len(source) + 1 if opening[1] else None),
            pyarrow.json.ParseOptions(schema, newlines_in_values=bool(opening[1])),
        )
        if opening[1]:
            table = pa.Table.from_struct_array(table["rows"].chunk(0).flatten())
        elif len(table) != content.count(b"\n") + (not content.endswith(b"\n")):
            return None  # blank lines would put the row numbers out
        table = table.select(list(dict.fromkeys([*first, *table.column_names])))
        table = table.select(request.places_in(table.column_names))
        if all(_is_plain(column) for column in table.columns):
            table.validate(full=b"\\ud" in content or b"\\uD" in content)  # half of an emoji
            return frame_of(table.columns, table.column_names, 1)
    return None


def _is_plain(column: pa.ChunkedArray) -> bool:
    return column.type in (STRING, pa.float64(), pa.null()) or (column.type == pa.int64() and not column.null_count)


def _document(path: Path, text: str, request: Request) -> pd.DataFrame:
    decoder, values, place = json.JSONDecoder(), [], len(text) - len(text.lstrip())
    while place < len(text):
        try:
            value, place = decoder.raw_decode(text, place)
        except ValueError as error:  # which a number of thousands of digits is too
            line, problem = getattr(error, "lineno", text.count("\n", 0, place) + 1), str(error).split(":")[0]
            raise InputError(f"{path}, line {line}: not JSON ({problem}); mend that line") from None
        values.append(value)
        place = gap.end() if (gap := _SPACE.match(text, place)) else place
    records = _records(values[0] if len(values) == 1 else values, request.needed)
    if records is None:
        records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    return _frame(path, dict(enumerate(records, 1)), request)


def _lines(path: Path, blocks: Iterable[bytes], request: Request) -> Iterator[pd.DataFrame]:
    first_line = 1
    for block in blocks:
        lines, records = block.decode().split("\n"), {}
        for number, line in enumerate(lines, first_line):
            try:
                records[number] = json.loads(line)
            except (ValueError, RecursionError) as error:
                if line.strip():
                    request.on_bad_row(f"{path}, line {number}: not JSON ({str(error).split(':')[0]}); mend that line")
        values = list(records.values())
        if request.block is None and (inner := _records(values, request.needed)) not in (None, values):
            records = dict(enumerate(inner or (), 1))  # a page of a reply on each line
        yield _frame(path, records, request)
        first_line += len(lines) - 1


def _frame(path: Path, rows: dict[int, Any], request: Request) -> pd.DataFrame:
    for number in [number for number, record in rows.items() if not isinstance(record, dict)]:
        shown = str(rows.pop(number))[:60]
        request.on_bad_row(f"{path}, row {number}: {shown!r} has no field names; write it as an object")
    names = list(dict.fromkeys(chain.from_iterable(rows.values())))
    check_width(path, len(names))
    columns = {}
    for name in (names[place] for place in request.places_in(names)):
        is_price = request.optional is not None and not columns_named(name).isdisjoint(OHLCV)
        cells = [record.get(name) for record in rows.values()]
        columns[name] = pd.Series(cells, dtype=None if is_price else object)  # a float would round a long id
    return pd.DataFrame(columns, pd.RangeIndex(len(rows))).set_axis(list(rows))


def _records(value: Any, needed: Sequence[str], depth: int = 0) -> list[Any] | None:
    """The rows of the one table in a value that has the needed columns, or None."""
    if not value or not isinstance(value, list | dict) or depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        return _pandas_records(value, needed) or _unwrapped(value, needed, depth)
    if isinstance(value[0], dict) and _is_record(value[0], needed):
        return value
    if isinstance(value[0], list) and (names := candle_names(value[0], needed)):
        width = len(names)
        return [dict(zip(names, row, strict=True)) if type(row) is list and len(row) == width else row for row in value]
    if _records(value[0], needed, depth + 1) is None:
        return None
    return [record for page in value for record in _records(page, needed, depth + 1) or ()]


def _is_record(value: dict[str, Any], needed: Sequence[str]) -> bool:
    """An envelope may have a time too, but holds a table beside it."""
    return has_columns(value, needed) and (
        len(needed) > 1 or "title|body" in needed or not _tables_in(value, needed, 3)
    )


def _tables_in(envelope: dict[str, Any], needed: Sequence[str], depth: int) -> list[list[Any]]:
    return [records for inner in envelope.values() if (records := _records(inner, needed, depth + 1))]


def _unwrapped(envelope: dict[str, Any], needed: Sequence[str], depth: int) -> list[Any] | None:
    if len(tables := _tables_in(envelope, needed, depth)) != 1:
        return None
    symbol = {name: inner for name, inner in envelope.items() if name == "symbol" and isinstance(inner, str)}
    return [symbol | record if isinstance(record, dict) else record for record in tables[0]] if symbol else tables[0]


def _pandas_records(value: dict[str, Any], needed: Sequence[str]) -> list[Any] | None:
    """The rows of `to_json` by columns, by index or split; and of a plain object of lists."""
    inner: dict[str, Any] = {name: cells for name, cells in value.items() if isinstance(cells, dict | list)}
    key, first = next(iter(inner.items()), ("", []))
    with suppress(ValueError, TypeError):  # parts of unequal length are no table
        if {"columns", "data"} <= inner.keys():
            frame = pd.DataFrame(inner["data"], inner.get("index"), inner["columns"], dtype=object)
        elif has_columns(inner, needed) or (looks_like_time(next(iter(first), "")) and isinstance(first, dict)):
            frame = pd.DataFrame(inner, dtype=object)
        elif looks_like_time(key) and isinstance(first, dict):
            frame = pd.DataFrame(list(inner.values()), list(inner), dtype=object)
        else:
            return None
        if has_columns((frame := numbered(frame)).columns, needed):
            return frame.to_dict("records")
    return None
