"""The paragraphs of a PDF, put together again from its lines."""

import math
import re
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

from hojae.corpus.pages.page import Page
from hojae.data.errors import NothingToReadError
from hojae.data.text import tidy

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


def read_pdf(content: bytes) -> Page:
    """Undated: a PDF's creation date is often its template's, which would be too early."""
    return Page(tidy(_rejoin(_without_margins(_pdf_lines(content)))), None, None)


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
        return re.sub(r"^\d+ |(?<!\d)\d++\W*$", "", line.text.strip()), round(line.bottom), round(line.size)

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
