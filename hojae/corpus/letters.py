"""Texts as one array of their letters and digits, in which every run of a given length is hashed at once."""

import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_AT_ONCE = 2**17  # bytes of text, so that the arrays stay in the processor's cache
_ODD = 0x9E3779B97F4A7C15


class Script(IntEnum):
    HANGUL = 0
    DIGIT = 1
    CAPITAL = 2  # Latin ones, of which tickers are made
    FOREIGN = 3
    SYMBOL = 4
    BROKEN = 5  # what a wrong decoding leaves
    SPACE = 6


class Letters(NamedTuple):
    """Some texts end to end, without case, spaces and punctuation."""

    codes: np.ndarray
    lengths: np.ndarray  # of each text
    scripts: np.ndarray  # for each text, how many characters of each `Script` it had

    def runs(self, length: int) -> tuple[np.ndarray, np.ndarray]:
        """A hash of each run of letters that lies within one text, and how many of them each text has."""
        hashes = _hash_runs(np.pad(self.codes.astype(np.uint64), (0, length - 1)), length)
        too_late = self.lengths.cumsum()[:, None] - np.arange(1, length)  # to start a run, before each text's end
        hashes = np.delete(hashes, too_late[too_late >= 0])
        hashes ^= hashes >> 29
        hashes *= np.uint64(_ODD)
        return hashes, (self.lengths - length + 1).clip(0)


def letters_of(texts: pa.Array) -> Iterator[Letters]:
    """The texts in order, a few at a time."""
    folded, scripts = _tables()
    sizes = pc.binary_length(texts).to_numpy()
    cuts = np.flatnonzero(np.diff((sizes + 100).cumsum() // _AT_ONCE)) + 1
    for start, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        some = texts[start:stop].to_pylist()
        if not some:
            continue
        # Each text ends in a space, so none is empty. Outside the first plane there are only emoji to tell apart.
        characters = np.frombuffer(" ".join([*some, ""]).encode("utf-32-le"), np.uint32).clip(max=0xFFFF)
        spans = np.fromiter(map(len, some), np.int64, len(some)) + 1
        slots = np.repeat(np.arange(len(some)) * len(Script), spans) + scripts.take(characters)
        counts = np.bincount(slots, minlength=len(some) * len(Script)).reshape(len(some), -1)
        codes = folded.take(characters)
        is_letter = codes != 0
        yield Letters(
            codes.compress(is_letter), np.add.reduceat(is_letter, spans.cumsum() - spans, dtype=np.int64), counts
        )


def _hash_runs(codes: np.ndarray, length: int) -> np.ndarray:
    """A polynomial hash, built from that of half the length."""
    if length == 1:
        return codes
    half = length // 2
    halves = _hash_runs(codes, half)
    hashes = halves[:-half] * np.uint64(pow(_ODD, half, 2**64)) + halves[half:]
    return hashes[:-1] * np.uint64(_ODD) + codes[length - 1 :] if length % 2 else hashes


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """For each character, the letter that it is compared as (0 for none), and its script."""
    characters = [chr(code) for code in range(2**16)]
    folded = [ord(one.lower()[0]) if one.isalnum() else 0 for one in characters]
    return np.array(folded, np.uint16), np.array(list(map(_script, characters)), np.uint8)


def _script(character: str) -> int:
    if "가" <= character <= "힣":
        return Script.HANGUL
    if "A" <= character <= "Z":
        return Script.CAPITAL
    if character.isalpha():
        return Script.SYMBOL if "ㄱ" <= character <= "ㆎ" else Script.FOREIGN  # ㅋㅋ and ㅠㅠ are not words
    if character == "\ufffd" or unicodedata.category(character) == "Co":
        return Script.BROKEN
    return Script.DIGIT if character.isdigit() else Script.SPACE if character.isspace() else Script.SYMBOL
