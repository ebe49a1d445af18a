import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from hojae import InputError
from hojae.data.rendering import to_csv, to_records
from hojae.data.writers import schema_of, write_blocks, write_table

MIXED = pd.DataFrame(
    {
        "text": ['a,"b"\\', "줄\n바꿈\t\x01", None, ""],
        "score": [1.0, 0.1 + 0.2, np.nan, 1e9],
        "count": [1, 2, 3, 2**60 + 1],
        "flag": [True, False, True, False],
        "time": pd.to_datetime([0, 60, None, 86_400], unit="s", utc=True),
        "any": [1, "two", None, [3, {"x": 4}]],
    }
)


def test_csv_is_what_pandas_would_write():
    assert to_csv(MIXED) == MIXED.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def test_numbers_of_any_size_come_back_exactly():
    values = np.random.default_rng(0).integers(-999, 999, 600) * 10.0 ** np.arange(-30, 30).repeat(10)
    assert [float(line) for line in to_csv(pd.DataFrame({"x": values})).split()[1:]] == values.tolist()


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_json_holds_the_records(tmp_path, suffix):
    frame, path = MIXED.assign(endless=np.inf), tmp_path / f"a{suffix}"
    write_blocks([frame[:0], frame[:1], frame[1:]], schema_of([frame], path), path)
    written = json.loads(path.read_bytes()) if suffix == ".json" else [*map(json.loads, io.BytesIO(path.read_bytes()))]
    assert written == json.loads(json.dumps(to_records(frame), default=str))


def test_a_workbook_keeps_long_ids_and_zones_as_text(tmp_path):
    write_table(MIXED, tmp_path / "a.xlsx")
    last = (
        CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()[-1]
    )
    assert last == ["", 1e9, str(2**60 + 1), False, "1970-01-02 00:00:00+00:00", "[3, {'x': 4}]"]


def test_a_table_replaces_only_what_hojae_wrote(tmp_path):
    write_table(pd.DataFrame({"a": [1]}), tmp_path / "a.csv")
    write_table(pd.DataFrame({"a": [2]}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").a.tolist() == [2]
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="not as hojae wrote it"):
        write_table(pd.DataFrame({"a": [3]}), tmp_path / "a.csv")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    frame = pd.DataFrame({"=title": ["=1+1", "-5% 급락", "-3.2", "{=1+1}"], "score": -0.5})
    write_table(frame, tmp_path / "a.csv")
    write_table(frame, tmp_path / "a.xlsx")
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["'=title", "'=1+1", "'-5% 급락", "-3.2", "{=1+1}"]
    assert rows[1][1] == "-0.5"
    sheet = CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[0] for row in sheet] == ["=title", *frame["=title"]]
