"""A table as the user saved it, with columns found by name and cells that errors can point to."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hojae.data.errors import InputError, NothingToReadError
from hojae.data.files import read_text, text_blocks

HEADER_WITHIN = 30  # rows; titles and notes may stand above the header
ZONE_NAMES = {"utc": "UTC", "gmt": "UTC", "kst": "Asia/Seoul"}
_OFFSET = re.compile(r"(?:utc|gmt)\s*([+-])(\d\d?)(?::?(\d\d))?", re.IGNORECASE)

# The headers that each column goes by, best first, spelled as `header_key` leaves them.
HEADERS = {
    "time": (
        "time opentime datetime candledatetime publishedat publishat published pubdate newstime createdat "
        "일시 날짜시간 작성일시 등록일시 시각 시간 timestamp date 날짜 일자 작성일 등록일 ts "
        "fundingtime fundingratetimestamp calctime"
    ),
    "date": "date 날짜 일자 작성일 등록일",
    "clock": "time 시각 시간",
    "known_at": "knownat receivedat",
    "title": (
        "title headline newstitle 제목 헤드라인 기사제목 뉴스제목 korsentence sentence sentence1 문장 text 텍스트 "
        "document premise question"
    ),
    "body": "body content newscontent 본문 내용 기사본문 text description summary context hypothesis",
    "source": "source publisher press 출처 언론사",
    "origin": "url link origin 링크",
    "label": "label labels sentiment 라벨 레이블 감성 분류",
    "open": "open openprice openingprice 시가 o",
    "high": "high highprice 고가 h",
    "low": "low lowprice 저가 l",
    "close": "close closeprice closingprice tradeprice 종가 c",
    "volume": "volume vol candleacctradevolume basevolume 거래량 v",
    "funding_rate": "fundingrate lastfundingrate rate 펀딩비 펀딩비율",
    "symbol": "symbol ticker market pair 종목 심볼",
}


def _words(header: object) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", str(header)).casefold())


def header_key(header: object) -> str:
    """`Open Time (UTC)` and `open_time` are both `opentime`."""
    return "".join(word for word in _words(_OFFSET.sub("", str(header))) if word not in ZONE_NAMES)


def header_zone(header: object) -> str | None:
    """The zone that a header such as `time_kst` or `Time (UTC+9)` names."""
    if offset := _OFFSET.search(str(header)):
        return f"{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    return next((ZONE_NAMES[word] for word in _words(header) if word in ZONE_NAMES), None)


def has_columns(headers: Iterable[object], needed: Iterable[str]) -> bool:
    """Whether a row could be the header. `title|body` asks for either."""
    keys = set(map(header_key, headers))
    return all(any(keys & set(HEADERS[name].split()) for name in names.split("|")) for names in needed)


def is_nested(cells: pd.Series) -> np.ndarray:
    if cells.dtype != object:
        return np.zeros(len(cells), bool)
    return np.array([isinstance(cell, dict | list | np.ndarray) for cell in cells], bool)


def as_text(cells: pd.Series) -> pd.Series:
    try:
        text = cells.astype("str")
    except (UnicodeError, pa.ArrowException):  # half of an emoji, where a snippet was cut, or bytes that are no text
        raw = cells.map(lambda cell: cell if isinstance(cell, bytes) else str(cell).encode(errors="ignore"), "ignore")
        text = raw.str.decode("utf-8", "replace").astype("str")
    return text.fillna("").str.strip()


@dataclass(frozen=True)
class Request:
    """How a file is to be read."""

    needed: Sequence[str]  # the columns by which its header is recognised
    block: int | None  # about how much to read at once; None for all of it
    on_bad_row: Callable[[str], None]  # told what is wrong with a row, which is left out if this returns

    def text_of(self, path: Path) -> Iterator[str]:
        return iter([read_text(path)]) if self.block is None else text_blocks(path, self.block)


@dataclass(frozen=True)
class Table:
    name: str
    cells: pd.DataFrame  # indexed by the row number that the user's editor shows

    def find(self, column: str) -> pd.Series | None:
        keys = [header_key(header) for header in self.cells.columns]
        for key in HEADERS[column].split():
            matches = [self.cells.iloc[:, place] for place, found in enumerate(keys) if found == key]
            if zoned := [match for match in matches if header_zone(match.name)]:
                return zoned[0]  # the same moment in several zones
            if any(not match.equals(matches[0]) for match in matches):
                raise InputError(f"{self.name}: two columns are named {matches[0].name!r}; rename one")
            if matches:
                return matches[0]
        return None

    def find_all(self, column: str) -> list[pd.Series]:
        """Every column that goes by one of its names, best first."""
        named = [(header_key(header), cells) for header, cells in self.cells.items()]
        return [cells for key in HEADERS[column].split() for found, cells in named if found == key]

    def get(self, column: str) -> pd.Series:
        cells = self.find(column)
        if cells is None:
            found = ", ".join(map(str, self.cells.columns[:12]))[:200]
            raise NothingToReadError(f"{self.name}: no {column} column among [{found}]; name one {column!r}")
        return cells

    def refuse(self, cells: pd.Series, bad: pd.Series | np.ndarray, problem: str) -> None:
        """Raise for the first bad cell, if there is one."""
        places = np.flatnonzero(np.asarray(bad))
        if places.size:
            value = cells.iloc[places[0]]
            shown = "" if pd.isna(value) is True else str(value)[:60]
            others = f" ({places.size - 1} more like it)" if places.size > 1 else ""
            raise InputError(f"{self.name}, row {cells.index[places[0]]}: {cells.name} {shown!r} {problem}{others}")
