"""Sitemaps and feeds, told from pages by their content."""

import io
import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import feedparser
import lxml.etree

from hojae.data.dates import read_dates

# What may stand before the root: declarations, comments and a DOCTYPE with its entities.
_ROOT = re.compile(
    r"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+"
    r"(?P<root><(?:\w+:)?(?P<name>rss|feed|RDF|urlset|sitemapindex)[\s>/])"
)
_URL_LINES = re.compile(r"\s*+(?:https?://\S++\s*+)++")


class Link(NamedTuple):
    url: str
    time: datetime | None = None
    known_at: datetime | None = None
    is_sitemap: bool = False


def read_listing(text: str, tz: str | None) -> list[Link] | None:
    """The entries of a sitemap or a feed; None for anything else."""
    if not (match := _ROOT.match(text)):
        return list(map(Link, text.split())) if _URL_LINES.fullmatch(text) else None
    xml = text[match.start("root") :]  # without its DOCTYPE, it has no entities to expand or fetch
    return list(_sitemap(xml, tz) if match["name"] in ("urlset", "sitemapindex") else _feed(xml, tz))


def _sitemap(xml: str, tz: str | None) -> Iterator[Link]:
    # Many sitemaps leave the & of a query unescaped, and a recovering parser would drop it.
    mended = re.sub(r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w+;)", lambda match: match[1] or "&amp;", xml)
    stream, tags = io.BytesIO(mended.encode()), ("{*}url", "{*}sitemap")
    for _, entry in lxml.etree.iterparse(stream, tag=tags, recover=True, resolve_entities=False):
        # <lastmod> dates nothing: it is as often the day that the sitemap was made, or left stale.
        dates = read_dates([entry.findtext(".//{*}publication_date") or ""], [], tz)
        if url := (entry.findtext("{*}loc") or "").strip():
            yield Link(url, *dates, is_sitemap=entry.tag.endswith("sitemap"))
        entry.clear()


def _feed(xml: str, tz: str | None) -> Iterator[Link]:
    # A stream, because feedparser would open a string or bytes as a URL or a path.
    feed = feedparser.parse(io.BytesIO(xml.encode()), sanitize_html=False, resolve_relative_uris=False)
    for entry in map(dict, feed.entries):
        # Its own parsing takes a clock time without an offset, or in KST, for UTC.
        published, updated = entry.get("published", ""), entry.get("updated", "")
        if entry.get("link"):
            yield Link(entry["link"], *read_dates([published or updated], [updated], tz))
