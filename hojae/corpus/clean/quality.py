"""Which texts are not worth learning from, and which are about crypto.

Nothing here asks for sentences, stop words or a least number of words: a flash has none of them.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.letters import Script
from hojae.corpus.reasons import Reason

_FEWEST_LETTERS = 5
_CRYPTO = (
    "비트코인|이더리움|블록체인|암호 ?(?:화폐|자산)|가상 ?(?:화폐|자산|통화)|디지털 ?(?:자산|화폐)|크립토|"
    "(?:알트|스테이블|도지|밈|잡|김치|라이트|월드) ?코인|코인 ?(?:시장|거래|투자|상장|가격|시세|베이스|마켓|원)|토큰|"
    "업비트|빗썸|코빗|바이낸스|바이비트|두나무|솔라나|테더|클레이튼|위믹스|디파이|스테이킹|메인넷|테스트넷|온체인|"
    "에어드[랍롭]|스마트 ?컨트랙트|트랜잭션|해시레이트|김치 ?프리미엄|웹 ?3|"
    "(?:작업|지분) ?증명|탈중앙|분산 ?원장|하드 ?포크|"
    r"\b(?:BTC|ETH|XRP|SOL|USD[TC]|DOGE|NFT|CBDC|DeFi|[dD][aA]pp|EVM|KLAY|KAIA|Kaia|Klaytn|"
    r"[Bb]itcoin|[Ee]thereum|[Bb]lockchain|[Cc]rypto(?:currency|currencies)?|[Ss]tablecoins?|[Ww]eb3)\b"
)
_CHARACTERS_PER_TERM = 1_500


def judge(scripts: np.ndarray, variety: np.ndarray, language: str) -> np.ndarray:
    """A `Reason` for each text, from its characters by script and the share of its runs of letters that differ."""
    hangul, digits, capitals, foreign, symbols, broken = scripts[:, : Script.SPACE].T
    letters = hangul + digits + capitals + foreign
    # Tickers and numbers belong to no language, and a Korean headline may be mostly a foreign name.
    is_korean = np.where(hangul > 0, foreign <= 5 * hangul + 20, (digits > 0) & (2 * foreign + capitals <= 3 * digits))
    faults = {
        Reason.EMPTY: letters + symbols + broken == 0,
        Reason.GARBLED: 20 * broken > letters,
        Reason.SYMBOLS: symbols > 2 * letters + 5,
        Reason.TOO_SHORT: letters < _FEWEST_LETTERS,
        Reason.NOT_KOREAN: ~is_korean & (language == "ko"),
        Reason.REPETITIVE: variety < 0.15,
    }
    return np.select(list(faults.values()), list(faults), Reason.KEPT).astype(np.int8)


def is_crypto(texts: pa.Array) -> pa.Array:
    """Whether terms of the field are frequent enough: one in a headline, more in a long article."""
    lengths = pc.utf8_length(texts).to_numpy()
    found = pc.match_substring_regex(texts, _CRYPTO).to_numpy(zero_copy_only=False, writable=True)
    long = found & (lengths > _CHARACTERS_PER_TERM)
    found[long] = (
        pc.count_substring_regex(texts.filter(long), _CRYPTO).to_numpy() * _CHARACTERS_PER_TERM >= lengths[long]
    )
    return pa.array(found)
