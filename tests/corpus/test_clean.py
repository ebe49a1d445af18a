import re
import unicodedata

import pandas as pd
import pyarrow as pa
import pytest

from hojae import InputError
from hojae.corpus.clean.rules import tidied
from hojae.corpus.clean.stage import clean_texts
from hojae.data.text import tidy

NEWS = "비트코인이 밤사이 급등했다."


def cleaned(text, kind="text"):
    return clean_texts(pa.array([text], pa.large_string()), pa.array([kind]))[0].as_py()


@pytest.mark.parametrize(
    "text",
    [
        "ㅋㅋㅠㅠ 美ㆍ中 10² ㈜한국 ＡＢＣ",
        "BTC가 3.5% 오르다 U.S. SEC 발표 뒤 밀렸다.ETH는 보합이다.",
        '"닫히지 않은 따옴표와 27" 모니터',
        "영화 <미스터 존스>와 <Bitcoin>, 1<2 그리고 3>2",
        "#비트코인 #이더리움",
        "김**씨와 이**씨가 5*3*2개를 샀다",
        "[속보](서울) `희소성` 논란",
        "- 5.2% 하락\n+ 3% 상승",
        "▶비트코인 5% 상승 ▶이더리움 3% 하락",
        "금융위는 출입 기자 간담회에서 밝혔다. 늘어나는 코인 투기자",
        "법원은 저작권자의 허락 없는 무단 복제를 금지했다. NFT 무단 전재 논란",
        "© News1 비트코인이 올랐다. 무단 배포 논란도 있다.",
        "목표가 1500-1600달러, 2021-01-07, 0.01012345678 BTC, 1201011000000원",
        "주소 0x01012345678ab 와 web3@1.2.3, R&D&region=1",
        "비트코인[BTC](5.2%) 상승, [업비트](BTC/KRW) 거래 지원",
        "공지 ▶ 입금 방법: 메뉴 클릭 후 주소 생성 ▶ 바로가기 ▶ 네트워크: 이더리움",
        "Copyright 문제는 NFT 시장에서 심각하며 작품의 무단 복제가 늘고 있다.",
        "RSI<a 구간이고 MACD=0 돌파 시 매수 => 익절",
        "그는 (전직 경제지 기자) 출신이다",
        "자세한 내용은 https://example.org/a_b 참고",
    ],
)
def test_plain_korean_is_left_alone(text):
    assert cleaned(text) == text
    assert cleaned(unicodedata.normalize("NFD", text)) == text


def test_the_short_cut_to_tidy_text_misses_no_character():
    texts = [f"가{chr(code)}나" for code in range(0x1FB00) if not 0xD800 <= code < 0xE000]
    texts += [" 가", "가\n", "가 \n나", "가\n\n나"]
    assert tidied(pa.array(texts, pa.large_string())).to_pylist() == list(map(tidy, texts))


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("---\nid: 3\ntitle: '지갑'\nlang: ko\n---\n## 소개 {#intro}\n본문", "지갑\n소개\n본문"),
        ("---\nid: 3\n---\n본문\n\n---\n\n끝", "본문\n끝"),
        ("앞\n\n```js\nif (a<b) { 한글(); }\n```\n뒤\n1. ```\nnever closed\n끝", "앞\n뒤\n끝"),
        ("공지\n---\nBTC: 입금 중단\n━━━━\n---\n끝", "공지\nBTC: 입금 중단\n끝"),
        ("<SCRIPT>a()</SCRIPT>&lt;b&gt;코인&lt;/b&gt;", "코인"),
        ("**굵게**와 *기울게* `klay_call` \\(괄호\\)", "굵게와 기울게 klay_call (괄호)"),
        ("> 인용\n- [문서](https://a.io/b_(c)) ![그림](a.png)\n[각주]: https://a.io", "인용\n문서"),
        ("| 코인 | 가격 |\n|:--|--:|\n| BTC | 1 |", "코인 | 가격\nBTC | 1"),
        (
            "<p>&quot;<b>비트</b>코인&quot;&nbsp;&amp;amp;<br/>끝</p><script>var a;</script><!-- 주석 -->",
            '"비트코인" &\n끝',
        ),
        ("import Tabs from '@theme/Tabs';\n<Tabs>설명</Tabs>\n$ npm install\nconst a = f(1);\n}", "설명"),
    ],
)
def test_markup_and_code_go(marked, plain):
    assert cleaned(marked) == plain


def test_wikitext_becomes_prose():
    page = (
        "{{정보|이름={{lang|en|BTC}}|값={{수|{{둘}}}}}}\n[[파일:a.png|섬네일|[[로고]] 그림]]\n"
        "'''비트코인'''({{llang|en|Bitcoin}})은 [[블록체인]] 위의 [[암호화폐|화폐]]다."
        "<ref name=a>출처</ref><ref name=a/>\n"
        '== 역사 ==\n* [https://a.io 백서]가 나왔다.\n{| class="wikitable"\n|-\n| 표 || {{수|1}}\n|}\n'
        "== 같이 보기 ==\n* 코인\n== 발행 ==\n{{날짜|2009|1|3}}에 {{formatnum:50}}개\n"
        "== 외부 링크 ==\n* 누리집\n[[분류:암호화폐]]"
    )
    assert (
        cleaned(page, "wiki")
        == "비트코인(Bitcoin)은 블록체인 위의 화폐다.\n역사\n백서가 나왔다.\n발행\n2009년 1월 3일에 50개"
    )


