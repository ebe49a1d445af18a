"""Fetching one URL and making out what it is: a page, a listing of pages, a redirect, or none of these."""

import re
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from lxml.html import HtmlElement
from urllib3 import HTTPHeaderDict, HTTPResponse

from hojae.corpus.crawl.fetch import AGENT, Reply, SkipError, fetch
from hojae.corpus.crawl.listings import Link, read_listing
from hojae.corpus.crawl.robots import refusals
from hojae.corpus.crawl.settings import CrawlSettings
from hojae.corpus.crawl.urls import canonical
from hojae.corpus.pages.html import decode, parse_html, read_tree
from hojae.corpus.pages.page import Page
from hojae.corpus.pages.pdf import read_pdf
from hojae.data.text import tidy

Kind = Literal["html", "pdf", "text", "xml"]

_KINDS: dict[str, Kind] = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "text/plain": "text",
    "text/markdown": "text",
    "text/x-markdown": "text",
    **dict.fromkeys(("text/xml", "application/xml", "application/rss+xml", "application/atom+xml"), "xml"),
    "application/rdf+xml": "xml",
}
_VAGUE = re.compile(r"$|.*(?:octet-stream|gzip|download|unknown)")  # types under which anything is served
_GZIP = b"\x1f\x8b"
_HEAD = 1024  # bytes read to tell what a vaguely typed reply is
# One step, since libxml2 takes the square of the time to join several.
_LINKS = """//@*[
    name() = 'href' and (
        (parent::a or parent::area) and not(contains(translate(../@rel, 'NOFLW', 'noflw'), 'nofollow'))
        or parent::link[@rel='next' or @rel='alternate' and (contains(@type, 'rss') or contains(@type, 'atom'))]
    ) or name() = 'src' and (parent::frame or parent::iframe)
]"""


class Visit(NamedTuple):
    status: str  # page, listing, redirect, or the reason that nothing was kept
    page: Page | None = None
    links: Sequence[Link] = ()
    base: str = ""  # of the links, where it is not the URL itself


def visit(url: str, settings: CrawlSettings) -> Visit:
    reply = fetch(url, settings, partial(_download, url, settings.max_bytes))
    if reply.moved_to:
        return Visit("redirect", links=[Link(reply.moved_to)])
    try:
        return _read(url, reply, settings.tz)
    except Exception:  # or one page that trips a parser would stop this crawl, and every rerun at the same place
        return Visit("unreadable")


def _media_type(headers: HTTPHeaderDict) -> str:
    return re.split("[;,]", headers.get("Content-Type", ""))[0].strip().lower()


def _kind(url: str, media_type: str, head: bytes) -> Kind | None:
    start = head.lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith(b"%pdf-"):
        return "pdf"
    if media_type in _KINDS:
        return _KINDS[media_type]
    if start.startswith(b"<"):
        return "html" if b"<html" in start else "xml"
    return "text" if re.search(r"(?i)\.(?:txt|md)(?:\.gz)?(?:\?|$)", url) else None


def _download(url: str, limit: int, response: HTTPResponse) -> bytes:
    media_type = _media_type(response.headers)
    if media_type not in _KINDS and not _VAGUE.match(media_type):
        raise SkipError("other_type")
    if (response.length_remaining or 0) > limit:
        raise SkipError("too_large")
    body = bytearray(response.read(_HEAD))
    if not _kind(url, media_type, _unpacked(bytes(body), _HEAD)):
        raise SkipError("other_type")
    while len(body) <= limit and (chunk := response.read(min(2**16, limit + 1 - len(body)))):
        body += chunk
    if len(body) > limit or len(unpacked := _unpacked(bytes(body), limit + 1)) > limit:
        raise SkipError("too_large")
    return unpacked


def _unpacked(body: bytes, limit: int) -> bytes:
    """A .gz file, as sitemaps often are. urllib3 unpacks only what was packed for the transfer."""
    try:
        return zlib.decompressobj(wbits=31).decompress(body, limit) if body.startswith(_GZIP) else body
    except zlib.error:
        raise SkipError("unreadable") from None


def _read(url: str, reply: Reply, tz: str | None) -> Visit:
    media_type = _media_type(reply.headers)
    kind, tags = _kind(url, media_type, reply.body[:_HEAD]), reply.headers.getlist("X-Robots-Tag")
    text = "" if kind == "pdf" else decode(reply.body)
    if (entries := read_listing(text, tz)) is not None:
        return Visit("nofollow") if "nofollow" in refusals(tags) else Visit("listing", links=entries)

    links, base = [], ""
    if kind == "html":
        tree = parse_html(reply.body)
        tags = tags + _robots_meta(tree)
        base = canonical(tree.xpath("string(//base/@href)"), url) or ""
        if "nofollow" not in refusals(tags):
            links = [Link(link) for link in dict.fromkeys(tree.xpath(_LINKS, smart_strings=False))]
        page = read_tree(tree, tz)
    elif kind in ("pdf", "text"):
        page = read_pdf(reply.body) if kind == "pdf" else Page(tidy(text), None, None)
    else:
        return Visit("other_type")
    status = "noindex" if "noindex" in refusals(tags) else "page" if page.text else "no_text"
    return Visit(status, page if status == "page" else None, links, base)


def _robots_meta(tree: HtmlElement) -> list[str]:
    return [meta.get("content", "") for meta in tree.iter("meta") if meta.get("name", "").lower() in ("robots", AGENT)]
