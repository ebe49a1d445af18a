"""CSV and TSV as people save them: with any common delimiter, and perhaps other rows above and below the table."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hojae.data.errors import InputError
from hojae.data.files import suffix_of
from hojae.data.headers import OHLCV, columns_named
from hojae.data.layout import Header, check_width, find_header, is_note
from hojae.data.limits import LARGEST_TEXT
from hojae.data.strings import STRING
from hojae.data.table import Request, Table, frame_of

_HEAD = 2**20  # bytes in which the header is sought
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTE = ord('"')


def read_delimited(path: Path, request: Request) -> Iterator[Table]:
    blocks = request.utf8_of(path)
    content = next(blocks)
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_TEXT))
    delimiter, header, start = _layout(path, content, request.needed)
    check_width(path, len(header.names))
    places, first_row = request.places_in(header.names), header.above + 1
    for body, skipped in _whole_rows(path, content, start, blocks, delimiter) if header.names else ():
        columns = _split_regular(body, skipped, delimiter, header, places, request)
        if columns is None:
            records = _split(path, body[skipped:].decode(), delimiter, first_row, header, request)
            columns = [pa.array([record[place] for record in records], STRING) for place in places]
        yield Table(str(path), frame_of(columns, [header.names[place] for place in places], first_row), delimiter)
        first_row += len(columns[0])


def _layout(path: Path, content: bytes, needed: Sequence[str]) -> tuple[str, Header, int]:
    """The delimiter, the header, and the byte at which the data starts."""
    candidates = []
    for delimiter in ",\t;|" if suffix_of(path) == ".csv" else "\t,;|":
        ends = [0]
        header = find_header(_first_rows(content, delimiter, ends), needed)
        candidates.append((delimiter, header, ends[header.above]))
        if header.is_sure:
            break
    return max(candidates, key=lambda candidate: candidate[1].merit)


def _first_rows(content: bytes, delimiter: str, ends: list[int]) -> Iterator[list[str]]:
    """Adds to `ends` the byte at which each row ends."""
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for line in _LINE.finditer(content, 0, _HEAD):
            end = line.end()
            yield line[0].decode(errors="ignore")

    for row in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
        ends.append(end)
        yield row


def _whole_rows(
    path: Path, content: bytes, start: int, more: Iterator[bytes], delimiter: str
) -> Iterator[tuple[bytes, int]]:
    """Blocks, and how many bytes of each to skip. A quoted cell may span lines, so cuts move back to a row's start."""
    carried = 0
    for block in more:
        content, start = content[start:], 0
        if len(content) >= 2 * carried:  # or one long row would be searched again for every block
            cut = _last_row_start(content, delimiter)
            yield content[:cut], 0
            content = content[cut:]
            carried = len(content)
        if carried > LARGEST_TEXT:
            raise InputError(f"{path} has a row of over {LARGEST_TEXT:,} characters; look for an unclosed quote")
        content += block
    yield content, start


def _last_row_start(content: bytes, delimiter: str) -> int:
    codes = np.frombuffer(content, np.uint8)
    quotes, cut = np.flatnonzero(codes == _QUOTE), len(content)
    while (before := int(quotes.searchsorted(cut))) % 2:
        cut = content.rfind(b"\n", 0, quotes[before - 1]) + 1
    if cut and _is_well_quoted(codes[:cut], delimiter):
        return cut
    lines = content.splitlines(keepends=True)
    reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter, skipinitialspace=True)
    starts = [0]
    with suppress(csv.Error):  # a cell past the limit, which the caller refuses
        starts += [reader.line_num for _ in reader][:-1]
    return sum(map(len, lines[: starts[-1]]))


def _is_well_quoted(codes: np.ndarray, delimiter: str) -> bool:
    """Whether every quotation mark opens a cell, closes one, or is doubled inside one."""
    step = 2**18  # so that the comparison stays in the processor's cache
    quotes = np.concatenate([np.flatnonzero(codes[at : at + step] == _QUOTE) + at for at in range(0, len(codes), step)])
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True
    beside = (codes.take(places, mode="clip") for places in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(may_adjoin[neighbours].all() for neighbours in beside)


def _split_regular(
    body: bytes, start: int, delimiter: str, header: Header, places: list[int], request: Request
) -> list[pa.ChunkedArray] | None:
    """Ten times faster than `_split`, but only for even rows whose quotes all enclose whole cells."""
    is_quoted = body.find(b'"', start) >= 0
    if is_quoted and not _is_well_quoted(np.frombuffer(body, np.uint8, offset=start), delimiter):
        return None
    texts = dict.fromkeys(map(str, places), STRING)
    attempts = [texts]
    if request.optional is not None and delimiter != ";":  # plain prices need never be text
        prices = [str(place) for place in places if not columns_named(header.names[place]).isdisjoint(OHLCV)]
        attempts = [texts | dict.fromkeys(prices, pa.float64()), texts] if prices else attempts
    names = [*map(str, range(len(header.names)))]
    for types in attempts:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(body)[start:]),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=len(body) > 2**20),
                pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=is_quoted),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=types, include_columns=list(types), null_values=[""]
                ),
            ).columns
    return None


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
