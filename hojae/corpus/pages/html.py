"""The title, the main text and the dates of a web page."""

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

import lxml.etree
import lxml.html
from lxml.html import HtmlElement

from hojae.corpus.pages.page import Page
from hojae.data.dates import read_dates
from hojae.data.errors import InputError
from hojae.data.files import korean_encoding
from hojae.data.limits import MOST_ELEMENTS
from hojae.data.text import one_line, tidy

_PUBLISHED = (
    "article:published_time", "og:article:published_time", "og:published_time", "datepublished", "og:regdate",
    "pubdate", "publishdate", "publish_date", "dcterms.issued", "dc.date.issued", "dc.date", "date",
)  # fmt: skip
_MODIFIED = (
    "article:modified_time", "og:article:modified_time", "og:updated_time", "datemodified", "dcterms.modified",
    "last-modified", "lastmod",
)  # fmt: skip
_NEVER_TEXT = ("script", "style", "pre", "noscript", "template", "nav", "aside", "select", "button", "svg", "iframe")
_ASIDES = re.compile(
    r"(?i)(?:^|\s)(?:comments?|cmt|reply|[gls]nb|related|sidebar|footer)(?:[_-]?(?:area|box|list|wrap))?(?:\s|$)"
)
# Schema.org's mark for the article's text, and those of the common Korean news systems.
_BODY = (
    "//*[@itemprop='articleBody' or @id='articleBody' or @id='dic_area' or @id='article-view-content-div']"
    "[normalize-space()]"
)
_INLINE = {
    "a", "abbr", "b", "big", "cite", "code", "del", "em", "font", "i", "img", "ins", "kbd", "mark", "q", "s", "small",
    "span", "strong", "sub", "sup", "time", "u", "wbr",
}  # fmt: skip
_SHORT = 250  # characters
_DEEPEST = 100  # elements within each other; only tags that are never closed get there
_TITLE_BREAK = r"\s+(?:[|<>·–—-]|::?)\s+|\s*\|\s*"


def read_html(content: bytes, tz: str | None = None) -> Page:
    """`tz` is the zone of dates that name none."""
    return read_tree(parse_html(content), tz)


def decode(content: bytes) -> str:
    return content.decode(korean_encoding(content), "replace")


def parse_html(content: bytes) -> HtmlElement:
    # A line break in the source is only a space; trafilatura would keep it, and lxml refuses control characters.
    markup = decode(content).encode(errors="replace").translate(bytes.maketrans(bytes(range(32)), b" " * 32))
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = lxml.etree.fromstring(re.sub(rb"(?i)</(?:body|html)>|\xef\xbf[\xbe\xbf]", b"", markup) or b" ", parser)
    if tree is not None and tree.xpath("count(//*)") > MOST_ELEMENTS:
        raise InputError(f"the page has over {MOST_ELEMENTS:,} elements; split it, or save it as plain text")
    return lxml.html.Element("html") if tree is None else tree


def read_tree(tree: HtmlElement, tz: str | None = None) -> Page:
    """`read_html` for a page that is parsed already. It cuts the tree up."""
    stated = _stated(tree)
    lxml.etree.strip_elements(tree, *_NEVER_TEXT, with_tail=False)
    for element in tree.xpath("//body//*[@id or @class]"):
        if _ASIDES.search(f"{element.get('id', '')} {element.get('class', '')}") and element.find(".//h1") is None:
            element.drop_tree()
    _flatten_depths(tree)

    title = _title(tree, stated)
    published, modified = (
        [text for name in names for text in stated.get(name, ())] for names in (_PUBLISHED, _MODIFIED)
    )
    own_published, own_modified = _own_times(tree, title)
    dates = read_dates(published or own_published, modified + own_modified, tz)
    lines = [line for line in _main_text(tree).split("\n") if line and line != title]
    return Page("\n".join(filter(None, [title, *lines])) if lines else "", *dates)


