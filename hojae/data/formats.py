"""Opening CSV, TSV, Excel, JSON, JSON Lines, Parquet and Feather as one kind of table."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
from python_calamine import CalamineError, CalamineWorkbook

from hojae.data.errors import InputError, NothingToReadError
from hojae.data.storage import PathLike, as_path
from hojae.data.table import Table, as_text, has_columns

Source = PathLike | pd.DataFrame

_HEADER_WITHIN = 30  # rows; titles and notes may stand above the header
_LARGEST_CELL = 2**31 - 1


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    raw = pa.input_stream(str(path)).read()  # unpacks .gz
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp949", "cp1252"]).best()
    if match is None:
        raise InputError(f"{path} is not readable text; save it as UTF-8")
    return str(match).removeprefix("\ufeff")


def open_table(source: Source, needed: Sequence[str]) -> Table:
    """Read a file or wrap a DataFrame. `needed` names the columns by which the header is recognised."""
    if isinstance(source, pd.DataFrame):
        return _table("the DataFrame", _numbered(source))
    path = as_path(source)
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    if suffix_of(path) not in TABLE_FORMATS:
        raise NothingToReadError(f"{path} is of no known format; save it as one of {', '.join(TABLE_FORMATS)}")
    try:
        return _table(str(path), TABLE_FORMATS[suffix_of(path)](path, needed))
    except (pa.ArrowException, CalamineError, OSError) as error:
        raise InputError(f"{path} cannot be read as {suffix_of(path)} ({error}); save it again") from None


def _table(name: str, cells: pd.DataFrame) -> Table:
    blank = cells.index
    for place in range(cells.shape[1]):
        column = cells.iloc[:, place].loc[blank]
        blank = blank[(as_text(column) == "" if column.dtype.kind == "O" else column.isna()).to_numpy()]
    if len(blank) == len(cells):
        raise NothingToReadError(f"{name} has no rows; it needs a header and at least one row below it")
    return Table(name, cells.drop(blank) if len(blank) else cells)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.DatetimeIndex) or any(frame.index.names):
        frame = frame.rename_axis([name or "time" for name in frame.index.names])
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _delimited(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    text = read_text(path)
    lines = list(islice(io.StringIO(text[:1_000_000], newline=""), _HEADER_WITHIN)) or [""]
    delimiters = "\t,;|" if suffix_of(path) == ".tsv" else ",\t;|"
    csv.field_size_limit(_LARGEST_CELL)
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for number, line in enumerate(lines)
        for delimiter in delimiters
    ]
    fitting = [candidate for candidate in candidates if has_columns(candidate[2], needed)]
    # The widest wins, so that a title row saying "Headline" is not taken for the header.
    above, delimiter, header = max(fitting or candidates[:4], key=lambda candidate: len(candidate[2]))
    body = text[sum(map(len, lines[: above + 1])) :]
    if not body.strip() or not header:
        return pd.DataFrame(columns=header)
    first_row = above + 2

    if (rows := _split_regular(body, delimiter, len(header))) is not None:
        return rows.set_axis(header, axis=1).set_axis(range(first_row, first_row + len(rows)))
    records = _split(path, body, delimiter, first_row)
    for number, record in enumerate(records, first_row):
        misplaced = record if len(record) < len(header) else record[len(header) :]
        if fitting and "".join(misplaced).strip():
            raise InputError(
                f"{path}, row {number}: {len(record)} cells under {len(header)} headers, in "
                f"{delimiter.join(record)[:60]!r}; give each row every cell, and quote text that holds {delimiter!r}"
            )
    padded = [(record + [""] * len(header))[: len(header)] for record in records]
    return pd.DataFrame(padded, range(first_row, first_row + len(padded)), header, dtype="str")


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


def _split(path: Path, body: str, delimiter: str, first_row: int) -> list[list[str]]:
    records: list[list[str]] = []
    try:
        # Strict, or a headline's unclosed quote would swallow the rows after it.
        records.extend(
            csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, strict=True, skipinitialspace=True)
        )
    except csv.Error:
        if delimiter == "\t":  # TSV is often written with no quoting, and headlines often open with a quote
            return [line.split("\t") for line in re.split("\r\n|\r|\n", body)]
        raise InputError(
            f"{path}, row {first_row + len(records)}: a quotation mark does not enclose a whole cell; "
            "put the cell in quotes and double those inside it"
        ) from None
    return records


def _workbook(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    workbook = CalamineWorkbook.from_path(path)
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
        for name in workbook.sheet_names
    }
    headers = {}
    for name, rows in sheets.items():
        fitting = [number for number, row in enumerate(rows[:_HEADER_WITHIN]) if has_columns(row, needed)]
        if fitting:
            headers[name] = max(fitting, key=lambda number: sum(cell != "" for cell in rows[number]))
    if len(headers) > 1:
        raise InputError(f"{path}: the sheets {', '.join(headers)} all fit; save the one you mean on its own")
    name, above = next(iter(headers.items()), (workbook.sheet_names[0], 0))
    header, *rows = sheets[name][above:] or [[]]
    # Excel keeps no integers, so the headline 2024 would otherwise read 2024.0.
    cells = [[str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return pd.DataFrame(cells, range(above + 2, above + 2 + len(cells)), list(map(str, header)), dtype="str")


def _json(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    """One or more JSON values in a row, which covers JSON Lines under either suffix."""
    text, decoder, space = read_text(path), json.JSONDecoder(), re.compile(r"\s*")
    values, place = [], len(text) - len(text.lstrip())
    while place < len(text):
        try:
            value, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}); mend that line") from None
        values.append(value)
        place = gap.end() if (gap := space.match(text, place)) else place
    records = _records(values[0], needed) if len(values) == 1 else values
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {number}: {str(record)[:60]!r} has no field names; write it as an object")
    return _numbered(pd.DataFrame(records, dtype=object))  # a float would round a long id


def _records(value: Any, needed: Sequence[str]) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if value and all(isinstance(column, dict | list) for column in value.values()) and has_columns(value, needed):
        return pd.DataFrame({name: pd.Series(column) for name, column in value.items()}).to_dict("records")
    lists = [inner for inner in value.values() if inner and isinstance(inner, list) and isinstance(inner[0], dict)]
    fitting = [inner for inner in lists if has_columns(inner[0], needed)]
    return fitting[0] if len(fitting) == 1 else [value]  # an API's envelope, or a single record


TABLE_FORMATS: dict[str, Callable[[Path, Sequence[str]], pd.DataFrame]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".xlsx": _workbook,
    ".xls": _workbook,
    ".json": _json,
    ".jsonl": _json,
    ".ndjson": _json,
    ".parquet": lambda path, needed: _numbered(
        pd.read_parquet(path, "pyarrow", to_pandas_kwargs={"integer_object_nulls": True})
    ),
    ".feather": lambda path, needed: _numbered(pyarrow.feather.read_feather(path, integer_object_nulls=True)),
}
