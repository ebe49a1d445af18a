"""Numbers as spreadsheets and price sites write them: 1,234.5, 1.234,5, ₩1,234 and 1.2K."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hojae.data.table import Table, as_text

_WITH_POINT = r"-?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"
_WITH_COMMA = r"-?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"
_MULTIPLIERS = {"K": 1e3, "M": 1e6, "B": 1e9}


def read_numbers(table: Table, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """The columns as finite floats. They are read together because a file has one decimal mark."""
    try:
        numbers = {name: _plain(cells) for name, cells in columns.items()}
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        numbers = _formatted(columns)
    for name, values in numbers.items():
        table.refuse(columns[name], ~np.isfinite(values), "is not a number; mend the cell or remove the row")
    return pd.DataFrame(numbers, table.cells.index)


def _plain(cells: pd.Series) -> np.ndarray:
    return pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _formatted(columns: dict[str, pd.Series]) -> dict[str, np.ndarray]:
    texts = {
        name: as_text(cells).str.replace("[ \u00a0\u202f$₩€£원]", "", regex=True) for name, cells in columns.items()
    }
    digits = {name: text.str.replace("[KMB]$", "", regex=True) for name, text in texts.items()}
    # 1,234 fits both marks and is read the Korean way unless cells such as 12,5 or 1.234,5 settle it.
    fits = [sum(text.str.fullmatch(form).sum() for text in digits.values()) for form in (_WITH_POINT, _WITH_COMMA)]
    form, grouping = (_WITH_COMMA, ".") if fits[1] > fits[0] else (_WITH_POINT, ",")
    numbers = {}
    for name, text in digits.items():
        plain = text.where(text.str.fullmatch(form)).str.replace(grouping, "").str.replace(",", ".")
        multiplier = texts[name].str[-1:].map(_MULTIPLIERS).fillna(1.0)
        numbers[name] = (pd.to_numeric(plain, errors="coerce") * multiplier).to_numpy(float)
    return numbers
