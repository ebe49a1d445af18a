import bz2
import gzip
import json
import lzma
import os
import sys

import pandas as pd
import pytest

from hojae import InputError, read_labelled
from hojae.corpus.read import pieces
from tests.corpus.archives import tarred, zipped

ONE, TWO = "똠방각하가 비트코인을 샀다는 소식이 전해졌다", "이더리움 재단이 업그레이드 일정을 확정했다고 밝혔다"
PAGE = f"<html><head><meta charset=utf-8></head><body><article><p>{TWO}</p></article></body></html>".encode()


def test_files_without_text_are_named_and_the_rest_are_read(build, tmp_path):
    folder = tmp_path / "pages"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep/up").symlink_to(folder)
    useless = {"a.png": b"\x89PNG", "b.json": b'{"name": 1}', "c.pdf": b"%PDF-", "d.txt": b"", "e.zip": b"PK"}
    useless |= {"f.html": b"<html></html>", "g.txt.gz": b"no", "h.csv": b'title\n"open'}
    for name, content in {**useless, "deep/one.md": f"# {ONE}".encode("cp949"), "two.html": PAGE}.items():
        (folder / name).write_bytes(content)
    for _ in range(2):  # the second time, the corpus itself is in the folder
        corpus = build(folder, out="pages/corpus")
        assert sorted(corpus["rows"][["text", "source", "origin"]].to_numpy().tolist()) == [
            [ONE, "pages", "pages/deep/one.md"],
            [TWO, "pages", "pages/two.html"],
        ]
        assert [problem[:7] for problem in corpus["skipped_files"]] == [f"pages/{name[0]}" for name in useless]
        assert sum(corpus["dropped"].values()) == len(useless)


def test_archives_inside_archives(build, tmp_path):
    inner = tarred({"../../a.txt.gz": gzip.compress(ONE.encode())})
    (tmp_path / "all.zip").write_bytes(zipped({"x/b.html": PAGE, "__MACOSX/x/._b.html": b"\0", "in.tar.xz": inner}))
    corpus = build(tmp_path / "all.zip")
    assert sorted(corpus["rows"].origin) == ["all.zip/in.tar.xz/../../a.txt.gz", "all.zip/x/b.html"]
    assert (corpus["texts"], corpus["skipped_files"]) == ([ONE, TWO], [])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("a.csv", {"encoding": encoding}) for encoding in ("utf-8", "utf-8-sig", "cp949", "utf-16")),
        *((name, {}) for name in ("a.csv.gz", "a.parquet", "a.feather")),
        *((name, {"orient": "records", "lines": True}) for name in ("a.jsonl", "a.json.bz2")),
        ("a.json", {"orient": "records", "indent": 1}),
    ],
)
def test_a_table_read_in_blocks_gives_every_row(build, prose, tmp_path, monkeypatch, name, options):
    monkeypatch.setattr(pieces, "BLOCK", 3_000)
    news = pd.DataFrame(
        {"제목": [f'똠, "{prose(n, 4)}"' for n in range(60)], "본문": [prose(-n, 9, 4) for n in range(1, 61)]}
    )
    getattr(news, f"to_{name.split('.')[1].removesuffix('l')}")(tmp_path / name, **options)
    rows = build(tmp_path / name)["rows"].set_index("text")
    assert sorted(rows.index) == sorted(news.제목 + "\n" + news.본문)
    assert rows.origin[f"{news.제목[59]}\n{news.본문[59]}"] == f"{name}, row {60 + ('csv' in name)}"


