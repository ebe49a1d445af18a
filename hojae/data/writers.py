"""Writing a table for the user, whole or block by block, in the format that its name asks for."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.rendering import json_objects, to_csv
from hojae.data.storage import digest, new_file

_EXCEL_ROWS, _EXCEL_CELL = 1_048_575, 32_767

Blocks = Iterable[pd.DataFrame]


def check_writable(path: Path) -> None:
    """Refuse an unknown format, or a file that is not exactly one that hojae wrote."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path} names no known format; end it in one of {', '.join(_WRITERS)}")
    if path.exists() and not (path.is_file() and _receipt(path).exists()):
        raise InputError(f"{path} exists and is not as hojae wrote it; name another file or remove it")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    write_blocks([frame], schema_of([frame], path), path)


def schema_of(blocks: Blocks, path: Path | None) -> pa.Schema:
    """Every column of any block, in a type that holds all its values. Refuses what `path`'s format cannot hold."""
    types: dict[Hashable, pa.DataType] = {}
    rows = 0
    for block in blocks:
        rows += len(block)
        if path and path.suffix.lower() == ".xlsx":
            _check_fits_excel(block, rows)
        for name, cells in block.items():
            types[name] = _common_type(types.get(name, pa.null()), cells)
    return pa.schema(types)


def write_blocks(blocks: Blocks, schema: pa.Schema, path: Path) -> None:
    """Only a workbook is held in memory whole."""
    check_writable(path)
    with new_file(path) as scratch:
        _WRITERS[path.suffix.lower()]((_with_columns(block, schema.names) for block in blocks), schema, scratch)
        receipt = _receipt(scratch)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _with_columns(block: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return block if block.columns.tolist() == names else block.reindex(columns=names)


def _receipt(path: Path) -> Path:
    return cache_folder() / "written" / digest(path)


def _common_type(so_far: pa.DataType, cells: pd.Series) -> pa.DataType:
    """A column of JSON can mix types, which Arrow cannot; such a column becomes text."""
    try:
        own = _array(cells).type
        if so_far in (own, pa.null()):
            return own
        return pa.unify_schemas([pa.schema({"": kind}) for kind in (so_far, own)], promote_options="permissive").types[
            0
        ]
    except (pa.ArrowException, OverflowError):
        return pa.large_string()


def _delimited(blocks: Blocks, _: pa.Schema, path: Path, separator: str) -> None:
    with path.open("wb") as file:
        file.writelines(to_csv(block, separator, first=number == 0) for number, block in enumerate(blocks))


def _check_fits_excel(block: pd.DataFrame, rows: int) -> None:
    texts = [block[name].astype("str") for name in block if block[name].dtype.kind == "O"]
    if rows > _EXCEL_ROWS or any((text.str.len() > _EXCEL_CELL).any() for text in texts):
        raise InputError("the result has more rows or longer cells than Excel holds; write .csv or .parquet")


def _excel(blocks: Blocks, schema: pa.Schema, path: Path) -> None:
    from xlsxwriter import Workbook

    frame = pd.concat(blocks)
    with path.open("wb") as file, Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as workbook:
        sheet = workbook.add_worksheet()
        # Never plain `write`, which takes some text for a formula or a link.
        write_as = {"f": sheet.write_number, "b": sheet.write_boolean, "M": sheet.write_datetime}
        for place, name in enumerate(schema.names):
            sheet.write_string(0, place, name)
            cells = _for_excel(frame[name].reset_index(drop=True).dropna().infer_objects())
            write = write_as.get(cells.dtype.kind, sheet.write_string)
            for row, cell in zip((cells.index + 1).tolist(), cells.tolist(), strict=True):
                write(row, place, cell)


def _for_excel(cells: pd.Series) -> pd.Series:
    """Excel has no zones and no infinity, and keeps 15 digits of a number."""
    if (kind := cells.dtype.kind) == "b" or (kind == "M" and cells.dt.tz is None):
        return cells
    if kind in "iuf" and (cells.astype(float).abs() < (float("inf") if kind == "f" else 1e15)).all():
        return cells.astype(float)
    return cells.astype("str")


def _json(blocks: Blocks, _: pa.Schema, path: Path, opening: bytes, between: bytes, closing: bytes) -> None:
    with path.open("wb") as file:
        file.write(opening)
        for number, block in enumerate(block for block in blocks if len(block)):
            file.write(json_objects(block, between)[0 if number else len(between) :])
        file.write(closing)


def _open_parquet(file: Any, schema: pa.Schema) -> Any:
    import pyarrow.parquet as pq

    # Looking for repeats among scores and times takes as long as writing them.
    repetitive = [field.name for field in schema if pa.types.is_large_string(field.type)]
    return pq.ParquetWriter(file, schema, use_dictionary=repetitive)


def _columnar(blocks: Blocks, schema: pa.Schema, path: Path, open_writer: Callable[[Any, pa.Schema], Any]) -> None:
    with path.open("wb") as file, open_writer(file, schema) as writer:
        for block in blocks:
            writer.write_table(pa.table(list(_arrays(block, schema)), schema=schema))


def _arrays(block: pd.DataFrame, schema: pa.Schema) -> Iterator[pa.Array]:
    for field, (_, cells) in zip(schema, block.items(), strict=True):
        if cells.dtype != object and (array := _array(cells)).type == field.type:
            yield array
        elif cells.notna().any():
            yield pa.array(cells.astype("str") if field.type == pa.large_string() else cells, field.type)
        else:
            yield pa.nulls(len(cells), field.type)


def _array(cells: pd.Series) -> pa.Array:
    """`pa.array(cells)`, without its slow look at a plain column of numbers."""
    return pa.array(cells.to_numpy(), from_pandas=True) if cells.dtype == float else pa.array(cells)


_WRITERS: dict[str, Callable[[Blocks, pa.Schema, Path], None]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".xlsx": _excel,
    ".json": partial(_json, opening=b"[", between=b", ", closing=b"]\n"),
    ".jsonl": partial(_json, opening=b"", between=b"\n", closing=b"\n"),
    ".parquet": partial(_columnar, open_writer=_open_parquet),
    ".feather": partial(_columnar, open_writer=pa.ipc.new_file),
}
