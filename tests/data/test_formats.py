import gzip
import json

import pandas as pd
import pytest

from hojae import InputError, read_bars, read_labelled, read_news

NEWS = pd.DataFrame(
    {
        "time": ["2024-01-02T09:00:00+09:00", "2024-01-02T10:30:00+09:00"],
        "title": ['"비트코인 간다"…똠방각하, 또 낙관론', "NA"],
        "body": ["첫 줄, 그리고\n둘째 줄", ""],
        "label": ["bullish", "neutral"],
    }
).assign(open=[10.0, 11.0], high=[12.0, 11.5], low=[9.0, 10.0], close=[11.0, 10.5], volume=[5.0, 0.0])

WRITERS = {
    "a.csv": lambda path: NEWS.to_csv(path, index=False),
    "bom.CSV": lambda path: NEWS.to_csv(path, encoding="utf-8-sig", lineterminator="\r\n"),
    "ragged.csv": lambda path: path.write_bytes(f"{NEWS.to_csv(index=False)} \n".encode()),
    "cp949.csv": lambda path: NEWS.to_csv(path, index=False, encoding="cp949"),
    "semicolons.csv": lambda path: NEWS.to_csv(path, index=False, sep=";", decimal=","),
    "titled.csv": lambda path: path.write_bytes(f"Title\n\n{NEWS.to_csv(index=False)}\n,,\n".encode()),
    "newest-first.csv.gz": lambda path: NEWS[::-1].to_csv(path, index=False),
    "a.tsv": lambda path: NEWS.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "a.xlsx": lambda path: NEWS.to_excel(path, index=False, startrow=2, engine="xlsxwriter"),
    "a.json": lambda path: NEWS.to_json(path, orient="records"),
    "columns.json": lambda path: NEWS.to_json(path),
    "envelope.json": lambda path: path.write_text(json.dumps({"ok": 1, "data": NEWS.to_dict("records")})),
    "a.jsonl": lambda path: NEWS.to_json(path, orient="records", lines=True),
    "a.parquet": lambda path: NEWS.set_index("time").to_parquet(path),
    "a.feather": lambda path: NEWS.to_feather(path),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("read", [read_news, read_labelled, read_bars])
def test_every_format_gives_the_same_rows(tmp_path, name, read):
    WRITERS[name](tmp_path / name)
    pd.testing.assert_frame_equal(read(tmp_path / name), read(NEWS))


def test_an_unquoted_tsv_keeps_the_quotes_of_its_headlines(tmp_path):
    (tmp_path / "a.tsv").write_bytes('title\tlabel\n"1억 간다" 전망\t호재\n"열린 따옴표\t중립\n끝\t악재\n'.encode())
    assert read_labelled(tmp_path / "a.tsv").title.tolist() == ['"1억 간다" 전망', '"열린 따옴표', "끝"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "has no rows"),
        ("a.csv", b"title,label\n", "has no rows"),
        ("a.csv", b"name,label\nx,neutral\n", r"no title column among \[name, label\]"),
        ("a.csv", b"title,label\nx,neutral\nup 1,000,bullish\n", "row 3: 3 cells under 2 headers"),
        ("a.csv", b'title,label\n"open,neutral\nnext,neutral\n', "row 2: a quotation mark"),
        ("a.csv", b"title,title,label\nx,y,neutral\n", "two columns are named 'title'"),
        ("a.csv", b"title,label\nx,neutral\n\ny,1\n", "row 4: label '1' is no label"),
        ("a.jsonl", b'{"title": "x", "label": "neutral"}\n{"title": \n', "line 2: not JSON"),
        ("a.json", b'[{"title": {"rendered": "x"}, "label": "neutral"}]', "row 1: .* is a structure"),
        ("a.json", b"[[1, 2]]", "row 1: .* has no field names"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 999)[:-12], "cannot be read"),
        ("a.parquet", b"not parquet", "cannot be read as .parquet"),
        ("a.xlsx", b"not a workbook", "cannot be read as .xlsx"),
        ("a.docx", b"", "no known format"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labelled(tmp_path / name)
