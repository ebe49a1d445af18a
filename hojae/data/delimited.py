"""CSV and TSV as people save them: with any common delimiter, and perhaps title rows above the header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hojae.data.errors import InputError
from hojae.data.files import LARGEST_TEXT, suffix_of
from hojae.data.table import HEADER_WITHIN, Request, has_columns


def read_delimited(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    blocks = request.text_of(path)
    text = next(blocks)
    lines = list(islice(io.StringIO(text[:1_000_000], newline=""), HEADER_WITHIN)) or [""]
    delimiters = "\t,;|" if suffix_of(path) == ".tsv" else ",\t;|"
    csv.field_size_limit(2**31 - 1)
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(lines)
        for delimiter in delimiters
    ]
    fitting = [candidate for candidate in candidates if has_columns(candidate[2], request.needed)]
    # The widest wins, so that a title row saying "Headline" is not taken for the header.
    above, delimiter, header = max(fitting or candidates[:4], key=lambda candidate: len(candidate[2]))
    first_row = above + 2

    for body in _whole_rows(path, text[sum(map(len, lines[: above + 1])) :], blocks, delimiter):
        if not body.strip() or not header:
            continue
        if (rows := _split_regular(body, delimiter, len(header))) is None:
            records = _split(path, body, delimiter, first_row, request)
            for number, record in enumerate(records, first_row):
                misplaced = record if len(record) < len(header) else record[len(header) :]
                if fitting and "".join(misplaced).strip():
                    request.on_bad_row(
                        f"{path}, row {number}: {len(record)} cells under {len(header)} headers, in "
                        f"{delimiter.join(record)[:60]!r}; give each row every cell, and quote text that holds "
                        f"{delimiter!r}"
                    )
                    record.clear()
            rows = pd.DataFrame([(record + [""] * len(header))[: len(header)] for record in records], dtype="str")
        yield rows.set_axis(header, axis=1).set_axis(range(first_row, first_row + len(rows)))
        first_row += len(rows)


def _whole_rows(path: Path, text: str, more: Iterator[str], delimiter: str) -> Iterator[str]:
    """Move each cut back to the start of a row, since a quoted cell may span lines."""
    for block in more:
        lines = io.StringIO(text, newline="").readlines()
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        starts = [0, *(reader.line_num for _ in reader)][:-1]
        last_row = max(starts, default=0)
        yield "".join(lines[:last_row])
        text = "".join(lines[last_row:]) + block
        if len(text) > LARGEST_TEXT:
            raise InputError(f"{path} has a row of over {LARGEST_TEXT:,} characters; look for an unclosed quote")
    yield text


def _split_regular(body: str, delimiter: str, width: int) -> pd.DataFrame | None:
    """Ten times faster than `_split`, but only for even rows whose quotes all enclose whole cells."""
    content = pa.scalar(body, pa.large_string())
    cell = rf'(?:"(?:[^"]|"")*"|[^"{delimiter}\r\n]*)'
    if '"' in body and not pc.match_substring_regex(content, rf"^(?:{cell}[{delimiter}\r\n])*{cell}$").as_py():
        return None
    names = [str(place) for place in range(width)]
    try:
        return pyarrow.csv.read_csv(
            content.as_buffer(),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, newlines_in_values='"' in body),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        return None


def _split(path: Path, body: str, delimiter: str, first_row: int, request: Request) -> list[list[str]]:
    records: list[list[str]] = []
    stream, row_start = io.StringIO(body, newline=""), 0
    while True:
        try:
            # Strict, or a headline's unclosed quote would swallow the rows after it.
            for record in csv.reader(stream, delimiter=delimiter, strict=True, skipinitialspace=True):
                records.append(record)
                row_start = stream.tell()
            return records
        except csv.Error:
            if delimiter == "\t":  # TSV is often written with no quoting, and headlines often open with a quote
                return [line.split("\t") for line in re.split("\r\n|\r|\n", body.rstrip("\r\n"))]
        request.on_bad_row(
            f"{path}, row {first_row + len(records)}: a quotation mark does not enclose a whole cell; "
            "put the cell in quotes and double those inside it"
        )
        records.append([])
        stream.seek(row_start)
        row_start += len(stream.readline())
