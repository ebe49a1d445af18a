"""A crawl stays on its hosts and within its limits."""

import gzip
import itertools
import time

import pytest

import hojae
from hojae.corpus.crawl import output, schedule
from hojae.corpus.crawl.urls import Scope, canonical
from tests.corpus.crawl.served import ROBOTS, TEXT, moved, page, rss, sitemap, skipped, typed
from tests.corpus.site import Reply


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
