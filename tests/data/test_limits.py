import gzip
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

from hojae import InputError, read_labelled
from hojae.data import files, limits, readers
from hojae.data.text import tidy

ROWS = b"title,label\n" + b"up,bullish\n" * 200_000


def zipped(path, name):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, ROWS)


BOMBS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(ROWS)),
    "a.zip": lambda path: zipped(path, "a.csv"),
    "a.xlsx": lambda path: zipped(path, "xl/sharedStrings.xml"),
    "a.parquet": lambda path: pd.DataFrame({"title": "up", "label": "bullish"}, range(10**6)).to_parquet(path),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_that_unpacks_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 10**5)
    monkeypatch.setattr(files, "LARGEST_EXPANSION", 50)
    BOMBS[name](tmp_path / name)
    with pytest.raises(InputError, match=f"{name} unpacks to over 50 times its size"):
        read_labelled(tmp_path / name)


@pytest.mark.parametrize("is_filled", [True, False])
def test_a_far_corner_of_a_sheet_counts_only_if_it_is_filled(tmp_path, is_filled):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["title", "up"])
        sheet.write_column(0, 1, ["label", "bullish"])
        sheet.write("XFD5000", "x" if is_filled else "", workbook.add_format({"bold": True}))
    if is_filled:
        with pytest.raises(InputError, match="reaches XFD5000"):
            read_labelled(tmp_path / "a.xlsx")
    else:
        assert read_labelled(tmp_path / "a.xlsx").title.tolist() == ["up"]


def test_too_many_columns_and_too_long_a_text_are_refused(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("title,label" + ",x" * limits.MOST_COLUMNS)
    with pytest.raises(InputError, match="over 16,384 columns"):
        read_labelled(tmp_path / "a.csv")
    monkeypatch.setattr(readers, "LARGEST_TEXT", 2**20)
    (tmp_path / "a.csv").write_text(f"title,label\nup,bullish\n{'x' * 2**22},bullish\n")
    with pytest.raises(InputError, match=r"row 3: title 'x{60}' is over 1 MB long"):
        read_labelled(tmp_path / "a.csv")


def test_a_long_run_of_accents_is_sorted_only_in_pieces():
    marks = "\u0301\u0316" * 3200
    assert tidy(f"0{marks}") == "0" + ("\u0316" * 32 + "\u0301" * 32) * 100


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    stated = dict(re.findall(r"`([A-Z_]+)` \| ([\d,]+(?: MiB)?)", page))
    values = {
        name: int(text.removesuffix(" MiB").replace(",", "")) * 2 ** (20 * ("MiB" in text))
        for name, text in stated.items()
    }
    assert values == {name: value for name, value in vars(limits).items() if name.isupper()}
