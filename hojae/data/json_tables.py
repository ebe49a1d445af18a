"""Tables in JSON and JSON Lines: records, any of pandas' layouts, or a reply as an exchange's API wraps it."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, pairwise
from operator import itemgetter, not_
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from hojae.data.errors import InputError
from hojae.data.frames import cells_of
from hojae.data.headers import has_columns
from hojae.data.layout import candle_names, check_width, numbered
from hojae.data.strings import PART, STRING, places_of, to_pandas
from hojae.data.table import Request, Table, looks_like_time

_DEEPEST = 4  # envelopes around a table
_SPACE = re.compile(r"\s*")
_BETWEEN_ITEMS = re.compile(r"\s*,\s*")
_FIRST_RECORD = re.compile(rb"\s*(\[\s*)?(?=\{)")


class _Page(NamedTuple):
    rows: list[Any]
    symbol: str = ""  # if the envelope names one for all its rows


def read_json_table(path: Path, request: Request) -> Iterator[Table]:
    """Either kind under either suffix. Only lines can be read in blocks."""
    blocks = request.utf8_of(path)
    first = next(blocks)
    frames: Iterable[pd.DataFrame]
    if request.block is None and (frame := _plain_records(first, request)) is not None:
        frames = [frame]
    elif _is_lines(bytes(first)):
        frames = _lines(path, chain([first], blocks), request)
    else:
        frames = [_document(path, b"".join([first, *blocks]).decode().rstrip(), request)]
    return (Table(str(path), frame) for frame in frames)


def _is_lines(content: bytes) -> bool:
    """Whether, near the top, a line is a whole object and the next starts another."""
    lines = filter(None, map(bytes.rstrip, islice(io.BytesIO(content), 100)))
    return any(line[:1] + line[-1:] == b"{}" and following[:1] == b"{" for line, following in pairwise(lines))


def _plain_records(content: memoryview, request: Request) -> pd.DataFrame | None:
    """Several times faster than Python, but only for bare records that keep to the types of the first."""
    if request.optional is None or not (opening := _FIRST_RECORD.match(content)):
        return None
    import pyarrow.json

    with suppress(ValueError, RecursionError, pa.ArrowException):
        head = str(content[opening.end() : 2**16], "utf-8", "ignore")
        first, end = json.JSONDecoder().raw_decode(head)
        if not has_columns(first, request.needed) or isinstance(next(iter(first.values())), dict | list):
            return None
        if is_list := bool(opening[1]):
            content = _unlisted(content[opening.end() :], head[end:])
        # Left to itself, Arrow would make times of strings, and forget their offsets.
        schema = pa.schema({name: STRING for name, value in first.items() if isinstance(value, str)})
        table = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(content)),
            pyarrow.json.ReadOptions(use_threads=len(content) > PART),
            pyarrow.json.ParseOptions(schema, newlines_in_values="\n" in head[:end]),
        )
        if not is_list and len(table) != 1 + len(places_of(np.frombuffer(content, np.uint8)[:-1], "\n")):
            return None  # blank lines would put the row numbers out
        names = list(dict.fromkeys([*first, *table.column_names]))
        table = table.select([names[place] for place in request.places_in(names)])
        if all(_is_plain(column) for column in table.columns):
            table.validate(full=True)  # an escape may stand for half of an emoji
            return cells_of(table.columns, table.column_names, 1)
    return None


def _unlisted(items: memoryview, after_first: str) -> memoryview:
    """The items of a list with no commas between them. In a string or an inner list, this can only break the JSON."""
    gap, tail = _BETWEEN_ITEMS.match(after_first), bytes(items[-99:])
    if gap is None or not tail.rstrip().endswith(b"]"):
        raise ValueError("not a list of several items")
    end = len(items) - len(tail) + tail.rindex(b"]")
    return memoryview(bytes(items[:end]).replace(b"}%b{" % gap[0].encode(), b"}\n{"))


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
    whole = values[0] if len(values) == 1 else values
    pages = _pages(whole, request.needed) or [_Page(whole if isinstance(whole, list) else values)]
    return _joined(path, pages, request)


def _lines(path: Path, blocks: Iterable[memoryview], request: Request) -> Iterator[pd.DataFrame]:
    first_line = 1
    for block in blocks:
        lines, records = str(block, "utf-8").split("\n"), {}
        for number, line in enumerate(lines, first_line):
            try:
                records[number] = json.loads(line)
            except (ValueError, RecursionError) as error:
                if line.strip():
                    request.on_bad_row(f"{path}, line {number}: not JSON ({str(error).split(':')[0]}); mend that line")
        values = list(records.values())
        if request.block is None and (pages := _pages(values, request.needed)) and pages[0].rows is not values:
            yield _joined(path, pages, request)  # a reply on each line
        else:
            yield _frame(path, values, list(records), request)
        first_line += len(lines) - 1


def _joined(path: Path, pages: list[_Page], request: Request) -> pd.DataFrame:
    rows = [row for page in pages for row in page.rows] if pages[1:] else pages[0].rows
    frame = _frame(path, rows, range(1, len(rows) + 1), request)
    if any(page.symbol for page in pages) and len(frame) == len(rows) and not has_columns(frame.columns, ["symbol"]):
        symbols = pa.array([page.symbol for page in pages], STRING)
        frame["symbol"] = to_pandas(symbols.take(np.repeat(range(len(pages)), [len(page.rows) for page in pages])))
    return frame


def _frame(path: Path, records: list[Any], numbers: Sequence[int], request: Request) -> pd.DataFrame:
    """Rows are objects, or candles as lists."""
    candle = candle_names(records[0], request.needed)[:6] if records and isinstance(records[0], list) else []
    fits = [type(row) is list and len(row) >= 6 if candle else type(row) is dict for row in records]
    if not all(fits):
        for number, record in compress(zip(numbers, records, strict=True), map(not_, fits)):
            problem = "is no candle; give it every field" if candle else "has no field names; write it as an object"
            request.on_bad_row(f"{path}, row {number}: {str(record)[:60]!r} {problem}")
        records, numbers = list(compress(records, fits)), list(compress(numbers, fits))
    if candle:
        columns = {name: list(map(itemgetter(place), records)) for place, name in enumerate(candle)}
    else:
        check_width(path, len(names := list(dict.fromkeys(chain.from_iterable(records)))))
        columns = {names[place]: [row.get(names[place]) for row in records] for place in request.places_in(names)}
    if request.optional is not None and columns and isinstance(numbers, range):
        with suppress(pa.ArrowException, UnicodeError, OverflowError):
            arrays = [pa.array(cells, STRING if isinstance(cells[0], str) else None) for cells in columns.values()]
            if all(map(_is_plain, arrays)):
                return cells_of(arrays, list(columns), 1)
    return pd.DataFrame(columns, pd.Index(numbers), dtype=object)  # a float would round a long id


def _pages(value: Any, needed: Sequence[str], depth: int = 0) -> list[_Page]:
    """The parts of the one table in a value that has the needed columns, if there is such a table."""
    if not value or not isinstance(value, list | dict) or depth > _DEEPEST:
        return []
    if isinstance(value, dict):
        return [_Page(rows)] if (rows := _pandas_records(value, needed)) else _unwrapped(value, needed, depth)
    first = value[0]
    if (
        _is_record(first, needed)
        if isinstance(first, dict)
        else isinstance(first, list) and candle_names(first, needed)
    ):
        return [_Page(value)]
    if not _pages(first, needed, depth + 1):
        return []
    return [page for reply in value for page in _pages(reply, needed, depth + 1)]


def _is_record(value: dict[str, Any], needed: Sequence[str]) -> bool:
    """An envelope may have a time too, so where a time is all that is needed, a table inside it comes first."""
    is_enough = "title|body" in needed or len(needed) > 1
    return has_columns(value, needed) and (is_enough or not _tables_in(value, needed, 1))


def _tables_in(envelope: dict[str, Any], needed: Sequence[str], depth: int) -> list[list[_Page]]:
    return [pages for inner in envelope.values() if (pages := _pages(inner, needed, depth + 1))]


def _unwrapped(envelope: dict[str, Any], needed: Sequence[str], depth: int) -> list[_Page]:
    if len(tables := _tables_in(envelope, needed, depth)) != 1:
        return []
    symbol = envelope.get("symbol")
    return [page._replace(symbol=page.symbol or symbol) for page in tables[0]] if isinstance(symbol, str) else tables[0]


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