def _flatten_depths(tree: HtmlElement) -> None:
    """Make a paragraph of each line that lies too deep, since what follows pays for depth many times over."""
    for deep in tree.xpath("/*" * _DEEPEST + "[*]"):
        lxml.etree.strip_tags(deep, *_INLINE)
        lines = list(deep.itertext())
        deep.clear(keep_tail=True)
        for line in lines:
            lxml.etree.SubElement(deep, "p").text = line


def _stated(tree: HtmlElement) -> dict[str, list[str]]:
    """Meta tags and JSON-LD, by name in lower case."""
    pairs = [
        (meta.get("property") or meta.get("name") or meta.get("itemprop") or "", meta.get("content"))
        for meta in tree.xpath("//head//meta | //body//meta[not(@itemprop)]")
    ]
    for script in tree.iterfind(".//script[@type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            pairs += (
                pair for node in _about_page(json.loads(script.text or "", strict=False)) for pair in node.items()
            )
    stated: dict[str, list[str]] = {}
    for name, value in pairs:
        if isinstance(value, str) and value.strip():
            stated.setdefault(name.lower(), []).append(value)
    return stated


def _about_page(node: Any) -> Iterator[dict[str, Any]]:
    """The JSON-LD nodes that describe this page, and not its site, its pictures or the pages that it lists."""
    if isinstance(node, list):
        for inner in node:
            yield from _about_page(inner)
    elif isinstance(node, dict):
        yield from _about_page([node.get("mainEntity"), node.get("@graph")])
        if re.search("Article|Posting|Page|Report", str(node.get("@type"))):
            yield node


def _title(tree: HtmlElement, stated: dict[str, list[str]]) -> str:
    sites = {one_line(name) for name in stated.get("og:site_name", ())}
    named = one_line([*stated.get("og:title", ()), tree.findtext(".//title") or ""][0])
    if named in sites:
        named = ""
    parts = [part for part in re.split(_TITLE_BREAK, named) if part and part not in sites]
    # A logo is often an <h1> too, but one in the page's header or with a link to the front page.
    headings = tree.xpath(
        "//*[self::h1 or self::h2 or self::h3][not(.//a[@href='/'] or ancestor::a[@href='/'])][normalize-space()]"
        "[ancestor::article or ancestor::main or not(ancestor::header or ancestor::*[@id='header'])]"
    )
    shown = [(heading.tag, text) for heading in headings if (text := one_line(heading.text_content())) not in sites]
    # The page's own heading shows how much of the <title> is the title, unless it is a short name beside a long part.
    longest = max(map(len, parts), default=0)
    if fitting := [text for _, text in shown if text in named and 2 * len(text) >= longest]:
        return max(fitting, key=len)
    main = [text for tag, text in shown if tag == "h1"]
    if main and (not parts or (len(main) == 1 and "og:title" not in stated and main[0] not in named[1:])):
        return main[0]
    for site in map(re.escape, sites):
        named = re.sub(rf"^{site}(?:{_TITLE_BREAK})|(?:{_TITLE_BREAK}){site}$", "", named)
    return max(re.split(r"\s*\|\s*| :: | < ", named), key=len)  # a dash may belong to the headline


def _own_times(tree: HtmlElement, title: str) -> tuple[list[str], list[str]]:
    """Dates marked up in the article's byline: not in its prose, nor in a teaser for another article."""
    articles = tree.xpath("//article[not(ancestor::article)]")
    titled = [a for a in articles if any(one_line(h.text_content()) == title for h in a.iter("h1", "h2", "h3"))]
    own = titled or [a for a in articles if not a.xpath(".//*[self::h2 or self::h3]//a")] or tree.xpath("//main[h1]")
    published: list[str] = []
    modified: list[str] = []
    marks = "[self::time or @itemprop='datePublished' or @itemprop='dateModified']"
    foreign, is_prose = "ancestor::blockquote or ancestor::article[2] or ancestor::li[.//a]", cache(_is_prose)
    for mark in own[0].xpath(f".//*{marks}") if len(own) == 1 and (titled or len(articles) < 2) else ():
        if not is_prose(mark.getparent()) and not mark.xpath(foreign):
            is_change = re.search("(?i)modif|updat", f"{mark.get('itemprop')} {mark.get('class')}")
            (modified if is_change else published).append(
                mark.get("datetime") or mark.get("content") or mark.text or ""
            )
    return published, modified


