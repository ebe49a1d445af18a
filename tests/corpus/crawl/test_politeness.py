"""robots.txt, and the pace of requests."""

import threading
import time
from email.utils import formatdate

import pytest

import hojae
from tests.corpus.crawl.served import ROBOTS, gaps, moved, page, skipped
from tests.corpus.site import Reply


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
