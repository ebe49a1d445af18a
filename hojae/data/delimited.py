"""CSV and TSV as people save them: with any common delimiter, and perhaps other rows above and below the table."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hojae.data.errors import InputError
from hojae.data.frames import cells_of
from hojae.data.headers import OHLCV, columns_named
from hojae.data.layout import Header, check_width, find_header, is_note
from hojae.data.limits import LARGEST_TEXT
from hojae.data.strings import PART, STRING, places_of
from hojae.data.table import Request, Table

_HEAD = 2**20  # bytes in which the header is sought
_NO_DELIMITER = "\x1f"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SETTLED_TIME = re.compile(r"1\d{9}(\d{3}){0,3}|\d{4}-\d\d-\d\d[T ][\d:.]{5,15}(Z|[+-]\d\d:\d\d)")
_PLAIN_DECIMAL = re.compile(r"\d+([.,])(\d\d?|\d{4,})")


class _Layout(NamedTuple):
    delimiter: str
    header: Header
    start: int  # the byte at which the data starts
    sample: list[str]  # its first row


def read_delimited(path: Path, request: Request) -> Iterator[Table]:
    blocks = request.utf8_of(path)
    content = next(blocks)
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_TEXT))
    delimiter, header, start, _ = layout = _layout(content, request.needed)
    check_width(path, len(header.names))
    places, first_row = request.places_in(header.names), header.above + 1
    for body in _whole_rows(path, content[start:], blocks, delimiter) if header.names else ():
        columns = _split_regular(body, layout, places, request)
        if columns is None:
            records = _split(path, str(body, "utf-8"), delimiter, first_row, header, request)
            columns = [pa.array([record[place] for record in records], STRING) for place in places]
        yield Table(str(path), cells_of(columns, [header.names[place] for place in places], first_row), delimiter)
        first_row += len(columns[0])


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


def _whole_rows(path: Path, content: memoryview, more: Iterator[memoryview], delimiter: str) -> Iterator[memoryview]:
    """Move each cut back to the start of a row, since a quoted cell may span lines."""
    carried = 0
    for block in more:
        if len(content) >= 2 * carried:  # or one long row would be searched again for every block
            cut = _last_row_start(bytes(content), delimiter)
            yield content[:cut]
            content = content[cut:]
            carried = len(content)
        if carried > LARGEST_TEXT:
            raise InputError(f"{path} has a row of over {LARGEST_TEXT:,} characters; look for an unclosed quote")
        content = memoryview(b"".join([content, block]))
    yield content


def _last_row_start(content: bytes, delimiter: str) -> int:
    codes = np.frombuffer(content, np.uint8)
    quotes, cut = places_of(codes, '"'), len(content)
    while (before := int(quotes.searchsorted(cut))) % 2:
        cut = content.rfind(b"\n", 0, quotes[before - 1]) + 1
    if cut and _is_well_quoted(codes[:cut], quotes[:before], delimiter):
        return cut
    lines = content.splitlines(keepends=True)
    reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter, skipinitialspace=True)
    starts = [0]
    with suppress(csv.Error):  # a cell past the limit, which the caller refuses
        starts += [reader.line_num for _ in reader][:-1]
    return sum(map(len, lines[: starts[-1]]))


def _is_well_quoted(codes: np.ndarray, quotes: np.ndarray, delimiter: str) -> bool:
    """Whether every quotation mark opens a cell, closes one, or is doubled inside one."""
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True
    beside = (codes.take(places, mode="clip") for places in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(may_adjoin[neighbours].all() for neighbours in beside)


def _split_regular(body: memoryview, layout: _Layout, places: list[int], request: Request) -> list[Any] | None:
    """Ten times faster than `_split`, but only for even rows whose quotes all enclose whole cells."""
    codes = np.frombuffer(body, np.uint8)
    if len(quotes := places_of(codes, '"')) and not _is_well_quoted(codes, quotes, layout.delimiter):
        return None
    names = [*map(str, range(len(layout.header.names)))]
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=len(body) > PART)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.delimiter, ignore_empty_lines=False, newlines_in_values=len(quotes) > 0
    )
    likely, mark = _likely_types(layout, request)
    for known in [likely, {}] if likely else [{}]:
        types = {names[place]: known.get(place, STRING) for place in places}
        converting = pyarrow.csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=list(types), null_values=[""], decimal_point=mark
        )
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(pa.BufferReader(pa.py_buffer(body)), reading, parsing, converting).columns
    return None


def _likely_types(layout: _Layout, request: Request) -> tuple[dict[int, pa.DataType], str]:
    """By place, and the decimal mark. Bars whose rows are all like the first need never be held as text."""
    if request.optional is None or "open" not in request.needed:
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


def _split(path: Path, body: str, delimiter: str, first_row: int, header: Header, request: Request) -> list[list[str]]:
    """Rows as wide as the header. One that is not, and is no note either, has lost or gained a cell somewhere."""
    width = len(header.names)
    records = _records(path, body, delimiter, first_row, width, request)
    for number, record in enumerate(records, first_row):
        if len(record) == width:
            continue
        misplaced = record if len(record) < width else record[width:]
        if header.fits and "".join(misplaced).strip() and not is_note(record, header.names, request.needed):
            request.on_bad_row(
                f"{path}, row {number}: {len(record)} cells under {width} headers, in "
                f"{delimiter.join(record)[:60]!r}; give each row every cell, and quote text that holds {delimiter!r}"
            )
            record.clear()
        record[:] = record[:width] + [""] * (width - len(record))
    return records


def _records(path: Path, body: str, delimiter: str, first_row: int, width: int, request: Request) -> list[list[str]]:
    records: list[list[str]] = []
    stream, row_start = io.StringIO(body, newline=""), 0
    while True:
        try:
            # Strict, or a headline's unclosed quote would swallow the rows after it.
            for record in csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=True):
                records.append(record)
                row_start = stream.tell()
            return records
        except csv.Error as error:
            where = f"{path}, row {first_row + len(records)}"
            if "field limit" in str(error):
                raise InputError(f"{where}: a cell of over {LARGEST_TEXT:,} characters; split it") from None
            if delimiter == "\t":  # TSV is often written with no quoting, and headlines often open with a quote
                return [line.split("\t") for line in re.split("\r\n|\r|\n", body.rstrip("\r\n"))]
        stream.seek(row_start)
        row_start += len(line := stream.readline())
        typed = line.rstrip("\r\n").split(delimiter)
        # Typed by hand, as in `"1억 간다" 전망,호재`: the quotes pair up inside each cell, and are part of its text.
        if len(typed) == width and not any(cell.count('"') % 2 or re.fullmatch(r' *"[^"]*" *', cell) for cell in typed):
            records.append(typed)
            continue
        request.on_bad_row(
            f"{where}: a quotation mark does not enclose a whole cell; "
            "put the cell in quotes and double those inside it"
        )
        records.append([])
