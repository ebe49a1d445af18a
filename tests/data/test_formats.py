import gzip
import json
import zipfile

import pandas as pd
import pytest

from hojae import InputError, read_bars, read_labelled, read_news
from hojae.data.formats import open_blocks, open_table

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
    "indented.json": lambda path: NEWS.to_json(path, orient="records", indent=2),
    "split.json": lambda path: NEWS.to_json(path, orient="split"),
    "by-time.json": lambda path: NEWS.set_index("time").to_json(path, orient="index"),
    "indexed.json": lambda path: NEWS.set_index("time").to_json(path),
    "pages.jsonl": lambda path: path.write_text(
        "\n".join(json.dumps({"result": {"list": [row]}, "time": 1}) for row in NEWS.to_dict("records"))
    ),
    "page.xls": lambda path: path.write_bytes(NEWS.to_html(index=False).replace("\\n", "\n").encode("cp949")),
    "text.xls": lambda path: NEWS.to_csv(path, index=False, sep="\t", encoding="cp949"),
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
        ("a.zip", b"PK", "cannot be read as .zip"),
        ("a.csv", b"PK\x03\x04", "is a workbook or an archive under another name"),
        ("a.csv", "title,label\n비트코인이 올랐다,호재\n".encode() + b"\x81,", "line 3: not readable text"),
        ("a.csv", b"time,title,label\n2024-01-01,x,neutral\n2024-01-0", "row 3: 1 cells under 3 headers"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_labelled(tmp_path / name)


def test_headlines_typed_by_hand_keep_their_commas_and_quotes(tmp_path):
    titles = ["SEC, ETF 승인", '"1억 간다" 전망', "# 합계", "Total"]
    (tmp_path / "a.csv").write_bytes("\n".join(["제목", *titles]).encode())
    assert open_table(tmp_path / "a.csv", ["title|body"]).cells["제목"].tolist() == titles


def test_the_braces_in_a_text_are_not_taken_for_the_end_of_its_record(tmp_path):
    rows = [{"title": title, "label": "neutral"} for title in ("a", "b},{c")]
    (tmp_path / "a.json").write_text(json.dumps(rows, separators=",:"))
    assert read_labelled(tmp_path / "a.json").title.tolist() == ["a", "b},{c"]


def test_a_field_that_only_later_records_have_keeps_its_offset(tmp_path):
    first = {"time": "2024-01-01T09:00:01+09:00", "title": "a"}
    (tmp_path / "a.jsonl").write_text(
        f"{json.dumps(first)}\n{json.dumps(first | {'known_at': '2024-01-01T09:00:05+09:00'})}"
    )
    assert read_news(tmp_path / "a.jsonl").known_at.dt.strftime("%T").tolist() == ["00:02:01", "00:00:05"]


def test_korean_that_starts_after_the_first_block_is_not_lost(tmp_path):
    (tmp_path / "a.csv").write_bytes(("title\n" + "Bitcoin rises\n" * 50 + "비트코인 급등\n").encode("cp949"))
    assert list(open_blocks(tmp_path / "a.csv", ["title"], 100))[-1].cells.title.iloc[-1] == "비트코인 급등"


def test_a_zip_of_several_tables_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("one.csv", "two.csv", "__MACOSX/._one.csv"):
            archive.writestr(name, NEWS.to_csv())
    with pytest.raises(InputError, match=r"holds 2 files \(one.csv, two.csv\)"):
        read_news(tmp_path / "a.zip")


@pytest.mark.parametrize(("title", "encoding"), [("돌파", "cp949"), ("Musk’s “café”", "cp1252")])
def test_a_few_words_are_enough_to_tell_the_encoding(tmp_path, title, encoding):
    (tmp_path / "a.csv").write_bytes(("title,label\n" + f"{title},neutral\n" * 3).encode(encoding))
    assert read_labelled(tmp_path / "a.csv").title.tolist() == [title] * 3
