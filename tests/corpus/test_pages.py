import json
from datetime import datetime

import pytest

from hojae.corpus.pages.html import decode, read_html
from hojae.corpus.pages.pdf import read_pdf
from hojae.data.errors import InputError, NothingToReadError
from tests.corpus.site import pdf

LINES = [f"{number}일 비트코인 가격이 크게 올랐다고 거래소가 밝혔다. 시장은 이를 반겼다." for number in range(1, 9)]
MENU = "<div><ul>" + "".join(f'<li><a href="/{number}">메뉴 {number}</a></li>' for number in range(20)) + "</ul></div>"
FOOT = '<div id="comments"><p>좋은 글 잘 읽었습니다</p></div><footer><p>회사 소개와 주소</p></footer>'
FLASH = "<article><h1>속보 제목</h1>{}<p>비트코인 1억 돌파.</p></article>"


def html(body, head="<title>속보 제목 | 코인일보</title>"):
    return f'<html><head>{head}</head><body><h1><a href="/">코인일보</a></h1>{MENU}{body}{FOOT}</body></html>'


def meta(name, content):
    return f'<meta property="{name}" content="{content}">'


def dates(head="", byline="", tz=None, around=""):
    return tuple(read_html(html(FLASH.format(byline) + around, head).encode(), tz)[1:])


def utc(*moments):
    return tuple(moment and datetime.fromisoformat(f"{moment}Z") for moment in moments)


@pytest.mark.parametrize("count", [1, 2, 8])
@pytest.mark.parametrize(
    ("frame", "between"),
    [
        ("<article><h1>속보 제목</h1><p>{}</p><pre>print(1)</pre></article>", "</p>\n<p>"),
        ('<h2>속보 제목</h2><div class="view">{}<script>track()</script></div>', "<br><br>\n"),
        ('<div id="articleBody">{}</div><div>많이 본 기사</div>', "<br>"),
        ("<table><tr><td><font>{}</font></td></tr></table>", "<br>"),
        ('<div class="view"><ul><li>{}</li></ul></div>', "</li><li>"),
        ('<form><div class="board"><div>{}</div></div></form>', "</div><div>"),
    ],
)
def test_text_is_the_title_and_a_line_for_each_paragraph(frame, between, count):
    page = html(frame.format(between.join(LINES[:count]).replace(" 크게", "\n <b>크게</b>")))
    assert read_html(page.encode()).text.split("\n") == ["속보 제목", *LINES[:count]]


@pytest.mark.parametrize("content", [b"", b" ", b"<!-- -->", b"<html></html>", html("").encode()])
def test_a_page_without_main_text_is_empty(content):
    assert read_html(content) == ("", None, None)


@pytest.mark.parametrize(
    ("head", "heading", "title"),
    [
        ("<title>비트코인 급등 - 코인일보</title>", "<h2>비트코인 급등</h2>", "비트코인 급등"),
        ("<title>코인일보 | 비트코인 급등</title>", "", "비트코인 급등"),
        (meta("og:title", "급등 - 코인일보") + meta("og:site_name", "코인일보"), "", "급등"),
        ("<title>BTC - ETH 격차 확대</title>", "", "BTC - ETH 격차 확대"),
        ("<title>코인일보</title>", "<h1>비트코인 급등</h1>", "비트코인 급등"),
    ],
)
def test_the_title_loses_the_sites_name(head, heading, title):
    assert read_html(html(f"{heading}<p>{LINES[0]}</p>", head).encode()).text == f"{title}\n{LINES[0]}"


@pytest.mark.parametrize("label", ["euc-kr", "ks_c_5601-1987", "utf-8", "iso-8859-1", "base64", "nonsense"])
@pytest.mark.parametrize("encoding", ["cp949", "utf-8", "utf-16"])
def test_korean_is_decoded_whatever_its_label(label, encoding):
    page = html("<p>똠방각하가 비트코인을 샀다.</p>", f'<meta charset="{label}">')
    assert read_html(page.encode(encoding)).text == "똠방각하가 비트코인을 샀다."


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_a_stray_byte_costs_only_itself(encoding):
    assert decode(LINES[0].encode(encoding) + b"\xff") == LINES[0] + "\ufffd"


