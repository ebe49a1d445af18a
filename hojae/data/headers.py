"""The names that each column goes by."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

OHLCV = ("open", "high", "low", "close", "volume")
_DATES = "date 날짜 일자 작성일 작성일자 등록일 발행일 게시일 보도일 입력일 기준일 기준일자 거래일 거래일자 년월일"

# Best first, and spelled as `header_key` leaves them.
HEADERS = {
    "time": (
        "time opentime timeopen starttime datetime candledatetime publishedat publishat published pubdate "
        "publishdate publisheddate newstime createdat 일시 날짜시간 일자시간 작성일시 등록일시 발행일시 게시일시 "
        f"입력일시 작성시간 체결시간 시각 시간 timestamp unix unixtime unixtimestamp epoch {_DATES} ts "
        "fundingtime fundingratetimestamp calctime t"
    ),
    "date": _DATES,
    "clock": "time 시각 시간 작성시간 체결시간",
    "known_at": "knownat receivedat",
    "title": (
        "title headline newstitle 제목 헤드라인 기사제목 뉴스제목 korsentence sentence sentence1 문장 text 텍스트 "
        "document premise question"
    ),
    "body": "body content newscontent 본문 내용 기사본문 기사내용 text description summary context hypothesis",
    "source": "source publisher press 출처 언론사 매체",
    "origin": "url link origin 링크",
    "label": "label labels sentiment 라벨 레이블 감성 감정 분류",
    "open": "open openprice openingprice 시가 o",
    "high": "high highprice 고가 h",
    "low": "low lowprice 저가 l",
    "close": "close closeprice closingprice closelast tradeprice 종가 c price 현재가",
    "volume": "volume vol candleacctradevolume basevolume volumefrom 거래량 v",
    "funding_rate": "fundingrate lastfundingrate rate 펀딩비 펀딩비율",
    "symbol": "symbol ticker market pair 종목 심볼 티커 마켓 종목코드 종목명",
}
KEYS = {column: keys.split() for column, keys in HEADERS.items()}

_ZONE_NAMES = {"utc": "UTC", "gmt": "UTC", "kst": "Asia/Seoul", "한국시간": "Asia/Seoul"}
_OFFSET = re.compile(r"(?:utc|gmt) ?([+-])(\d\d?)(?::?(\d\d))?", re.IGNORECASE)
# 종가(원), Volume BTC and timestamp_ms; but Time (close) is another time.
_UNIT = re.compile(r"[(\[](?!(?i:close|end)|종료|마감)[^)\]]*[)\]]|(?<=[Vv]olume)[ _][A-Z]{3,5}$|[ _][mun]s$")
_MONEY = {"usd", "usdt", "usdc", "busd", "krw", "eur", "원", "quote"}
_LONGEST = 100  # characters; anything longer is no column's name, and is not worth a look


def header_key(header: object) -> str:
    """`Open Time (UTC)` and `open_time` are both `opentime`."""
    return _key(str(header)[:_LONGEST])


def header_keys(header: object) -> tuple[str, str]:
    """The key, and the key without any unit."""
    return _keys(str(header)[:_LONGEST])


def columns_named(header: object) -> frozenset[str]:
    """The columns that a header could stand for."""
    return _columns(str(header)[:_LONGEST])


def header_zone(header: object) -> str | None:
    """The zone that a header such as `time_kst` or `Time (UTC+9)` names."""
    name = unicodedata.normalize("NFKC", str(header)[:_LONGEST])
    if offset := _OFFSET.search(name):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    return next((_ZONE_NAMES[word] for word in _words(name) if word in _ZONE_NAMES), None)


def is_money(header: object) -> bool:
    """`Volume USDT`, as against `Volume BTC`."""
    return not _MONEY.isdisjoint(_words(str(header)))


def is_percent(header: object) -> bool:
    return "%" in str(header) or not {"pct", "percent"}.isdisjoint(_words(str(header)))


def is_unnamed(header: object) -> bool:
    """What pandas calls an index that has no name."""
    return header_key(header) in ("", "unnamed0", "index", "level0")


def has_columns(headers: Iterable[object], needed: Iterable[str]) -> bool:
    """Whether a row could be the header. `title|body` asks for either."""
    found = frozenset().union(*map(columns_named, headers))
    return all(not found.isdisjoint(names.split("|")) for names in needed)


def _words(header: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", header).casefold())


@lru_cache(4096)
def _key(header: str) -> str:
    return "".join(word for word in _words(_OFFSET.sub("", header)) if word not in _ZONE_NAMES)


@lru_cache(4096)
def _keys(header: str) -> tuple[str, str]:
    return _key(header), _key(_UNIT.sub("", unicodedata.normalize("NFKC", header).strip()))


@lru_cache(4096)
def _columns(header: str) -> frozenset[str]:
    exact, loose = _keys(header)
    return frozenset(column for column, keys in KEYS.items() if exact in keys or loose in keys)
