"""Pages, sitemaps and feeds become rows."""

import gzip
import json
from urllib.parse import quote

import pandas as pd
import pytest

import hojae
from tests.corpus.crawl.served import ROBOTS, TEXT, moved, page, rss, sitemap, skipped, typed
from tests.corpus.site import pdf


def test_a_site_becomes_rows_and_each_url_is_asked_once(site, crawl, rows, out):
    korean = quote("/뉴스/속보?말=코인", safe="/?=")
    links = ["/a#top", "a?utm_source=x", "/뉴스/속보?말=코인", korean.lower(), "/r.pdf", "/n.md", "/gone", "/raw"]
    site.pages = {
        "/": page(*links, "/logo.png", "mailto:a@example.com", "ftp://127.0.0.1/x"),
        "/a": page("/", head='<meta property="article:published_time" content="2024-03-05T09:30+09:00">'),
        korean: typed(page().replace("제목", "똠").encode("cp949"), "text/html; charset=euc-kr"),
        "/r.pdf": typed(pdf([(700, TEXT)]), "application/octet-stream"),
        "/n.md": typed(TEXT, "text/markdown"),
        "/raw": moved("/뉴스/속보?말=코인".encode().decode("latin-1")),
    }
    report = crawl(contact="me@example.com")
    assert sorted(site.asked) == sorted([ROBOTS, "/gone", *site.pages])
    assert site.agents == {f"hojae/{hojae.__version__} (corpus crawler; +me@example.com)"}
    assert skipped(report) == {"http_404": 1, "other_type": 1, "bad_url": 1}
    assert json.loads((out / "report.json").read_text("utf-8")) == report
    kept = rows()
    assert list(kept) == ["text", "source", "time", "known_at", "url"]
    assert kept.text.to_dict() == {
        **dict.fromkeys(["/", "/a"], f"제목\n{TEXT}"),
        **dict.fromkeys(["/r.pdf", "/n.md"], TEXT),
        korean: f"똠\n{TEXT}",
    }
    assert set(kept.source) == {site.host}
    assert kept.known_at.dropna().to_dict() == {"/a": pd.Timestamp("2024-03-05 00:30Z")}
    assert kept.time.dtype == kept.known_at.dtype == "datetime64[us, UTC]"


def test_a_corpus_is_built_from_a_crawl(site, crawl, out, build):
    dated = page(head='<meta property="article:published_time" content="2024-03-05T09:30+09:00">')
    site.pages = {"/": page("/dated"), "/dated": dated}
    crawl()
    corpus = build(out)
    assert corpus["dropped"] == {"duplicate": 1}
    assert corpus["rows"][["text", "source", "origin", "time"]].to_numpy().tolist() == [
        [f"제목\n{TEXT}", site.host, f"{site.url}/dated", pd.Timestamp("2024-03-05 00:30Z")]
    ]


def test_robots_txt_leads_to_sitemaps_only_from_the_root(site, crawl, rows):
    news = "</loc><n:news xmlns:n='n'><n:publication_date>2024-03-05T01:00Z</n:publication_date></n:news><loc>"
    site.pages = {
        ROBOTS: f"Sitemap: {site.url}/index",
        "/index": sitemap("/one.gz", "/two.txt", "/index", root="sitemapindex", entry="sitemap"),
        "/one.gz": typed(gzip.compress(sitemap("/a?x=1&y=2", f"/b{news}").encode()), "application/x-gzip"),
        "/two.txt": typed(f"{site.url}/c\n", "text/plain"),
        **dict.fromkeys(["/", "/start", "/a?x=1&y=2", "/b", "/c"], page()),
    }
    assert crawl("/start")["pages"] == 1
    assert crawl(depth=0)["listings"] == 3
    assert set(rows().index) == {"/", "/start", "/a?x=1&y=2", "/b", "/c"}
    assert rows().time.dropna().to_dict() == {"/b": pd.Timestamp("2024-03-05 01:00Z")}


def test_feeds_date_their_pages(site, crawl, rows):
    atom = "<published>2024-01-01T01:00Z</published><updated>2024-02-01T01:00Z</updated>"
    korean = '<?xml version="1.0" encoding="euc-kr"?>' + rss("/hop", "/edited", date="2024-03-05 09:30:00")
    site.pages = {
        "/rss": korean.encode("cp949"),
        "/atom": f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/b"/>{atom}</entry></feed>',
        "/hop": moved("/a"),
        "/edited": page(head='<meta property="article:modified_time" content="2025-01-01T01:00Z">'),
        **dict.fromkeys(["/a", "/b"], page()),
    }
    crawl("/b", "/rss", "/atom", tz="Asia/Seoul")
    assert {path: (f"{row.time:%F %R}", f"{row.known_at:%F %R}") for path, row in rows().iterrows()} == {
        "/a": ("2024-03-05 00:30", "2024-03-05 00:30"),
        "/b": ("2024-01-01 01:00", "2024-02-01 01:00"),
        "/edited": ("2024-03-05 00:30", "2025-01-01 01:00"),
    }


@pytest.mark.parametrize("listing", [rss, sitemap])
def test_xml_entities_are_not_expanded(site, other, crawl, tmp_path, listing):
    (tmp_path / "own").write_text("leak")
    entities = f'<!ENTITY a "leak"><!ENTITY b SYSTEM "{(tmp_path / "own").as_uri()}"><!ENTITY c SYSTEM "{other.url}/c">'
    body = listing("/a", "/&a;", "/&b;", "/&c;").split("\n")[-1]
    site.pages = {"/list": f'<!DOCTYPE x SYSTEM "{other.url}/dtd" [\n{entities}\n]>\n{body}', "/a": page()}
    assert crawl("/list")["pages"] == 1
    assert "leak" not in str(site.asked)
    assert other.asked == []


@pytest.mark.parametrize(
    ("seed", "settings", "message"),
    [
        ("example.com", {}, "neither an http"),
        ("/", {"delay": -1}, "delay"),
        ("/", {"tz": "Seoul"}, "no time zone"),
        ("/", {"hosts": ["a:b"]}, "no host"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(crawl, out, seed, settings, message):
    with pytest.raises(hojae.InputError, match=message):
        crawl(seed, **settings)
    assert not out.exists()


def test_the_command_takes_a_file_of_urls(site, out, tmp_path, python):
    site.pages = {"/a": page("/b")}
    (tmp_path / "urls.txt").write_text(f"# mine\n\n{site.url}/a\n")
    done = python(
        "-m", "hojae", "corpus", "crawl", tmp_path / "urls.txt", "--out", out, "--delay=0", "--depth=0", "--json"
    )
    assert json.loads(done.stdout)["sources"] == {site.host: 1}
    assert site.asked == [ROBOTS, "/a"]