def _is_prose(element: HtmlElement) -> bool:
    text = one_line(element.text_content()) if element.tag == "p" else ""
    return len(text) > 80 or text.endswith("다.")


@cache
def _extractor() -> Callable[..., str | None]:
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # from its downloader, which is never used
    from trafilatura import extract

    return partial(extract, fast=True, include_comments=False, deduplicate=False)


def _main_text(tree: HtmlElement) -> str:
    lxml.etree.strip_elements(tree, "footer", with_tail=False)
    for masthead in tree.xpath(
        "(//header | //div[@id='header'])[not(ancestor::article | ancestor::main | .//article)]"
    ):
        masthead.drop_tree()
    marked = tree.xpath(_BODY)
    if len(marked) != 1:
        marked = tree.xpath("//article[.//h1][.//p]")
    if len(marked) == 1:  # or trafilatura would pad a short article with the rest of the page
        article, tree = marked[0], lxml.html.fromstring("<html><body></body></html>")
        article.attrib.clear()
        article.tag, article.tail = "article", None
        tree[0].append(article)
    _into_paragraphs(tree)
    text = _extractor()(tree, favor_precision=True) or ""
    if len(text) < _SHORT:
        # The precise mode leaves out more clutter, but now and then the article too, for a word in its class.
        loose = _extractor()(tree) or ""
        text = loose if not text or len(loose) > len(text) + _SHORT else text
    return tidy(text)


def _into_paragraphs(tree: HtmlElement) -> None:
    """Drop menus and make a <p> of each loose line. Without that, trafilatura keeps the menus or loses the lines."""
    texts = tree.xpath("//text()[not(ancestor::a[@href])]")
    with_words = _holders(
        text.getparent().getparent() if text.is_tail else text.getparent()
        for text in texts
        if any(map(str.isalnum, text))
    )
    with_links = _holders(link.getparent() for link in tree.iterfind(".//a[@href]"))
    for block in list(tree.iter("li", "div", "td", "dd", "h1")):
        if block in with_links and block not in with_words:
            block.clear(keep_tail=True)
    for row in list(tree.iter("tr")):
        if not row.xpath("boolean(.//br | .//p | .//div | .//table)"):  # a row of data, not of layout
            cells = " | ".join(filter(None, (one_line(cell.text_content()) for cell in row)))
            row.clear(keep_tail=True)
            row.text = cells
    # Lists of sentences without links, which trafilatura keeps only where it recognises the article's container.
    for listing in tree.xpath("//*[self::ul or self::ol][not(.//a)][li[string-length(normalize-space()) > 30]]"):
        for part in (listing, *listing.iterchildren("li")):
            part.tag = "div"
    for part in tree.iter("table", "thead", "tbody", "tfoot", "tr", "td", "th", "center"):
        part.tag = "div"
    for wrapper in tree.xpath("//*[self::span or self::font][br or p or div][not(ancestor::p)]"):
        wrapper.tag = "wrapper"
    lxml.etree.strip_tags(tree, "wrapper")
    for block in list(tree.iter("body", "main", "article", "section", "div", "form")):
        children, line = list(block), lxml.html.Element("p")
        line.text, block.text = block.text, None
        block.insert(0, line)
        for child in children:
            if child.tag in _INLINE:
                line.append(child)
            else:
                line = lxml.html.Element("p")
                line.text, child.tail = child.tail, None
                child.addnext(line)
    is_break = "self::br and (parent::div or parent::article or parent::section)"
    for blank in tree.xpath(f"//*[self::p and not(normalize-space()) or {is_break}]"):
        blank.drop_tree()


def _holders(elements: Iterable[HtmlElement | None]) -> set[HtmlElement]:
    """These elements, and all that they lie in."""
    holders = set()
    for element in elements:
        while element is not None and element not in holders:
            holders.add(element)
            element = element.getparent()
    return holders
