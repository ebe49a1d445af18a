"""Writing a table for the user, in the format that its name asks for."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.storage import digest, new_file

_FORMULA = r"^(?:[=@\t\r]|[+-](?![\d.,]*$))"  # a signed number is no formula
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


def _receipt(path: Path) -> Path:
    return cache_folder() / "written" / digest(path)


def _excel(frame: pd.DataFrame, path: Path) -> None:
    texts = [frame[name].astype("str") for name in frame if frame[name].dtype.kind == "O"]
    if len(frame) > _EXCEL_ROWS or any((text.str.len() > _EXCEL_CELL).any() for text in texts):
        raise InputError("the result has more rows or longer cells than Excel holds; write .csv or .parquet")
    zoned = {name: "str" for name in frame if isinstance(frame[name].dtype, pd.DatetimeTZDtype)}
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file:
        frame.astype(zoned).to_excel(file, index=False, engine="xlsxwriter", engine_kwargs={"options": options})


def _json(frame: pd.DataFrame, path: Path, lines: bool) -> None:
    frame.to_json(path, orient="records", lines=lines, force_ascii=False, date_format="iso")


def _one_type_each(frame: pd.DataFrame) -> pd.DataFrame:
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]).startswith("mixed")]
    return frame.astype(dict.fromkeys(mixed, "str"))


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    ".csv": lambda frame, path: path.write_bytes(to_csv(frame)),
    ".tsv": lambda frame, path: path.write_bytes(to_csv(frame, "\t")),
    ".xlsx": _excel,
    ".json": lambda frame, path: _json(frame, path, lines=False),
    ".jsonl": lambda frame, path: _json(frame, path, lines=True),
    ".parquet": lambda frame, path: _one_type_each(frame).to_parquet(path, index=False),
    ".feather": lambda frame, path: _one_type_each(frame).to_feather(path),
}
