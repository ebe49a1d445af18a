"""CSV and TSV as people save them: with any common delimiter, and perhaps other rows above and below the table."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hojae.data.files import is_packed
from hojae.data.frames import cells_of
from hojae.data.headers import OHLCV, columns_named
from hojae.data.layout import Header, check_width, find_header
from hojae.data.limits import LARGEST_TEXT
from hojae.data.quoting import is_well_quoted, split_rows, whole_rows
from hojae.data.strings import PART, STRING, bytes_of, places_of
from hojae.data.table import Request, Table

_HEAD = 2**20  # bytes in which the header is sought
_NO_DELIMITER = "\x1f"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SETTLED_TIME = re.compile(r"1\d{9}(\d{3}){0,3}|\d{4}-\d\d-\d\d[T ][\d:.]{5,15}(Z|[+-]\d\d:\d\d)")
_PLAIN_DECIMAL = re.compile(r"\d+([.,])(\d\d?|\d{4,})")

_Types = dict[int, Any]  # Arrow's, by the place of the column


class _Layout(NamedTuple):
    delimiter: str
    header: Header
    start: int  # the byte at which the data starts
    sample: list[str]  # its first row


def read_delimited(path: Path, request: Request) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_TEXT))
    if _wants_bars(request) and not is_packed(path) and path.stat().st_size > PART and (table := _bare(path, request)):
        yield table
        return
    blocks = request.utf8_of(path)
    content = next(blocks)
    delimiter, header, start, _ = layout = _layout(content, request.needed)
    check_width(path, len(header.names))
    places, first_row = request.places_in(header.names), header.above + 1
    for body in whole_rows(path, content[start:], blocks, delimiter) if header.names else ():
        columns = _split_regular(body, layout, places, request)
        if columns is None:
            records = split_rows(path, str(body, "utf-8"), delimiter, first_row, header, request)
            columns = [pa.array([record[place] for record in records], STRING) for place in places]
        yield Table(str(path), cells_of(columns, [header.names[place] for place in places], first_row), delimiter)
        first_row += len(columns[0])


def _wants_bars(request: Request) -> bool:
    return request.optional is not None and "open" in request.needed


def _bare(path: Path, request: Request) -> Table | None:
    """A large file of bars with no quotes, as nearly all are, goes from the disk to Arrow with no pass before."""
    with pa.OSFile(os.fsencode(path)) as file:
        if not (head := file.read(2**16)).isascii() or b'"' in head:
            return None
        layout = _layout(memoryview(head), request.needed)
        if not layout.header.is_sure:
            return None
        places = request.places_in(layout.header.names)
        file.seek(layout.start)
        columns = _parse(file, layout, places, *_likely_types(layout, request), is_checked=False, is_quoted=False)
    texts = (chunk for column in columns or () if column.type == STRING for chunk in column.chunks)
    if columns is None or any((bytes_of(chunk)[0] == ord('"')).any() for chunk in texts):
        return None
    names = [layout.header.names[place] for place in places]
    return Table(str(path), cells_of(columns, names, layout.header.above + 1), layout.delimiter)


def _layout(content: memoryview, needed: Sequence[str]) -> _Layout:
    candidates = []
    for delimiter in sorted(",\t;|", key=bytes(content[:200]).decode("latin-1").count, reverse=True):
        ends = [0]
        header = find_header(_first_rows(content, delimiter, ends), needed)
        sample = next(_first_rows(content[ends[header.above] :], delimiter, []), [])
        candidates.append(_Layout(delimiter, header, ends[header.above], sample))
        if header.is_sure:
            break
    best = max(candidates, key=lambda layout: layout.header.merit)
    # In a table of one column, a comma is part of the text.
    return best._replace(delimiter=_NO_DELIMITER) if len(best.header.names) == 1 else best


def _first_rows(content: memoryview, delimiter: str, ends: list[int]) -> Iterator[list[str]]:
    """Adds to `ends` the byte at which each row ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(content, 0, _HEAD):
            end = line.end()
            yield str(line[0], "utf-8", "ignore")

    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        ends.append(end)
        yield row


def _split_regular(body: memoryview, layout: _Layout, places: list[int], request: Request) -> list[Any] | None:
    """Ten times faster than `split_rows`, but only for even rows whose quotes all enclose whole cells."""
    codes = np.frombuffer(body, np.uint8)
    if len(quotes := places_of(codes, '"')) and not is_well_quoted(codes, quotes, layout.delimiter):
        return None
    likely, mark = _likely_types(layout, request)
    for types in [likely, {}] if likely else [{}]:
        source = pa.BufferReader(pa.py_buffer(body))
        if columns := _parse(source, layout, places, types, mark, is_checked=True, is_quoted=len(quotes) > 0):
            return columns
    return None


def _parse(
    source: pa.NativeFile,
    layout: _Layout,
    places: list[int],
    types: _Types,
    mark: str,
    is_checked: bool,
    is_quoted: bool,
) -> list[Any] | None:
    """The columns at `places`, as text but for those in `types`. `is_checked` says that the source is surely UTF-8."""
    names = [*map(str, range(len(layout.header.names)))]
    wanted = {names[place]: types.get(place, STRING) for place in places}
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=source.size() > PART)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.delimiter, quote_char=is_quoted and '"', newlines_in_values=is_quoted, ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(
        check_utf8=not is_checked, column_types=wanted, include_columns=[*wanted], null_values=[""], decimal_point=mark
    )
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(source, reading, parsing, converting).columns
    return None


def _likely_types(layout: _Layout, request: Request) -> tuple[_Types, str]:
    """And the decimal mark. Bars whose rows are all like the first need never be held as text."""
    if not _wants_bars(request):
        return {}, "."
    row = [*enumerate(zip(map(columns_named, layout.header.names), layout.sample, strict=False))]
    types = {
        place: pa.int64() if cell.isdigit() else pa.timestamp("us", "UTC")
        for place, (columns, cell) in row
        if "time" in columns and _SETTLED_TIME.fullmatch(cell)
    }
    prices = {place: cell for place, (columns, cell) in row if not columns.isdisjoint(OHLCV)}
    mark = next((found[1] for cell in prices.values() if (found := _PLAIN_DECIMAL.fullmatch(cell))), None)
    if mark is None and layout.delimiter == ";":  # where 1.234 and 1,234 may each be either
        return types, "."
    return types | dict.fromkeys(prices, pa.float64()), mark or "."
