import gzip
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from urllib.parse import quote

import pandas as pd
import pytest

import hojae
from hojae.corpus.crawl import output, schedule
from hojae.corpus.crawl.urls import Scope, canonical
from hojae.data.storage import check_intact
from tests.corpus.site import Reply, Site, pdf

TEXT = "비트코인 가격이 크게 올랐다고 거래소가 밝혔다."
ROBOTS = "/robots.txt"


def page(*links, head=""):
    anchors = "".join(f'<li><a href="{link}">다음</a></li>' for link in links)
    return f"<html><head><title>제목</title>{head}</head><body><ul>{anchors}</ul><p>{TEXT}</p></body></html>"


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?>\n<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def rss(*urls, date="Tue, 05 Mar 2024 09:30:00 +0900"):
    items = "".join(f"<item><title>똠</title><link>{url}</link><pubDate>{date}</pubDate></item>" for url in urls)
    return f'<rss version="2.0"><channel>{items}</channel></rss>'


def moved(url):
    return Reply(status=302, headers={"Location": url})


def typed(body, content_type, **headers):
    return Reply(body, headers={"Content-Type": content_type, **headers})


def skipped(report):
    return {reason: urls["count"] for reason, urls in report["skipped"].items()}


def gaps(site):
    return [later - earlier for earlier, later in itertools.pairwise(site.times)]


@pytest.fixture
def site():
    with Site() as server:
        yield server
        server.shutdown()


@pytest.fixture
def other():
    with Site() as server:
        yield server
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def crawl(site, out, monkeypatch):
    """Crawl from these paths or URLs, after forgetting what the site was asked before."""
    monkeypatch.setattr(schedule, "_LEAST_BACKOFF", 0.01)

    def run(*seeds, **settings):
        site.asked.clear()
        urls = [site.url + seed if seed.startswith("/") else seed for seed in seeds or ["/"]]
        return hojae.crawl(urls, out, **{"delay": 0} | settings)

    return run


@pytest.fixture
def rows(site, out):
    """The pages kept, by path."""

    def read():
        names = [name for name in check_intact(out, "crawl", "*.parquet")["files"] if name.endswith(".parquet")]
        frame = pd.concat(pd.read_parquet(out / name) for name in names)
        assert frame.url.is_unique
        return frame.set_index(frame.url.str.removeprefix(site.url).rename(None))

    return read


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


def test_robots_txt_holds_for_links_redirects_and_listings(site, crawl):
    rules = "\ufeffUser-agent: hojae\nDisallow: /no\nDisallow: /비밀\nAllow: /no/but\n\nUser-agent: *\nDisallow: /\n"
    site.pages = {
        ROBOTS: moved("/rules"),
        "/rules": f"{rules}Sitemap: {site.url}/no/map",
        "/": page("/no/1", "/x/%2e%2e/no/2", "/비밀", "/no/but", "/hop"),
        "/hop": moved("/no/3"),
        "/no/but": page(),
    }
    assert skipped(crawl("/", "/no/feed")) == {"robots_txt": 6}
    assert site.asked == [ROBOTS, "/rules", "/", "/no/but", "/hop"]


@pytest.mark.parametrize("status", [429, 500])
def test_a_failing_robots_txt_allows_nothing_until_it_recovers(site, crawl, status):
    site.pages = {ROBOTS: Reply(status=status), "/": page()}
    with pytest.raises(hojae.InputError, match=f"robots.txt gave http_{status}"):
        crawl(retries=1)
    assert site.asked == [ROBOTS, ROBOTS]
    site.pages[ROBOTS] = Reply(status=403)
    assert crawl()["pages"] == 1


def test_noindex_and_nofollow(site, crawl, rows):
    site.pages = {
        "/": page("/meta", "/header", "/theirs", "/closed").replace(
            "<ul>", '<a rel="nofollow" href="/never">x</a><ul>'
        ),
        "/meta": page("/a", head='<meta name="ROBOTS" content="NOINDEX, follow">'),
        "/header": Reply(page("/never"), headers={"X-Robots-Tag": "hojae: none"}),
        "/theirs": Reply(page(), headers={"X-Robots-Tag": "max-image-preview: none, otherbot: nofollow, noindex"}),
        "/closed": page("/never", head='<meta name="robots" content="nofollow">'),
        "/a": page(),
    }
    assert skipped(crawl()) == {"noindex": 2}
    assert set(rows().index) == {"/", "/theirs", "/closed", "/a"}


