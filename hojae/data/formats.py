"""Opening CSV, TSV, Excel, JSON, JSON Lines, Parquet and Feather as one kind of table, whole or block by block."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hojae.data.delimited import read_delimited
from hojae.data.errors import InputError, NothingToReadError
from hojae.data.files import check_expansion, is_packed, read_bytes, sole_member, suffix_of
from hojae.data.frames import cells_of
from hojae.data.json_tables import read_json_table
from hojae.data.layout import data_of, name_candles, numbered
from hojae.data.storage import PathLike, as_path
from hojae.data.strings import STRING
from hojae.data.table import Request, Table
from hojae.data.workbooks import read_old_workbook, read_workbook

Source = PathLike | pd.DataFrame


def as_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)


def open_table(source: Source, needed: Sequence[str], optional: Sequence[str] | None = None) -> Table:
    """Read a file or wrap a DataFrame. `needed` names the columns by which the header is recognised.

    A caller that names the `optional` columns as well lets the reader pass over all others.
    """
    return next(_open(source, Request(needed, optional=optional)))


def open_blocks(source: Source, needed: Sequence[str], block: int | None) -> Iterator[Table]:
    """As `open_table`, in blocks of about so many characters where the format allows."""
    return _open(source, Request(needed, block))


def _open(source: Source, request: Request) -> Iterator[Table]:
    if isinstance(source, pd.DataFrame):
        cells = numbered(source)
        if (names := name_candles(header := cells.columns.tolist(), request.needed)) is not header:
            cells.columns = pd.Index(names)
        return _with_data("the DataFrame", [Table("the DataFrame", cells)], request.needed)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a {type(source).__name__} is no table; give a file's path or a DataFrame")
    return open_tables(as_path(source), request)


def open_tables(path: Path, request: Request) -> Iterator[Table]:
    """The blocks of a table, in order."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path")
    suffix = suffix_of(path)
    try:
        suffix = Path(sole_member(path)).suffix.lower() if suffix == ".zip" else suffix
        if suffix not in TABLE_FORMATS:
            raise NothingToReadError(f"{path} is of no known format; save it as one of {', '.join(TABLE_FORMATS)}")
        yield from _with_data(str(path), TABLE_FORMATS[suffix](path, request), request.needed)
    except (pa.ArrowException, OSError, EOFError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as {suffix} ({error}); save it again") from None


def as_tables(name: str, frames: Iterable[pd.DataFrame]) -> Iterator[Table]:
    """The frames without their blank rows."""
    return _with_data(name, (Table(name, frame) for frame in frames), ())


def _with_data(name: str, tables: Iterable[Table], needed: Sequence[str]) -> Iterator[Table]:
    has_rows = False
    for table in tables:
        if len((table := data_of(table, needed)).cells):
            has_rows = True
            yield table
    if not has_rows:
        raise NothingToReadError(f"{name} has no rows; it needs a header and at least one row below it")


def from_arrow(batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[pd.DataFrame]:
    first_row = 1
    for batch in batches:
        yield numbered(batch.to_pandas(integer_object_nulls=True), first_row)
        first_row += len(batch)


def _seekable(path: Path) -> pa.NativeFile:
    return pa.BufferReader(read_bytes(path)) if is_packed(path) else pa.OSFile(os.fsencode(path))


def _parquet(path: Path, request: Request) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with (
        _seekable(path) as stream,
        pq.ParquetFile(stream, buffer_size=2**20 * bool(request.block), pre_buffer=False) as file,
    ):
        about = file.metadata
        if request.block is not None and about.num_rows:
            sample = next(file.iter_batches(100))
            batches = file.iter_batches(min(50_000, 1 + request.block * len(sample) // (1 + sample.nbytes)))
            yield from (Table(str(path), frame) for frame in from_arrow(batches))
            return
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_expansion(path, stream.size(), max(unpacked, about.num_rows * about.num_columns))
        names = file.schema_arrow.names
        used = [names[place] for place in request.places_in(names)]
        yield _whole(path, file.read(used if used != names else None, use_threads=unpacked > 2**18), request)


def _feather(path: Path, request: Request) -> Iterator[Table]:
    with _seekable(path) as stream:
        file = pa.ipc.open_file(stream)
        if request.block is None:
            yield _whole(path, file.read_all(), request)
        else:
            batches = map(file.get_batch, range(file.num_record_batches))
            yield from (Table(str(path), frame) for frame in from_arrow(batches))


def _whole(path: Path, table: pa.Table, request: Request) -> Table:
    """Restoring the types and the index that pandas recorded takes longer than reading a small file."""
    is_plain = all(kind in _PLAIN_TYPES for kind in table.schema.types) and table.num_columns
    if request.optional is None or not is_plain or any(name.startswith(("(", "__")) for name in table.column_names):
        return Table(str(path), next(from_arrow([table])))
    columns = [column.cast(STRING) if column.type == pa.string() else column for column in table.columns]
    return Table(str(path), cells_of(columns, table.column_names, 1))


_PLAIN_TYPES = [
    STRING, pa.float64(), *(pa.timestamp(unit, "UTC") for unit in ("us", "ns", "ms")), pa.string(), pa.int64()
]  # fmt: skip
TABLE_FORMATS: dict[str, Callable[[Path, Request], Iterator[Table]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,  # Excel's "Unicode Text"
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".xls": read_old_workbook,
    ".ods": read_workbook,
    ".json": read_json_table,
    ".jsonl": read_json_table,
    ".ndjson": read_json_table,
    ".parquet": _parquet,
    ".feather": _feather,
}