def test_a_bad_row_costs_only_itself(build, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": ONE + "\ud83d"}) + '\n{"text": \n[1]\n')
    (tmp_path / "b.csv").write_text(f"id,title\n1,up 1,000\n2,{TWO}\n", "utf-8")
    corpus = build([tmp_path / "a.jsonl", tmp_path / "b.csv"])
    assert (corpus["texts"], corpus["dropped"]) == ([ONE, TWO], {"unreadable": 3})
    assert corpus["samples"]["unreadable"][0]["text"].startswith("a.jsonl, line 2: not JSON")


@pytest.mark.parametrize(("between", "lines"), [("\n", 1), ("\r\n\r\n", 3)])
def test_a_long_text_file_is_a_collection(build, prose, tmp_path, monkeypatch, between, lines):
    monkeypatch.setattr(pieces, "BLOCK", 250_000)
    documents = [prose(seed, 50, lines) for seed in range(1_800 // lines)]
    (tmp_path / "all.txt").write_bytes(between.join(documents).encode())
    assert build(tmp_path / "all.txt")["texts"] == sorted(documents)


def test_a_clock_time_needs_its_zone(build):
    news = pd.DataFrame({"title": [ONE], "time": ["2021.01.07. 오후 4:10"]})
    with pytest.raises(InputError, match="has no time zone"):
        build(news)
    assert build(news, tz="Asia/Seoul")["rows"].time[0] == pd.Timestamp("2021-01-07T07:10Z")


def telegram(local_time, **stamp):
    text = [{"type": "bold", "text": "속보: 비트코인"}, " 급등\n", {"type": "text_link", "text": "원문", "href": "x"}]
    post = {"id": 2, "type": "message", "date": local_time, **stamp, "edited": "2025-01-01T00:00:00", "text": text}
    messages = [
        {"id": 1, "type": "service", "date": local_time, "text": ""},
        post,
        post | {"text": "", "photo": "a.jpg"},
    ]
    return {"name": "코인 속보", "type": "public_channel", "id": 7, "messages": messages}


@pytest.mark.parametrize(
    ("name", "content", "tz"),
    [
        ("result.json", json.dumps(telegram("2024-04-11T09:30:00", date_unixtime="1712795400"), indent=1), None),
        ("result.json", json.dumps(telegram("2024-04-10T20:30:00", date_unixtime="1712795400")), "Asia/Seoul"),
        ("result.json", json.dumps({"chats": {"list": [telegram("2024-04-11T09:30:00")]}}), "Asia/Seoul"),
        (
            "messages.html",
            '<div class="page_header"><div class="text bold">\n코인 속보\n</div></div>'
            '<div class="message default clearfix" id="message2"><div class="pull_right date details" '
            'title="11.04.2024 09:30:00 UTC+09:00">09:30</div><div class="text">\n<strong>속보: 비트코인</strong> '
            '급등<br><a href="x">원문</a></div></div>',
            None,
        ),
    ],
)
def test_a_telegram_post_is_the_same_wherever_it_was_exported(build, tmp_path, name, content, tz):
    (tmp_path / name).write_text(content, "utf-8")
    rows = build(tmp_path / name, tz=tz, until="2024-05-01")["rows"]
    assert rows[["text", "source", "time"]].to_numpy().tolist() == [
        ["속보: 비트코인 급등\n원문", "코인 속보", pd.Timestamp("2024-04-11T00:30Z")]
    ]


def test_an_old_telegram_export_needs_a_zone(build, tmp_path):
    (tmp_path / "result.json").write_text(json.dumps(telegram("2024-04-11T09:30:00")))
    with pytest.raises(InputError, match="has no time zone"):
        build(tmp_path / "result.json")


def test_a_wiki_dump_gives_each_article_as_it_stood(build, tmp_path):
    def page(title, revisions, extra="<ns>0</ns>"):
        dated = (
            f"<revision><timestamp>{y}-05-01T09:00:00Z</timestamp><text>{t}</text></revision>" for y, t in revisions
        )
        return f"<page><title>{title}</title>{extra}{''.join(dated)}</page>"

    dump = (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><siteinfo><dbname>kowiki</dbname></siteinfo>'
        + page("코인", [(2020, f"[[{ONE}]]"), (2023, f"'''{TWO}'''&lt;ref&gt;출처&lt;/ref&gt;")])
        + page("넘겨주기 문서", [(2020, "#넘겨주기 [[코인]]")], '<ns>0</ns><redirect title="코인"/>')
        + page("토론:코인", [(2020, "토론하는 글입니다")], "<ns>1</ns>")
    ).encode()
    path = tmp_path / "kowiki-pages1.xml-p1p9.bz2"
    path.write_bytes(bz2.compress(dump) + bz2.compress(b"</mediawiki>"))  # in several streams, as Wikimedia's are
    assert build(path)["rows"][["text", "source"]].to_numpy().tolist() == [[f"코인\n{TWO}", "kowiki"]]
    assert build(path, until="2022-01-01")["texts"] == [f"코인\n{ONE}"]
    path.write_bytes(bz2.compress(dump))
    corpus = build(path)
    assert (corpus["documents"], "damaged after page 3" in corpus["skipped_files"][0]) == (1, True)


def test_stray_quotes_structures_and_cut_characters_cost_one_row(build, tmp_path):
    (tmp_path / "a.csv").write_text(f'id,title\n1,"간다" 전망\n2,"열린 따옴표\n3,{ONE}\n', "utf-8")
    rows = f'{{"text": ["a"]}}\n{{"text": "{TWO}"}}\n{{"text": "잘림'.encode()[:-1]
    (tmp_path / "b.jsonl.xz").write_bytes(lzma.compress(rows))
    corpus = build([tmp_path / "a.csv", tmp_path / "b.jsonl.xz"])
    assert (corpus["texts"], corpus["dropped"]) == ([ONE, TWO], {"unreadable": 3, "too_short": 1})


def test_a_damaged_member_costs_only_itself(build, tmp_path):
    content = bytearray(zipped({"a.txt": ONE, "b.txt": TWO}))
    content[40] ^= 1
    (tmp_path / "all.zip").write_bytes(content)
    corpus = build(tmp_path / "all.zip")
    assert (corpus["texts"], corpus["skipped_files"][0][:13]) == ([TWO], "all.zip/a.txt")


def test_rows_may_name_their_fields_differently(build, prose):
    rows = [
        {"title": "제목", "body": prose(0), "published_at": "2020-01-01T09:00Z"},
        {"title": "제목", "content": prose(1)},
        {"text": prose(2), "summary": "요약"},
        {"text": prose(3), "date": "2025-01-01"},
    ]
    corpus = build(pd.DataFrame(rows), until="2024-01-01", keep_undated=True)
    assert corpus["texts"] == sorted([f"제목\n{prose(0)}", f"제목\n{prose(1)}", prose(2)])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_noisy_cp949_file_with_a_cp949_name(build, tmp_path):
    post = "ㅋㅋㅋ 비트 떡상!!! ★☆★☆ 가즈아~~~ ▲▲ 1억 간다!!! ㅠㅠ"
    (path := tmp_path / os.fsdecode("글.csv".encode("cp949"))).write_bytes(f"title,label\n{post},호재".encode("cp949"))
    assert build(path)["texts"] == read_labelled(path).title.tolist() == [post]


@pytest.mark.parametrize("encoding", ["cp949", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(build, tmp_path, encoding):
    (folder := tmp_path / "내 문서").mkdir()
    contents = {
        "메모 1.TXT": f"메모\n\n{ONE}\n",
        "글.md": f"---\ntitle: 첫 글\n---\n\n**{TWO}**\n\n```\ncode\n```\n",
        "쪽.htm": "<HTML><BODY><P>웹 쪽에서 똠방각하를\n만났다.<o:p></o:p></P></BODY></HTML>",
    }
    for name, content in contents.items():
        (folder / name).write_text(content, encoding, newline="\r\n")
    assert build(folder)["texts"] == [f"메모\n{ONE}", "웹 쪽에서 똠방각하를 만났다.", f"첫 글\n{TWO}"]


def test_files_of_one_row_keep_their_own_names_and_times(build, prose, tmp_path):
    (folder := tmp_path / "articles").mkdir()
    times = {"a.json": "2024-01-01T09:00Z", "b.json": "2024-01-02T18:00+09:00", "c.json": None}
    for name, time in times.items():
        (folder / name).write_text(json.dumps({"content": prose(name), "time": time}))
    rows = build(folder)["rows"].sort_values("origin")
    assert rows[["origin", "text"]].to_numpy().tolist() == [[f"articles/{name}, row 1", prose(name)] for name in times]
    assert rows.time.tolist() == [pd.Timestamp("2024-01-01T09:00Z"), pd.Timestamp("2024-01-02T09:00Z"), pd.NaT]

    (folder / "b.json").write_text(json.dumps({"content": ONE, "time": "2024-01-02 18:00"}))
    with pytest.raises(InputError, match=r"articles/b.json, row 1: .* has no time zone"):
        build(folder)


def test_times_saved_as_an_index_without_a_name(build, tmp_path):
    pd.DataFrame({"title": [ONE]}, pd.to_datetime(["2024-01-01T09:00Z"])).to_csv(tmp_path / "a.csv")
    assert build(tmp_path / "a.csv")["rows"].time.tolist() == [pd.Timestamp("2024-01-01T09:00Z")]
