"""Invented texts on which a fast path must agree with the stock model before it is used."""

from itertools import permutations

_PHRASES = (
    "비트코인 오를까 내릴까",
    "ETF 순유입 줄었지만 사흘째 플러스",
    "당국 '규제 필요하나 금지는 아니다'",
    "이더리움 소폭 하락, 거래량은 증가",
    "고래는 사고 개미는 팔았다",
    "美 금리 동결, 인하 시점은 안갯속",
    "소형 토큰 하루 새 40% 급등 뒤 반락",
    "[속보] 거래소 출금 재개",
    "채굴업체 매출 늘고 순이익 감소",
    "BTC 6만 달러 탈환",
    "Miners trim holdings while funds keep buying",
    "Ether steadies after a rough week",
)
_ARTICLE = ("주간 시황", "주초에는 매도세가 우세했고 주말에는 낙폭의 절반을 되돌렸다" * 40)

# Two phrases make mixed news, and rounding moves an unsure score furthest.
PROBES = [
    ("보합", ""),
    _ARTICLE,
    *((phrase, "") for phrase in _PHRASES),
    *((one, other) if one < other else (f"{one}…{other}", "") for one, other in permutations(_PHRASES, 2)),
]
