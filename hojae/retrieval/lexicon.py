"""BM25, with every statistic taken as of the query.

A word is a run of syllables, of digits or of an alphabet's letters. Korean words carry particles that headlines drop,
and their spacing is loose, so they are matched by their parts.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from hojae.data.limits import SEARCHED_CHARACTERS

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b

# The kinds of term, and what each is worth; fitted so that titles of 2021 find their bodies, and rounded.
_WORD, _NUMBER = 0, 1  # whole
_INITIAL, _STEM, _PAIR = 2, 3, 4  # a word's first syllable, its first two, and any two neighbours in it
_BRIDGE, _STEMS = 5, 6  # of two neighbouring words: the ends that meet, and both stems
_WORTH = np.array([2.25, 3, 0.75, 0.75, 1, 0.35, 0.65])

# An entry is a term above a text's place in its shelf. Sorting a shelf at a time bounds the memory needed.
_PLACE_BITS, _TERM_BITS, _KINDS = 13, 44, 8
_SHELF = 2**_PLACE_BITS
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_GAP, _SYLLABLE, _FIRST_SYLLABLE = -1, 2, 0x2E80  # from there on, Unicode has Hanja, kana and Hangul


class Lexicon(NamedTuple):
    heads: np.ndarray  # a shelf above a term, ascending
    bounds: np.ndarray  # where each head's entries begin, and where the last one's end
    places: np.ndarray  # for each entry, its text's place in the shelf
    counts: np.ndarray
    lengths: np.ndarray  # of each text, in letters

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        shelves = []
        for number, first in enumerate(range(0, len(texts), _SHELF)):
            entries, lengths = _entries(texts.iloc[first : first + _SHELF])
            entries, counts = np.unique(entries, return_counts=True)
            terms, sizes = np.unique(entries >> _PLACE_BITS, return_counts=True)
            places, counts = (entries % _SHELF).astype(np.uint16), counts.clip(max=255).astype(np.uint8)
            shelves.append((terms | number << _TERM_BITS, sizes, places, counts, lengths))
        heads, sizes, *rest = map(np.concatenate, zip(*shelves, strict=True))
        return cls(heads, np.append(0, sizes.cumsum()), *rest)

    def save(self, folder: Path) -> None:
        np.savez(folder / "terms.npz", allow_pickle=False, **self._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "terms.npz") as arrays:
            return cls(**arrays)

    def scores(self, query: str, known: int) -> np.ndarray:
        """For each of the first `known` texts, as if there were no others.

        The scale is the query's own: 1 for a text of the usual length that has each of its terms once.
        """
        terms = np.unique(_entries(pd.Series([query]))[0] >> _PLACE_BITS)
        return _bm25(self, terms, known)


def _entries(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    cut = pc.utf8_slice_codeunits(pa.array(texts.tolist()), 0, SEARCHED_CHARACTERS)
    words = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(cut, "NFKC")), r"[^\pL\pN]+", " ").to_pylist()
    lengths = np.array([len(text) for text in words], np.int32)
    return _split(np.frombuffer("".join(words).encode("utf-32-le"), "<i4"), lengths), lengths


@njit(cache=True, nogil=True)
def _script(letter: int) -> int:
    if letter >= _FIRST_SYLLABLE:
        return _SYLLABLE
    return _GAP if letter == ord(" ") else _NUMBER if ord("0") <= letter <= ord("9") else _WORD


@njit(cache=True, nogil=True)
def _joined(first: int, second: int) -> int:
    """A hash of 41 bits, made in unsigned numbers because signed ones must not overflow."""
    mixed = (np.uint64(first) * _MIXER + np.uint64(second)) * _MIXER
    return int(np.int64((mixed ^ mixed >> np.uint64(32)) * _MIXER >> np.uint64(23)))


@njit(cache=True, nogil=True)
def _hashed(letters: np.ndarray) -> int:
    hashed = 1
    for letter in letters:
        hashed = _joined(hashed, letter)
    return hashed


@njit(cache=True, nogil=True)
def _terms(letters: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each term's kind and hash."""
    stop, last_end, last_stem = 0, 0, 0
    while stop < len(letters):
        start, script = stop, _script(letters[stop])
        while stop < len(letters) and _script(letters[stop]) == script:
            stop += 1
        if script == _GAP:
            continue
        word = letters[start:stop]
        if script == _SYLLABLE:
            initial, stem, end = _hashed(word[:1]), _hashed(word[:2]), _hashed(word[-1:])
            yield _INITIAL, initial
            yield _STEM, stem
            for place in range(len(word) - 1):
                yield _PAIR, _hashed(word[place : place + 2])
        else:
            initial = stem = end = _hashed(word)
            yield script, stem
        if last_end:
            yield _BRIDGE, _joined(last_end, initial)
            yield _STEMS, _joined(last_stem, stem)
        last_end, last_stem = end, stem


@njit(cache=True, nogil=True)
def _split(letters: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    entries, made, start = np.empty(4 * len(letters), np.int64), 0, 0  # no letter makes more than four
    for text, length in enumerate(lengths):
        for kind, hashed in _terms(letters[start : start + length]):
            entries[made] = (hashed * _KINDS + kind) << _PLACE_BITS | text
            made += 1
        start += length
    return entries[:made]


@njit(cache=True, nogil=True)
def _bm25(lexicon: Lexicon, terms: np.ndarray, known: int) -> np.ndarray:
    shelves = -(-known // _SHELF)
    spans = np.zeros((shelves, len(terms), 2), np.int64)
    for shelf in range(shelves):
        for term in range(len(terms)):
            head = terms[term] | shelf << _TERM_BITS
            found = np.searchsorted(lexicon.heads, head)
            if found < len(lexicon.heads) and lexicon.heads[found] == head:
                first, stop = lexicon.bounds[found], lexicon.bounds[found + 1]
                spans[shelf, term] = first, first + np.searchsorted(lexicon.places[first:stop], known - shelf * _SHELF)
    having = (spans[:, :, 1] - spans[:, :, 0]).sum(0)
    rarities = np.log1p((known - having + 0.5) / (having + 0.5)) * _WORTH[terms % _KINDS]
    weights = rarities * (_SATURATION + 1) / max(rarities.sum(), 1e-9)
    per_letter = _SATURATION * _LENGTH_WEIGHT * known / max(lexicon.lengths[:known].sum(), 1)
    scores = np.zeros(known, np.float32)
    for shelf in range(shelves):
        for term in range(len(terms)):
            for entry in range(spans[shelf, term, 0], spans[shelf, term, 1]):
                text, count = shelf * _SHELF + lexicon.places[entry], lexicon.counts[entry]
                damping = _SATURATION * (1 - _LENGTH_WEIGHT) + per_letter * lexicon.lengths[text]
                scores[text] += weights[term] * count / (count + damping)
    return scores