@pytest.mark.parametrize(
    ("written", "tz", "time", "known_at"),
    [
        ("2024-03-05T09:30:00+09:00", None, "2024-03-05 00:30", "2024-03-05 00:30"),
        ("2024-03-05T09:30:00.000+0900", "UTC", "2024-03-05 00:30", "2024-03-05 00:30"),
        ("Tue, 05 Mar 2024 09:30:00 KST", None, "2024-03-05 00:30", "2024-03-05 00:30"),
        ("2024.03.05. 오후 9:30", "Asia/Seoul", "2024-03-05 12:30", "2024-03-05 12:30"),
        ("20240305093000", "KST", "2024-03-05 00:30", "2024-03-05 00:30"),
        ("2024-03-05 09:30", None, "2024-03-05 00:00", "2024-03-06 12:00"),
        ("2024-03-05", None, "2024-03-05 00:00", "2024-03-06 12:00"),
        ("2024-03-05T00:00:00Z", None, "2024-03-05 00:00", "2024-03-06 12:00"),
        ("2024년 3월 5일", "Asia/Seoul", "2024-03-04 15:00", "2024-03-05 15:00"),
        *((text, None, None, None) for text in ("2024", "2024-11", "05/03/2024", "1970-01-01", "2024-13-45", "어제")),
    ],
)
def test_dates_as_pages_write_them(written, tz, time, known_at):
    assert dates(meta("article:published_time", written), tz=tz) == utc(time, known_at)


def test_a_change_moves_known_at_and_not_time():
    graph = [
        {"@type": "WebSite", "datePublished": "2010-01-01"},
        {"@type": "NewsArticle", "datePublished": "2024-03-05T01:00Z", "dateModified": "2024-04-01T02:00Z"},
    ]
    head = f'{meta("date", "2024-03-05")}<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'
    assert dates(head) == utc("2024-03-05 01:00", "2024-04-01 02:00")


def test_only_the_articles_own_time_element_counts():
    old = '<time datetime="2009-01-03T18:15Z">그날</time>'
    others = f'<aside>{old}</aside><article><h2><a href="/old">옛 기사</a></h2>{old}</article><p>© 2009</p>'
    assert dates(byline=f"<p>첫 블록은 {old} 나왔다.</p>", around=others) == (None, None)
    own = '<div>입력 <time datetime="2024-03-05T01:00Z">5일</time></div>'
    assert dates(byline=own, around=others) == utc("2024-03-05 01:00", "2024-03-05 01:00")


def test_an_unknown_zone_is_refused():
    with pytest.raises(InputError, match="no time zone"):
        dates(tz="Seoul")


def test_a_pdf_is_rejoined_without_its_margins():
    first = [
        (740, "비트코인 보고서"),
        (700, "가상자산 시장은 지난주 내내 거래량이 늘면서 올랐"),
        (686, "다. 거래소는 이번 주에도 그 흐름이 이어질 것으로"),
        (672, "본다."),
        (658, "둘째 문단은 짧다."),
    ]
    second = [(700, "1) 첫째 항목"), (686, "2) 둘째 항목")]
    pages = [[(810, "코인 연구소"), *lines, (30, f"- {number} -")] for number, lines in enumerate([first, second], 1)]
    assert read_pdf(pdf(*pages)).text.split("\n") == [
        "비트코인 보고서",
        "가상자산 시장은 지난주 내내 거래량이 늘면서 올랐다. 거래소는 이번 주에도 그 흐름이 이어질 것으로 본다.",
        "둘째 문단은 짧다.",
        "1) 첫째 항목",
        "2) 둘째 항목",
    ]
    assert read_pdf(pdf([])) == ("", None, None)


def test_a_pdf_that_cannot_be_opened_says_why():
    for content in (b"", b"%PDF-1.4 and no more"):
        with pytest.raises(NothingToReadError, match="damaged"):
            read_pdf(content)
    lock = f"/Encrypt <</Filter/Standard/V 1/R 2/P -1/O <{'ab' * 32}>/U <{'cd' * 32}>>>"
    with pytest.raises(NothingToReadError, match="encrypted"):
        read_pdf(pdf([], trailer=lock))


def test_importing_loads_neither_extractor(python):
    python("-c", "import sys, hojae.corpus.build; assert not {'trafilatura', 'pypdfium2'} & set(sys.modules)")


def test_a_list_between_paragraphs_stays_whatever_holds_it():
    story, items = " ".join(LINES), "</li><li>".join(LINES[:2])
    page = html(f"<p>{story}</p><ol><li>{items}</li></ol><p>끝으로 {story}</p>")
    assert read_html(page.encode()).text.split("\n") == ["속보 제목", story, *LINES[:2], f"끝으로 {story}"]
