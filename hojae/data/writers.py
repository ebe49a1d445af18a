"""Writing a table for the user, in the format that its name asks for."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.storage import digest, new_file

_FORMULA = r"^(?:[=@\t\r]|[+-](?![\d.,]*%?$))"  # a signed number is no formula
_EXCEL_ROWS, _EXCEL_CELL = 1_048_575, 32_767


def check_writable(path: Path) -> None:
    """Refuse an unknown format, or a file that is not exactly one that hojae wrote."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path} names no known format; end it in one of {', '.join(_WRITERS)}")
    if path.exists() and not (path.is_file() and _receipt(path).exists()):
        raise InputError(f"{path} exists and is not as hojae wrote it; name another file or remove it")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    check_writable(path)
    with new_file(path) as scratch:
        _WRITERS[path.suffix.lower()](frame, scratch)
        receipt = _receipt(scratch)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def to_csv(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """CSV that Korean Excel opens as UTF-8, and in which no text runs as a formula."""

    def defuse(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind != "O":
            return cells
        text = cells.astype("str")
        return text.mask(text.str.contains(_FORMULA), "'" + text)

    safe = frame.apply(defuse) if len(frame) else frame
    header = defuse(pd.Series(frame.columns, dtype="str")).tolist()
    return safe.to_csv(index=False, header=header, sep=separator, lineterminator="\r\n").encode("utf-8-sig")


def to_records(frame: pd.DataFrame) -> list[dict]:
    """Rows of plain values for `json`; pandas' own JSON rounds numbers."""
    finite = frame.notna() & ~frame.isin([math.inf, -math.inf])
    return frame.astype(object).where(finite, None).to_dict("records")


def _receipt(path: Path) -> Path:
    return cache_folder() / "written" / digest(path)


def _excel(frame: pd.DataFrame, path: Path) -> None:
    texts = [frame[name].astype("str") for name in frame if frame[name].dtype.kind == "O"]
    if len(frame) > _EXCEL_ROWS or any((text.str.len() > _EXCEL_CELL).any() for text in texts):
        raise InputError("the result has more rows or longer cells than Excel holds; write .csv or .parquet")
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


def _json(frame: pd.DataFrame, path: Path, lines: bool) -> None:
    values = to_records(frame) if lines else [to_records(frame)]
    text = "".join(json.dumps(value, ensure_ascii=False, default=str) + "\n" for value in values)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def _one_type_each(frame: pd.DataFrame) -> pd.DataFrame:
    """A column of JSON can mix types, which Arrow cannot; such a column becomes text."""
    frame = frame.copy()
    for name in frame:
        try:
            pa.array(frame[name])
        except (pa.ArrowException, OverflowError):
            frame[name] = frame[name].astype("str")
    return frame


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": lambda frame, path: path.write_bytes(to_csv(frame)),
    ".tsv": lambda frame, path: path.write_bytes(to_csv(frame, "\t")),
    ".xlsx": _excel,
    ".json": lambda frame, path: _json(frame, path, lines=False),
    ".jsonl": lambda frame, path: _json(frame, path, lines=True),
    ".parquet": lambda frame, path: _one_type_each(frame).to_parquet(path, index=False),
    ".feather": lambda frame, path: _one_type_each(frame).to_feather(path),
}