@pytest.mark.parametrize(
    "article",
    [
        f"[서울=뉴시스]홍길동 기자 = {NEWS}☞공감언론 뉴시스 a@example.com▶ 구독하기<ⓒ 뉴시스. 무단전재-재배포 금지>",
        f"(런던·뉴욕=연합뉴스) 김철수 홍길동 특파원 = {NEWS} a@example.com\n"
        "<저작권자(c) 연합뉴스, 무단 전재-재배포, AI 학습 및 활용 금지>",
        f"[예시=홍길동 기자] {NEWS}홍길동기자 a@example.com▶ 이슈▶ 운세 ※ 저작권자 ⓒ 예시. 무단 전재 금지",
        f"예시뉴스 홍길동 기자= {NEWS}\nCopyright © 2024 Example Inc. All rights reserved.",
        f"홍길동 기자\n{NEWS}\n무단 전재 및 재배포 금지",
        f"[예시미디어 Gil Hong 기자] {NEWS}\n홍길동 예시블록뉴스 기자 a@example.com\n2024/04/20 10:00 송고",
        f"{NEWS}홍길동 (a@example.com)\nⓒ 예시일보",
        f"{NEWS} [홍길동 기자 a@example.com]\n▶ 네이버에서 예시일보 구독하기",
        f"{NEWS}뉴욕=홍길동 특파원 a@example.com- Copyrights ⓒ 예시 & example.com, 무단 전재 및 재배포 금지 -",
        f"// flash 오류를 우회하기 위한 함수 추가\nfunction _flash_removeCallback() {{}}\n{NEWS}이미지 원본보기",
        f"사진=게티이미지뱅크 {NEWS}/사진=로이터 연합뉴스▶'연재'에서 연재하세요!▶취재 후원하기",
    ],
)
def test_bylines_and_footers_go(article):
    assert cleaned(article) == NEWS


def test_bullets_after_a_byline_are_no_adverts():
    bullets = "▶비트코인이 5% 올랐다. ▶이더리움은 3% 내렸다."
    assert cleaned(f"오늘의 시세\n[예시뉴스 홍길동 기자] {bullets}") == f"오늘의 시세\n{bullets}"


@pytest.mark.parametrize(
    ("contact", "mask"),
    [
        *((address, "[EMAIL]") for address in ("a.b+c@mail.example.co.kr", "a\\_b@example.com", "a&#64;example.com")),
        *((number, "[PHONE]") for number in ("010-1234-5678", "01012345678", "010.1234.5678", "010 1234 5678")),
        *((number, "[PHONE]") for number in ("02-123-4567", "(02) 123-4567", "031)123-4567", "+82-10-1234-5678")),
        *((number, "[PHONE]") for number in ("1588-1234", "070-1234-5678", "+821012345678", "010-12345678")),
        *((number, "[PHONE]") for number in ("82-10-1234-5678", "(+82) 10-1234-5678", "07012345678", "0212345678")),
        *((number, "[PHONE]") for number in ("０１０-１２３４-５６７８", "010ㅡ1234ㅡ5678", "010·1234·5678")),
        ("_010-1234-5678_", "_[PHONE]_"),
        ("01012345678,01023456789,01034567890", "[PHONE],[PHONE],[PHONE]"),
        ("9001011234567 원본", "[RRN] 원본"),
        *((number, "[RRN]") for number in ("900101-1234567", "900101 - 2******", "9001011234567")),
    ],
)
def test_contacts_are_masked(contact, mask):
    assert cleaned(f"문의는{contact}로, 또는 문의 {contact}") == f"문의는{mask}로, 또는 문의 {mask}"


def test_flashes_and_prices_stay_and_each_drop_has_its_reason(build):
    kept = [
        "[속보] 美 SEC, BTC 현물 ETF 승인",
        "BTC 급등",
        "BTC $64,210 (+5.2%)\nETH $3,105 (-1.3%)\nXRP $0.61 (+0.4%)",
        "🚀 비트 9,120만 ▲2.1% | 이더 451만 ▼0.3% | 김프 4.2%",
        "Grayscale Bitcoin Trust 매도",
    ]
    dropped = {
        "empty": "```\ncode\n```",
        "garbled": "��Ʈ���� �޵� 속보",
        "symbols": "ㅋㅋㅋㅋㅋㅋㅋㅋㅋㅋㅋ!!!",
        "too_short": "넵넵",
        "not_korean": "Bitcoin tops $60,000; write to a@example.com",
        "repetitive": "비트코인 가즈아 " * 40,
    }
    corpus = build([*kept, *dropped.values()])
    assert corpus["texts"] == sorted(kept)
    assert corpus["dropped"] == dict.fromkeys(dropped, 1)
    assert {reason: rows[0]["text"][:3] for reason, rows in corpus["samples"].items()} == {
        reason: text[:3] for reason, text in dropped.items()
    }
    assert corpus["samples"]["not_korean"][0] == {
        "origin": "DataFrame, row 10",
        "text": "Bitcoin tops $60,000; write to [EMAIL]",
    }
    assert "比特币突破六万美元" in build([kept[0], "比特币突破六万美元"], language="any")["texts"]