@pytest.mark.parametrize(("rule", "delay"), [("", 0.1), ("Crawl-delay: 0.1", 0), ("Request-rate: 10/1s", 0.01)])
def test_requests_to_a_host_are_spaced(site, crawl, rule, delay):
    site.pages = {ROBOTS: f"User-agent: *\n{rule}", "/": moved("/a"), "/a": page()}
    crawl(delay=delay)
    assert len(site.asked) == 3
    assert min(gaps(site)) >= 0.1


def test_hosts_are_crawled_at_once(site, other, crawl):
    both = threading.Barrier(2, timeout=10)
    site.pages = other.pages = {"/": lambda: (both.wait(), page())[1]}
    assert crawl("/", other.url, retries=0)["sources"] == {site.host: 1, other.host: 1}


@pytest.mark.parametrize(
    ("status", "headers"), [(429, {"Retry-After": "1"}), (503, {"Date": formatdate(0), "Retry-After": formatdate(1)})]
)
def test_retry_after_holds_the_whole_host(site, crawl, status, headers):
    site.pages = {"/a": [Reply(status=status, headers=headers), page()], "/b": page()}
    assert crawl("/a", "/b")["pages"] == 2
    assert site.asked == [ROBOTS, "/a", "/a", "/b"]
    assert gaps(site)[1] >= 1


