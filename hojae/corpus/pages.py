"""The main text of a web page or a PDF, and the dates that a page states about itself."""

import codecs
import json
import math
import re
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import lxml.etree
import lxml.html
from lxml.html import HtmlElement

from hojae.data.errors import InputError, NothingToReadError
from hojae.data.text import one_line, tidy


class Page(NamedTuple):
    text: str  # the title, then a line for each paragraph; "" if there is no main text
    time: datetime | None  # of publication
    known_at: datetime | None  # by when this very text surely existed


def read_html(content: bytes, tz: str | None = None, charset: str | None = None) -> Page:
    """`tz` is the zone of dates that name none, and `charset` the one that the server named."""
    return read_tree(parse_html(content, charset), tz)


def read_pdf(content: bytes) -> Page:
    """Undated: a PDF's creation date is often its template's, which would be too early."""
    return Page(tidy(_rejoin(_without_margins(_pdf_lines(content)))), None, None)


# Bytes

_DECLARED = re.compile(rb"""(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""")
_KOREAN = re.compile(r"(?i)euc.?kr|ks_?c|949|uhc|korean")
_SERVER_DEFAULTS = ("utf-8", "ascii", "iso8859-1")  # often named without regard to the content


def decode(content: bytes, charset: str | None = None) -> str:
    """Bytes as text. Labels are often wrong, and what is labelled EUC-KR is cp949, which adds 똠 and others."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    with suppress(UnicodeDecodeError):
        return content.decode("utf-8-sig")
    declared = _DECLARED.search(content, 0, 4096)
    for label in filter(None, (charset, declared and declared[1].decode())):
        with suppress(LookupError, ValueError):
            if not _KOREAN.search(label) and codecs.lookup(label).name not in _SERVER_DEFAULTS:
                return content.decode(label, "replace")
    readings = (content.decode(name, "replace") for name in ("utf-8-sig", "cp949"))
    korean = min(readings, key=lambda text: text.count("\ufffd"))
    is_western = 2 * korean.count("\ufffd") > len(re.findall("[가-힣]", korean))
    return content.decode("cp1252", "replace") if is_western else korean


def parse_html(content: bytes, charset: str | None = None) -> HtmlElement:
    # A line break in the source is only a space; trafilatura would keep it, and lxml refuses control characters.
    markup = decode(content, charset).encode(errors="replace").translate(bytes.maketrans(bytes(range(32)), b" " * 32))
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = lxml.etree.fromstring(re.sub(rb"(?i)</(?:body|html)>|\xef\xbf[\xbe\xbf]", b"", markup) or b" ", parser)
    return lxml.html.Element("html") if tree is None else tree


# Dates

_LAST_ZONE = timezone(timedelta(hours=-12))
_MOMENT = re.compile(
    r"(\d{4})(?:[./년-] ?(?=\d\d?[./월-])|(?=\d{4}))(\d\d?)(?:[./월-] ?)?(\d\d?)[.일]?"
    r"(?:[T ]*(오전|오후)? ?(\d\d?):?(\d\d)(?::?(\d\d)(?:\.\d+)?)?)? ?(Z|UTC|GMT|KST|[+-]\d\d(?::?\d\d)?)?"
)


class _Span(NamedTuple):
    start: datetime
    end: datetime  # later than the start where only the day is known


def zone_named(tz: str | None) -> tzinfo | None:
    try:
        return ZoneInfo("Asia/Seoul" if tz == "KST" else tz) if tz else None
    except (KeyError, ValueError, OSError):
        raise InputError(f"{tz!r} is no time zone; use a name such as Asia/Seoul or UTC") from None


def read_dates(
    published: Iterable[str], modified: Iterable[str], tz: str | None
) -> tuple[datetime | None, datetime | None]:
    """`time` and `known_at` from dates as written, the most trusted first. Unreadable ones are passed over."""
    zone = zone_named(tz)
    first, later = (_sharpest([span for text in kind if (span := _span(text, zone))]) for kind in (published, modified))
    return first[0].start if first else None, max((span.end for span in first + later), default=None)


def _sharpest(spans: list[_Span]) -> list[_Span]:
    """Without the bare dates that a clock time on the same day makes precise."""
    exact, slack = [start for start, end in spans if start == end], timedelta(hours=14)
    return [s for s in spans if s.start == s.end or not any(s.start - slack <= moment < s.end for moment in exact)]


def _span(text: str, zone: tzinfo | None) -> _Span | None:
    try:
        moment = _moment(" ".join(text.split()))
    except (ValueError, OverflowError):
        return None
    if not 1990 < moment.year < 2200:  # 1970 and 0001 stand for an empty field
        return None
    # Site generators print a bare date as midnight, and in UTC whatever the author's zone.
    is_date = moment.time() == time()
    if moment.tzinfo and not (is_date and moment.tzinfo == UTC):
        zone = moment.tzinfo
    if zone and not is_date:
        return _Span(*sorted(moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)))
    day = datetime.combine(moment.date(), time())
    end = (day + timedelta(days=1)).replace(tzinfo=zone or _LAST_ZONE)
    return _Span(day.replace(tzinfo=zone or UTC).astimezone(UTC), end.astimezone(UTC))


def _moment(text: str) -> datetime:
    if not (match := _MOMENT.fullmatch(text)):
        if re.search(r"(?i)\d ?[AP]M\b", text):  # the mail parser would take it for a zone
            raise ValueError(text)
        return parsedate_to_datetime(re.sub(r"([+-]\d\d):(\d\d)$", r"\1\2", text.replace("KST", "+0900")))
    year, month, day, half, hour, minute, second, offset = match.groups("")
    hours = int(hour or 0) % 12 + 12 * (half == "오후") if half else int(hour or 0)
    offset = {"KST": "+09", "UTC": "Z", "GMT": "Z"}.get(offset, offset)
    return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hours:02}:{minute:0>2}:{second:0>2}{offset}")


# HTML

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
_TITLE_BREAK = r"\s+(?:[|<>·–—-]|::?)\s+|\s*\|\s*"


def read_tree(tree: HtmlElement, tz: str | None = None) -> Page:
    """`read_html` for a page that is parsed already. It cuts the tree up."""
    stated = _stated(tree)
    lxml.etree.strip_elements(tree, *_NEVER_TEXT, with_tail=False)
    for element in tree.xpath("//body//*[@id or @class]"):
        if _ASIDES.search(f"{element.get('id', '')} {element.get('class', '')}") and element.find(".//h1") is None:
            element.drop_tree()

    title = _title(tree, stated)
    published, modified = (
        [text for name in names for text in stated.get(name, ())] for names in (_PUBLISHED, _MODIFIED)
    )
    own_published, own_modified = _own_times(tree, title)
    dates = read_dates(published or own_published, modified + own_modified, tz)
    lines = [line for line in _main_text(tree).split("\n") if line and line != title]
    return Page("\n".join(filter(None, [title, *lines])) if lines else "", *dates)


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
        "(//h1 | //h2 | //h3)[not(.//a[@href='/'] or ancestor::a[@href='/'])][normalize-space()]"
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
    for mark in own[0].xpath(f".//*{marks}") if len(own) == 1 and (titled or len(articles) < 2) else ():
        around = one_line(mark.getparent().text_content())
        in_prose = mark.getparent().tag == "p" and (len(around) > 80 or around.endswith("다."))
        if not in_prose and not mark.xpath("ancestor::blockquote | ancestor::article[2] | ancestor::li[.//a]"):
            is_change = re.search("(?i)modif|updat", f"{mark.get('itemprop')} {mark.get('class')}")
            (modified if is_change else published).append(
                mark.get("datetime") or mark.get("content") or mark.text or ""
            )
    return published, modified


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
    for block in tree.xpath("(//li | //div | //td | //dd | //h1)[.//a[@href]]"):
        if not any(map(str.isalnum, "".join(block.xpath(".//text()[not(ancestor::a[@href])]")))):
            block.clear(keep_tail=True)
    for row in list(tree.iter("tr")):
        if not row.xpath("boolean(.//br | .//p | .//div | .//table)"):  # a row of data, not of layout
            cells = " | ".join(filter(None, (one_line(cell.text_content()) for cell in row)))
            row.clear(keep_tail=True)
            row.text = cells
    for part in tree.iter("table", "thead", "tbody", "tfoot", "tr", "td", "th", "center"):
        part.tag = "div"
    for wrapper in tree.xpath("(//span | //font)[br or p or div][not(ancestor::p)]"):
        wrapper.drop_tag()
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
    for blank in tree.xpath("//p[not(normalize-space())] | //div/br | //article/br | //section/br"):
        blank.drop_tree()


# PDF

_PDFIUM = threading.Lock()  # the library is not thread-safe
_PAGE_NUMBER = re.compile(r"(?i)[-–—\[( ]*(?:page |p\. ?)?\d{1,4}(?: ?(?:/|of) ?\d+)? ?(?:쪽|페이지)?[-–—\]) ]*")
_ITEM = re.compile(r"\s*(?:\d{1,2}[.)]\s|[\[(]\d+[\])]\s|[-*]\s|[•·▪■□○●◦※▶①-⑳])")
_SENTENCE_END = re.compile(r"[.?!:…][\"'”’)]?\s*$")
_NO_WORD = re.compile(r"(?:[다을를은는의에며]|에서|으로|니다|습니다)(?![가-힣])")  # so it ends the word before


class _Line(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    size: float


def _pdf_lines(content: bytes) -> list[list[_Line]]:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            return [_page_lines(page) for page in document]
    except pypdfium2.PdfiumError as error:
        locked = re.search("(?i)password|security", str(error))
        raise NothingToReadError("the PDF is encrypted" if locked else "the PDF is damaged") from None


def _page_lines(page: Any) -> list[_Line]:
    from pypdfium2.raw import FPDFText_GetCharIndexFromTextIndex

    with closing(page), closing(page.get_textpage()) as chars:
        lines, text = [], chars.get_text_range()
        for match in re.finditer(r"(\S(?:[^\r\n]*\S)?) ?", text):
            ends = (len(text[:end].encode("utf-16-le")) // 2 for end in (match.start(), match.end(1) - 1))
            first, last = (max(FPDFText_GetCharIndexFromTextIndex(chars, end), 0) for end in ends)
            boxes = [chars.get_charbox(place, loose=True) for place in (first, (first + last) // 2, last)]
            _, bottom, _, top = max(boxes, key=lambda box: box[3] - box[1])  # any one may be a superscript's
            words = re.sub("[\ufffe\x02]", "", match[0])  # pdfium's marks for where it took a hyphen out
            lines.append(_Line(words or " ", boxes[0][0], boxes[-1][2], bottom, top - bottom))
        return lines


def _without_margins(pages: list[list[_Line]]) -> list[_Line]:
    """Drop page numbers, and the outermost lines that half of the pages repeat in the same place."""

    def likeness(line: _Line) -> tuple[str, int, int]:
        return re.sub(r"^\d+ |\d+\W*$", "", line.text.strip()), round(line.bottom), round(line.size)

    ordered = [sorted(page, key=lambda line: line.bottom) for page in pages]
    repeats = Counter(key for page in ordered for key in set(map(likeness, page[:2] + page[-2:])))
    running = {key for key, count in repeats.items() if count >= max(2, (len(pages) - 1) // 2)}
    return [
        line
        for page, by_height in zip(pages, ordered, strict=True)
        for line in page
        if likeness(line) not in running
        and not (line in (by_height[0], by_height[-1]) and _PAGE_NUMBER.fullmatch(line.text))
    ]


def _rejoin(lines: list[_Line]) -> str:
    wraps = {place for place in range(len(lines) - 1) if _wraps(lines, place)}
    splits_word = _word_splitter([line.text for line in lines], wraps)
    return "".join(
        line.text.rstrip() + ("\n" if place not in wraps else "" if splits_word(place) else " ")
        for place, line in enumerate(lines)
    )


def _wraps(lines: list[_Line], place: int) -> bool:
    """Whether a line ended only because it reached its column's edge."""
    line, following = lines[place : place + 2]
    drop, width = line.bottom - following.bottom, line.right - line.left
    if following.text[0] in ",.)" or (abs(drop) < line.size / 2 and following.left >= line.right - line.size):
        return True  # pdfium also breaks after a superscript
    if _ITEM.match(following.text) or width < 10 * line.size or abs(line.size - following.size) > line.size / 4:
        return False
    column = [near for near in lines[max(place - 3, 0) : place + 4] if abs(near.left - line.left) < 2.5 * line.size]
    room = max(near.right for near in column) - line.right
    if _SENTENCE_END.search(line.text):
        return room < line.size / 2 and following.left < line.left + line.size / 2 and 0 < drop < 1.8 * line.size
    return room < max(width / 6, 4 * line.size) and (drop < 2.5 * line.size or room < line.size)


