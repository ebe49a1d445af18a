"""What a vocabulary is learned from: the counted runs of a bounded sample, and the pieces that it must hold."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import product
from string import digits as decimal_digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.pretrain.tokenizer.encoding import split_words
from hojae.pretrain.tokenizer.rules import BYTES
from hojae.pretrain.tokenizer.settings import SPECIAL_TOKENS

SAMPLE_CHARACTERS = 24_000_000
LEAST_COUNT = 2  # of a learned piece
_EXCERPT = 10_000  # characters; a book is sampled in parts
_MOST_RUNS = 500_000
_RAREST_CHARACTER = 1e-6  # of the text
_ROOM_FOR_SYLLABLES = 8_000  # the least vocabulary that holds all of KS X 1001
_COMMON_SYLLABLES = b"".join(map(bytes, product(range(0xB0, 0xC9), range(0xA1, 0xFF)))).decode("euc-kr")
_JAMO = "".join(map(chr, range(ord("ㄱ"), ord("ㅣ") + 1))) + "ㆍ"  # rare in news, and everywhere in posts

# A run is of one script, so that BTC가 and BTC는 share BTC. Pieces are learned within runs.
_MARKS = r"""[!"#&'()*,./:;<=>?@\[\\\]^_`{|}~·…‘’“”]{1,4}"""  # no sign, % or $: each of those stands alone
_HANGUL = "[가-힣]{1,20}"
_PARTICLE = rf"""[)\]'"’”]{_HANGUL}"""  # with the bracket or quote that it follows: (BTC)은
_SCRIPTS = (
    rf"{_HANGUL}(?:(?<=다){_MARKS})?",  # a sentence's ending takes its full stop
    "[A-Za-zÀ-ÖØ-öø-ÿ]{1,20}",
    "[ㄱ-ㅣ]{1,20}",
    _MARKS,
)
_RUN = re.compile(rf"{_PARTICLE}| ?(?:{'|'.join(_SCRIPTS)}|[^0-9 ])")  # digits are passed over


class Material(NamedTuple):
    runs: dict[str, int]  # and how often each occurs; a word's first run begins with a space
    characters: list[str]  # those that stay whole
    digits: int  # to a piece
    size: int  # of the whole vocabulary

    @property
    def numbers(self) -> list[str]:
        return _numbers(self.digits)


def sample(batches: Iterable[list[str]], characters: int = SAMPLE_CHARACTERS) -> list[str]:
    """Up to so many characters in a fixed random order, every part of the text having the same chance."""
    random = np.random.default_rng(0)
    drawn: list[tuple[float, str]] = []
    bar, held = 1.0, 0
    for batch in batches:
        parts = [text[start : start + _EXCERPT] for text in batch for start in range(0, len(text), _EXCERPT)]
        lots = random.random(len(parts))
        for place in np.flatnonzero(lots < bar).tolist():
            drawn.append((lots.item(place), parts[place]))
            held += len(parts[place])
        if held > 2 * characters:
            drawn = _lowest(drawn, characters)
            bar, held = drawn[-1][0], characters
    return [part for _, part in _lowest(drawn, characters)]


def gather(texts: list[str], size: int) -> Material:
    # Every group of digits is a piece, so that a number's split never depends on the corpus.
    digits = max(width for width in (1, 2, 3) if len(_numbers(width)) <= size // 10)
    runs = _count_runs(texts)
    room = size - len(SPECIAL_TOKENS) - len(BYTES) - len(_numbers(digits))
    certain = " " + (_COMMON_SYLLABLES + _JAMO) * (size >= _ROOM_FOR_SYLLABLES)
    characters = _characters(runs, certain, room // 2)
    spelt = set(characters).issuperset
    return Material({run: count for run, count in runs.items() if spelt(run)}, characters, digits, size)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _lowest(drawn: list[tuple[float, str]], characters: int) -> list[tuple[float, str]]:
    drawn.sort()
    return drawn[: np.cumsum([len(part) for _, part in drawn]).searchsorted(characters) + 1]


def _numbers(digits: int) -> list[str]:
    groups = ["".join(group) for width in range(digits) for group in product(decimal_digits, repeat=width + 1)]
    return [space + group for group in groups for space in ("", " ")]


def _count_runs(texts: list[str]) -> dict[str, int]:
    """Words are counted first. Most are a run of Hangul as they stand, and the pattern reads each other one once."""
    words = split_words(texts).values.value_counts()
    is_run = pc.match_substring_regex(words.field("values"), f"^{_HANGUL}$")
    runs = {f" {word}": count for word, count in _pairs(words.filter(is_run))}
    for word, count in _pairs(words.filter(pc.invert(is_run))):
        for run in _RUN.findall(" " + unicodedata.normalize("NFC", word)):
            runs[run] = runs.get(run, 0) + count
    return dict(Counter(runs).most_common(_MOST_RUNS)) if len(runs) > _MOST_RUNS else runs


def _pairs(counted: pa.StructArray) -> Iterable[tuple[str, int]]:
    return zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True)


def _characters(runs: dict[str, int], certain: str, most: int) -> list[str]:
    weights = np.repeat(list(runs.values()), [len(run) for run in runs]) if runs else None
    counts = np.bincount(code_points("".join(runs)), weights)
    common = np.flatnonzero(counts >= max(LEAST_COUNT, _RAREST_CHARACTER * counts.sum()))
    ranked = common[np.argsort(-counts[common], kind="stable")]
    return list(dict.fromkeys([*certain, *map(chr, ranked)]))[:most]
