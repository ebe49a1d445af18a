"""Where the rows and cells of delimited text end, when quotes may span lines, or be stray."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from hojae.data.errors import InputError
from hojae.data.layout import Header, is_note
from hojae.data.limits import LARGEST_TEXT
from hojae.data.strings import places_of
from hojae.data.table import Request


def whole_rows(path: Path, content: memoryview, more: Iterator[memoryview], delimiter: str) -> Iterator[memoryview]:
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
    if cut and is_well_quoted(codes[:cut], quotes[:before], delimiter):
        return cut
    lines = content.splitlines(keepends=True)
    reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter, skipinitialspace=True)
    starts = [0]
    with suppress(csv.Error):  # a cell past the limit, which the caller refuses
        starts += [reader.line_num for _ in reader][:-1]
    return sum(map(len, lines[: starts[-1]]))


def is_well_quoted(codes: np.ndarray, quotes: np.ndarray, delimiter: str) -> bool:
    """Whether every quotation mark opens a cell, closes one, or is doubled inside one."""
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{delimiter}"\r\n'.encode())] = True
    beside = (codes.take(places, mode="clip") for places in (quotes[::2] - 1, quotes[1::2] + 1))
    return len(quotes) % 2 == 0 and all(may_adjoin[neighbours].all() for neighbours in beside)


def split_rows(
    path: Path, body: str, delimiter: str, first_row: int, header: Header, request: Request
) -> list[list[str]]:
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
