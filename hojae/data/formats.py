"""Opening CSV, TSV, Excel, JSON, JSON Lines, Parquet and Feather as one kind of table, whole or block by block."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from hojae.data.delimited import read_delimited
from hojae.data.errors import InputError, NothingToReadError
from hojae.data.files import suffix_of
from hojae.data.storage import PathLike, as_path
from hojae.data.table import HEADER_WITHIN, Request, Table, as_text, has_columns

Source = PathLike | pd.DataFrame


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)


def open_table(source: Source, needed: Sequence[str]) -> Table:
    """Read a file or wrap a DataFrame. `needed` names the columns by which the header is recognised."""
    return next(open_blocks(source, needed, None))


def open_blocks(source: Source, needed: Sequence[str], block: int | None) -> Iterator[Table]:
    """As `open_table`, in blocks of about so many characters where the format allows."""
    if isinstance(source, pd.DataFrame):
        return as_tables("the DataFrame", [numbered(source)])
    return open_tables(as_path(source), Request(needed, block, _refuse))


def open_tables(path: Path, request: Request) -> Iterator[Table]:
    """The blocks of a table, in order."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    if suffix_of(path) not in TABLE_FORMATS:
        raise NothingToReadError(f"{path} is of no known format; save it as one of {', '.join(TABLE_FORMATS)}")
    try:
        yield from as_tables(str(path), TABLE_FORMATS[suffix_of(path)](path, request))
    except (pa.ArrowException, CalamineError, OSError, EOFError, LZMAError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as {suffix_of(path)} ({error}); save it again") from None


def as_tables(name: str, frames: Iterable[pd.DataFrame]) -> Iterator[Table]:
    """The frames without their blank rows."""
    has_rows = False
    for cells in frames:
        blank = cells.index
        for place in range(cells.shape[1]):
            column = cells.iloc[:, place].loc[blank]
            blank = blank[(as_text(column) == "" if column.dtype.kind == "O" else column.isna()).to_numpy()]
        if len(blank) < len(cells):
            has_rows = True
            yield Table(name, cells.drop(blank) if len(blank) else cells)
    if not has_rows:
        raise NothingToReadError(f"{name} has no rows; it needs a header and at least one row below it")


def numbered(frame: pd.DataFrame, first_row: int = 1) -> pd.DataFrame:
    if isinstance(frame.index, pd.DatetimeIndex) or any(frame.index.names):
        frame = frame.rename_axis([name or "time" for name in frame.index.names])
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)
    return frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))


def from_arrow(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pd.DataFrame]:
    first_row = 1
    for batch in batches:
        yield numbered(batch.to_pandas(integer_object_nulls=True), first_row)
        first_row += len(batch)


def _refuse(problem: str) -> NoReturn:
    raise InputError(problem)


def _parquet(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    with path.open("rb") as stream, pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False) as file:
        if request.block is None or not file.metadata.num_rows:
            yield from from_arrow([file.read()])
            return
        sample = next(file.iter_batches(100))
        yield from from_arrow(file.iter_batches(min(50_000, 1 + request.block * len(sample) // (1 + sample.nbytes))))


def _feather(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    with path.open("rb") as stream:
        file = pa.ipc.open_file(stream)
        yield from from_arrow(
            [file.read_all()] if request.block is None else map(file.get_batch, range(file.num_record_batches))
        )


def _workbook(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    workbook = CalamineWorkbook.from_path(path)
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
        for name in workbook.sheet_names
    }
    headers = {}
    for name, rows in sheets.items():
        fitting = [number for number, row in enumerate(rows[:HEADER_WITHIN]) if has_columns(row, request.needed)]
        if fitting:
            headers[name] = max(fitting, key=lambda number: sum(cell != "" for cell in rows[number]))
    if len(headers) > 1:
        raise InputError(f"{path}: the sheets {', '.join(headers)} all fit; save the one you mean on its own")
    name, above = next(iter(headers.items()), (workbook.sheet_names[0], 0))
    header, *rows = sheets[name][above:] or [[]]
    # Excel keeps no integers, so the headline 2024 would otherwise read 2024.0.
    cells = [[str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    yield pd.DataFrame(cells, range(above + 2, above + 2 + len(cells)), list(map(str, header)), dtype="str")


def _json(path: Path, request: Request) -> Iterator[pd.DataFrame]:
    """JSON or JSON Lines, under either suffix. Only lines can be read in blocks."""
    blocks = request.text_of(path)
    first = next(blocks)
    if re.search(r"(?m)^\{.*\}\s*^\{", first):
        yield from _json_lines(path, chain([first], blocks), request)
        return
    text, decoder, space = first + "".join(blocks), json.JSONDecoder(), re.compile(r"\s*")
    values, place = [], len(text) - len(text.lstrip())
    while place < len(text):
        try:
            value, place = decoder.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}); mend that line") from None
        values.append(value)
        place = gap.end() if (gap := space.match(text, place)) else place
    records = _records(values[0], request.needed) if len(values) == 1 else values
    yield _frame(path, dict(enumerate(records, 1)), request)


def _json_lines(path: Path, blocks: Iterable[str], request: Request) -> Iterator[pd.DataFrame]:
    first_line = 1
    for block in blocks:
        lines, records = block.split("\n"), {}
        for number, line in enumerate(lines, first_line):
            try:
                records[number] = json.loads(line)
            except (ValueError, RecursionError) as error:
                if line.strip():
                    request.on_bad_row(f"{path}, line {number}: not JSON ({str(error).split(':')[0]}); mend that line")
        yield _frame(path, records, request)
        first_line += len(lines) - 1


def _frame(path: Path, rows: dict[int, Any], request: Request) -> pd.DataFrame:
    for number in [number for number, record in rows.items() if not isinstance(record, dict)]:
        shown = str(rows.pop(number))[:60]
        request.on_bad_row(f"{path}, row {number}: {shown!r} has no field names; write it as an object")
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object)  # a float would round a long id


def _records(value: Any, needed: Sequence[str]) -> list[Any]:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if value and all(isinstance(column, dict | list) for column in value.values()) and has_columns(value, needed):
        return pd.DataFrame({name: pd.Series(column) for name, column in value.items()}).to_dict("records")
    lists = [inner for inner in value.values() if inner and isinstance(inner, list) and isinstance(inner[0], dict)]
    fitting = [inner for inner in lists if has_columns(inner[0], needed)]
    return fitting[0] if len(fitting) == 1 else [value]  # an API's envelope, or a single record


TABLE_FORMATS: dict[str, Callable[[Path, Request], Iterator[pd.DataFrame]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".xlsx": _workbook,
    ".xls": _workbook,
    ".json": _json,
    ".jsonl": _json,
    ".ndjson": _json,
    ".parquet": _parquet,
    ".feather": _feather,
}