def test_crypto_text_is_tagged(build, prose):
    tags = {"업비트, 신규 상장 발표": True, "코인노래방 창업 급증": False, f"{prose(0, 900)} 비트코인": False}
    tags["가장 긴 작업증명 체인을 받아들인다"] = True
    assert dict(build(list(tags))["rows"][["text", "crypto"]].to_numpy()) == tags


def test_text_that_overlaps_an_evaluation_file_goes(build, prose, tmp_path):
    headline, body = "비트코인, 5000만원 돌파 뒤 하락했다가 다시 회복세 뚜렷", prose(1)
    pd.DataFrame({"title": [headline, "시험용 제목"], "body": [body, ""]}).to_csv(tmp_path / "test.csv")
    pd.DataFrame({"sentence1": ["첫째 문장입니다"], "sentence2": ["둘째 문장입니다"]}).to_json(tmp_path / "pairs.json")
    (tmp_path / "lines.txt").write_text("\n한 줄짜리 항목\n또 하나의 항목", "utf-8")
    overlapping = [
        f"오늘의 뉴스 ◆{headline} 외",
        "[속보] 비트코인 5000만 원 돌파 뒤 하락했다가 다시 회복...",
        f"{prose(2)} {body[40:130]} {prose(3)}",
        "'시험용 제목'\n본문은 다르다",
        headline.replace(" ", "-"),
        "둘째 문장입니다",
        "또 하나의 항목",
    ]
    others = ["비트코인, 5000만원 돌파 뒤 하락 전환", "시험용 제목에 관한 이야기", f"{prose(4)} {body[40:70]}"]
    corpus = build(overlapping + others, exclude=[tmp_path / name for name in ("test.csv", "pairs.json", "lines.txt")])
    assert corpus["texts"] == sorted(others)
    assert corpus["dropped"] == {"excluded": 7}


def test_an_exclude_file_that_cannot_be_read_stops_the_build(build, tmp_path):
    (tmp_path / "test.csv").write_text("title,label\nup 1,000,bullish\nfine,neutral\n")
    with pytest.raises(InputError, match=r"cannot exclude .*test.csv, row 2"):
        build([NEWS], exclude=tmp_path / "test.csv")


def test_until_keeps_only_what_was_known_before_it(build):
    times = {
        "그 전에 나온 기사": "2024-01-01T08:59+09:00",
        "정각에 나온 기사": "2024-01-01T09:00+09:00",
        "전날 언젠가 나온 기사": "2023-12-31",
        "그날 언젠가 나온 기사": "2024-01-01",
        "늦게 받은 기사입니다": "2023-12-01T09:00Z",
        "날짜가 없는 기사": None,
    }
    news = pd.DataFrame({"title": list(times), "time": list(times.values())})
    news.loc[4, "known_at"] = "2024-02-01T09:00Z"
    corpus = build(news, until="2024-01-01", tz="Asia/Seoul")
    assert corpus["texts"] == ["그 전에 나온 기사", "전날 언젠가 나온 기사"]
    assert (corpus["dropped"], corpus["last_date"]) == ({"after_until": 3, "undated": 1}, "2023-12-31")
    assert "날짜가 없는 기사" in build(news, until="2024-01-01", keep_undated=True)["texts"]
    assert build(news)["last_date"] == "2024-02-01"


def test_later_text_changes_nothing_before_until(build, prose):
    past = pd.DataFrame({"text": [f"{prose(n)}\n나중에야 흔해지는 줄" for n in range(3)], "time": "2020-01-01T09:00Z"})
    future = pd.DataFrame(
        {"text": [f"{prose(n)}\n나중에야 흔해지는 줄" for n in range(30)], "time": "2022-01-01T09:00Z"}
    )
    assert build(pd.concat([future, past]), until="2021-01-01")["texts"] == sorted(past.text)


def test_contacts_reach_no_file(build, tmp_path):
    news = pd.DataFrame({"text": [NEWS, "```\nhong&#64;example.com\n```"], "source": "010-1234-5678"})
    assert set(build(news)["rows"].source) == {"[PHONE]"}
    for name in ("report.json", "README.md"):
        assert not re.search("example|1234", (tmp_path / "corpus" / name).read_text("utf-8"))