def _word_splitter(lines: list[str], wraps: set[int]) -> Callable[[int], bool]:
    """Korean may wrap inside a word, with no hyphen. The document's own spacing tells where it did."""
    inside = {p for p in wraps if re.fullmatch("[가-힣]{2}", lines[p][-1] + lines[p + 1][0])}
    touching = {p for p in wraps if lines[p + 1][0] in ",.)"}
    if sum(lines[p].endswith(" ") for p in wraps) > len(wraps) / 4:  # this writer keeps the space at a wrap
        return (inside | touching).__contains__

    seen: Counter[tuple[str, bool]] = Counter()
    for line in lines:
        for before, after in pairwise(re.findall(r" ?\S", line)):
            if "가" <= before[-1] <= "힣" and "가" <= after[-1] <= "힣":
                seen.update(
                    (key, after[0] != " ") for key in (before[-1] + after[-1], before[-1] + "_", "_" + after[-1])
                )

    def odds(key: str) -> float:
        return math.log((seen[key, True] + 0.5) / (seen[key, False] + 0.5))

    def evidence(last: str, line: str) -> float:
        return 2 * odds(last + line[0]) + odds(last + "_") + odds("_" + line[0]) - 0.7 + 9 * bool(_NO_WORD.match(line))

    scores = {p: evidence(lines[p][-1], lines[p + 1]) for p in inside}
    wraps_anywhere = sum(score > 4 for score in scores.values()) > len(scores) / 10  # some writers keep words whole
    return ({p for p, score in scores.items() if wraps_anywhere and score > 0} | touching).__contains__