def test_a_long_retry_after_outlasts_the_run(site, crawl):
    later = Reply(status=429, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    site.pages = {"/": page("/a", "/b"), "/a": later}
    assert skipped(crawl()) == {"asked_to_wait": 2}
    assert site.asked == [ROBOTS, "/", "/a"]
    assert "not to be asked before" in crawl()["notes"][0]
    assert site.asked == []


def test_retries_back_off_and_a_failing_host_is_left(site, crawl):
    paths = [f"/{number}" for number in range(10)]
    site.pages = {"/": page(*paths, "/last"), "/last": page(), **dict.fromkeys(paths, Reply(status=500))}
    crawl(retries=2, max_wait=0.02)
    assert site.asked == [ROBOTS, "/", *sorted(paths * 3)]
    assert min(gaps(site)[2:]) >= 0.02
    assert crawl(retries=0, max_wait=0.05)["new_pages"] == 1


def test_other_hosts_are_named_and_never_asked(site, other, crawl):
    site.pages = {
        ROBOTS: f"Sitemap: {other.url}/map",
        "/": page(f"{other.url}/link", f"http://{site.host}@{other.host}/disguised", "/hop", "/rss", "/map"),
        "/hop": moved(f"//{other.host}/moved"),
        "/rss": rss(f"{other.url}/entry"),
        "/map": sitemap(f"{other.url}/listed"),
    }
    other.pages = {"/link": page()}
    assert crawl()["other_hosts"] == {other.host: 6}
    assert other.asked == []
    assert crawl(hosts=[other.host])["sources"] == {site.host: 1, other.host: 1}


def test_a_robots_txt_on_another_host_needs_that_host(site, other, crawl):
    site.pages = {ROBOTS: moved(other.url + ROBOTS), "/": page("/no")}
    other.pages = {ROBOTS: "User-agent: *\nDisallow: /no"}
    with pytest.raises(hojae.InputError, match=f"--host {other.host}"):
        crawl()
    assert (site.asked, other.asked) == ([ROBOTS], [])
    assert crawl(hosts=[other.host])["skipped"]["robots_txt"]["samples"] == [f"{site.url}/no"]


def test_urls_have_one_spelling_and_https_is_never_given_up():
    assert canonical("HTTP://한글.example:80/a/../%7Eb c%?gclid=1&q=%b0%a1#x") == (
        "http://xn--bj0bj06e.example/~b%20c%25?q=%B0%A1"
    )
    assert {canonical(link) for link in ("file:///a", "http://", "http://[", "http://a:99999/", "a.example")} == {None}
    scope = Scope(["https://a.example/", "http://b.example/", "https://b.example/x"], ())
    assert scope.hosts == ["a.example", "b.example"]
    assert [scope.secured(f"http://{host}/") for host in scope.hosts] == ["https://a.example/", "http://b.example/"]


def test_what_is_too_large_slow_or_foreign_is_dropped(site, crawl, rows):
    def drip():
        while True:
            yield b"<p>x</p>"
            time.sleep(0.02)

    large = page().encode() + b" " * 100_000
    site.pages = {
        "/stated": large,
        "/endless": Reply(itertools.repeat(b"<p>" * 1000)),
        "/packed": typed(gzip.compress(large), "text/html", **{"Content-Encoding": "gzip"}),
        "/map.gz": typed(gzip.compress(sitemap().encode() + b" " * 100_000), "application/gzip"),
        "/video": typed(drip(), "video/mp4"),
        "/blob": typed(itertools.repeat(b"\0" * 1000), "application/octet-stream"),
        "/drip": Reply(drip()),
        "/cut": Reply(iter([page().encode()]), headers={"Content-Length": 5000}),
        "/bad.pdf": typed(b"%PDF-1.4", "application/pdf"),
        "/loop": moved("/back"),
        "/back": moved("/loop"),
    }
    site.pages["/"] = page(*list(site.pages)[:-1])
    once = dict.fromkeys(["timeout", "connection_failed", "unreadable", "redirect_loop"], 1)
    assert skipped(crawl(max_bytes=50_000, timeout=0.7, retries=0)) == {"too_large": 4, "other_type": 2, **once}
    del site.pages["/drip"]
    crawl(max_bytes=200_000, retries=0)
    assert set(rows().index) == {"/", "/stated", "/packed"}


def test_limits_end_a_trap_and_raising_them_goes_on(site, crawl, rows, monkeypatch):
    monkeypatch.setattr(output, "SHARD_CHARACTERS", 50)
    site.pages = {f"/{day}": page(f"/{day + 1}") for day in range(30)}
    assert skipped(crawl("/0")) == {"too_deep": 1}
    assert skipped(crawl("/0", depth=99, max_pages=6)) == {"max_pages": 1}
    assert site.asked == [ROBOTS, "/0", "/4", "/5"]
    assert crawl("/0", depth=99, max_pages=7)["new_pages"] == 1
    assert list(rows().index) == [f"/{day}" for day in range(7)]


def test_a_trap_without_text_ends_too(site, crawl, monkeypatch):
    monkeypatch.setattr(schedule, "_MOST_BARREN", 3)
    site.pages = {f"/{day}": page(f"/{day + 1}").replace(TEXT, "") for day in range(30)}
    with pytest.raises(hojae.InputError, match="3 pages in a row had nothing to keep"):
        crawl("/0", depth=99)


def test_a_rerun_fetches_only_seeds_news_and_temporary_failures(site, crawl, rows):
    site.pages = {"/": moved("/home"), "/home": page("/rss", "/gone", "/down"), "/down": Reply(status=502)}
    site.pages |= {"/rss": rss("/a"), "/a": page()}
    crawl(retries=0)
    site.pages |= {"/home": page("/c"), "/rss": rss("/b", "/a"), **dict.fromkeys(["/b", "/c", "/down"], page())}
    assert crawl()["new_pages"] == 3
    assert sorted(site.asked) == ["/", "/b", "/c", "/down", "/home", ROBOTS, "/rss"]
    assert len(rows()) == 5


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_crawl_resumes_and_a_running_one_keeps_its_folder(site, crawl, rows, out, stop):
    reached, release = threading.Event(), threading.Event()
    site.pages = {"/": page("/a", "/b", "/c"), "/a": page(), "/c": page()}
    site.pages["/b"] = [lambda: (reached.set(), release.wait(60), page())[2], page()]
    command = [sys.executable, "-m", "hojae", "corpus", "crawl", site.url, "--out", out, "--delay", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert reached.wait(60)
            with pytest.raises(hojae.InputError, match="another crawl is writing"):
                crawl()
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    release.set()
    crawl()
    assert site.asked == [ROBOTS, "/b", "/c"]
    assert list(rows().index) == ["/", "/a", "/b", "/c"]


def test_a_stop_while_saving_neither_loses_nor_repeats(site, crawl, rows, out, monkeypatch):
    site.pages = {"/": page()}
    with monkeypatch.context() as patch:
        patch.setattr(output.Frontier, "mark_saved", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            crawl()
    (out / "pages-00000.parquet").unlink()
    crawl()
    assert list(rows().index) == ["/"]


@pytest.mark.parametrize("name", ["report.json", "pages-00000.parquet", "pages-00001.parquet", "crawl.sqlite"])
def test_a_users_file_is_never_replaced(site, crawl, out, name):
    site.pages = {"/": page()}
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(hojae.InputError, match="did not write"):
        crawl()
    (out / name).unlink()
    crawl()
    (out / name).write_text("mine")
    with pytest.raises(hojae.InputError, match=name):
        crawl()
    assert site.asked == []
    assert (out / name).read_text() == "mine"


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
