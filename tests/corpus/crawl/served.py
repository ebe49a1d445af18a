"""What a site serves, and what a crawl made of it."""

import itertools

from tests.corpus.site import Reply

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
