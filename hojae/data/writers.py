"""Writing a table for the user, whole or block by block, in the format that its name asks for."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.storage import digest, new_file

_FORMULA = r"^(?:[=@\t\r]|[+-](?![\d.,]*%?$))"  # a signed number is no formula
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
        for name in block:
            types[name] = _common_type(types.get(name, pa.null()), block[name])
    return pa.schema(types)


def write_blocks(blocks: Blocks, schema: pa.Schema, path: Path) -> None:
    """Only a workbook is held in memory whole."""
    check_writable(path)
    with new_file(path) as scratch:
        _WRITERS[path.suffix.lower()]((block.reindex(columns=schema.names) for block in blocks), schema, scratch)
        receipt = _receipt(scratch)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def to_csv(frame: pd.DataFrame, separator: str = ",", first: bool = True) -> bytes:
    """CSV that Korean Excel opens as UTF-8, and in which no text runs as a formula."""

    def defuse(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind != "O":
            return cells
        text = cells.astype("str")
        return text.mask(text.str.contains(_FORMULA), "'" + text)

    safe = frame.apply(defuse) if len(frame) else frame
    header = first and defuse(pd.Series(frame.columns, dtype="str")).tolist()
    text = safe.to_csv(index=False, header=header, sep=separator, lineterminator="\r\n")
    return text.encode("utf-8-sig" if first else "utf-8")


def to_records(frame: pd.DataFrame) -> list[dict]:
    """Rows of plain values for `json`; pandas' own JSON rounds numbers."""
    finite = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(finite, None).to_dict("records")


def _receipt(path: Path) -> Path:
    return cache_folder() / "written" / digest(path)


def _common_type(so_far: pa.DataType, cells: pd.Series) -> pa.DataType:
    """A column of JSON can mix types, which Arrow cannot; such a column becomes text."""
    try:
        schemas = [pa.schema({"": kind}) for kind in (so_far, pa.array(cells).type)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowException, OverflowError):
        return pa.large_string()


def _delimited(blocks: Blocks, _: pa.Schema, path: Path, separator: str) -> None:
    with path.open("wb") as file:
        file.writelines(to_csv(block, separator, first=number == 0) for number, block in enumerate(blocks))


def _check_fits_excel(block: pd.DataFrame, rows: int) -> None:
    texts = [block[name].astype("str") for name in block if block[name].dtype.kind == "O"]
    if rows > _EXCEL_ROWS or any((text.str.len() > _EXCEL_CELL).any() for text in texts):
        raise InputError("the result has more rows or longer cells than Excel holds; write .csv or .parquet")


def _excel(blocks: Blocks, _: pa.Schema, path: Path) -> None:
    frame = pd.concat(blocks)
    # Excel has no zones, and keeps 15 digits of a number.
    as_text = [
        name for name in frame if isinstance(frame[name].dtype, pd.DatetimeTZDtype) or _has_long_ids(frame[name])
    ]
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file:
        frame.astype(dict.fromkeys(as_text, "str")).to_excel(
            file, index=False, engine="xlsxwriter", engine_kwargs={"options": options}
        )


def _has_long_ids(cells: pd.Series) -> bool:
    return any(isinstance(cell, int) and abs(cell) >= 10**15 for cell in cells)


def _json(blocks: Blocks, _: pa.Schema, path: Path, opening: str, between: str, closing: str) -> None:
    rows = (json.dumps(row, ensure_ascii=False, default=str) for block in blocks for row in to_records(block))
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(opening + next(rows, ""))
        file.writelines(between + row for row in rows)
        file.write(closing)


def _columnar(blocks: Blocks, schema: pa.Schema, path: Path, open_writer: Callable[..., pq.ParquetWriter]) -> None:
    with open_writer(str(path), schema) as writer:
        for block in blocks:
            writer.write_table(pa.table(list(_arrays(block, schema)), schema=schema))


def _arrays(block: pd.DataFrame, schema: pa.Schema) -> Iterator[pa.Array]:
    for field in schema:
        cells = block[field.name].astype("str") if field.type == pa.large_string() else block[field.name]
        yield pa.array(cells, field.type) if cells.notna().any() else pa.nulls(len(cells), field.type)


_WRITERS: dict[str, Callable[[Blocks, pa.Schema, Path], None]] = {
    ".csv": partial(_delimited, separator=","),
    ".tsv": partial(_delimited, separator="\t"),
    ".xlsx": _excel,
    ".json": partial(_json, opening="[", between=", ", closing="]\n"),
    ".jsonl": partial(_json, opening="", between="\n", closing="\n"),
    ".parquet": partial(_columnar, open_writer=pq.ParquetWriter),
    ".feather": partial(_columnar, open_writer=pa.ipc.new_file),
}
