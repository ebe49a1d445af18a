"""BM25, with every statistic taken as of the query.

Korean spacing is loose and its words carry particles, so a term is a pair of neighbouring syllables, across spaces
too. A word of an alphabet, or a number, counts as one syllable and is also a term by itself.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b
_LONGEST = 4_000  # characters of a text
# An entry is a term's hash above a text's place in its shelf. Sorting a shelf at a time bounds the memory needed.
_PLACE_BITS, _TERM_BITS = 14, 44
_SHELF = 2**_PLACE_BITS
_SPACE, _FIRST_WIDE_BYTE = 0x20, 0xE0  # in UTF-8, Hangul and Hanja take three bytes, and most alphabets fewer
_PRIME = 0x100000001B3


class Lexicon(NamedTuple):
    heads: np.ndarray  # a shelf above a term, ascending
    bounds: np.ndarray  # where each head's entries begin, and where the last one's end
    places: np.ndarray  # for each entry, its text's place in the shelf
    counts: np.ndarray
    lengths: np.ndarray  # of each text, in terms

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
    cut = pc.utf8_slice_codeunits(pa.array(texts.tolist(), pa.large_string()), 0, _LONGEST)
    words = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(cut, "NFKC")), r"[^\pL\pN]+", " ")
    _, bounds, letters = words.buffers()
    return _split(np.frombuffer(letters, np.uint8), np.frombuffer(bounds, np.int64, len(texts) + 1))


@njit(cache=True, nogil=True)
def _entry(term: int, text: int) -> int:
    return (((term ^ term >> 29) * _PRIME >> 16) % 2**_TERM_BITS) << _PLACE_BITS | text


@njit(cache=True, nogil=True)
def _split(letters: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    entries, lengths, made = np.empty(2 * bounds[-1], np.int64), np.zeros(len(bounds) - 1, np.int32), 0
    for text in range(len(lengths)):
        place, stop, previous, earlier = bounds[text], bounds[text + 1], 0, made
        while place < stop:
            if letters[place] == _SPACE:
                place += 1
                continue
            is_word, unit = letters[place] < _FIRST_WIDE_BYTE, 1
            while True:
                unit = (unit ^ np.int64(letters[place])) * _PRIME
                place += 1
                # A syllable goes on through its continuation bytes, and a word up to a space or a syllable.
                if place == stop or not (
                    _SPACE < letters[place] < _FIRST_WIDE_BYTE if is_word else letters[place] >> 6 == 2
                ):
                    break
            if is_word:
                entries[made] = _entry(unit, text)
                made += 1
            if previous:
                entries[made] = _entry((previous ^ previous >> 31) * _PRIME + unit, text)
                made += 1
            previous = unit
        lengths[text] = made - earlier
    return entries[:made], lengths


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
    rarities = np.log1p((known - having + 0.5) / (having + 0.5))
    weights = rarities * (_SATURATION + 1) / max(rarities.sum(), 1e-9)
    per_term = _SATURATION * _LENGTH_WEIGHT * known / max(lexicon.lengths[:known].sum(), 1)
    scores = np.zeros(known, np.float32)
    for shelf in range(shelves):
        for term in range(len(terms)):
            for entry in range(spans[shelf, term, 0], spans[shelf, term, 1]):
                text, count = shelf * _SHELF + lexicon.places[entry], lexicon.counts[entry]
                damping = _SATURATION * (1 - _LENGTH_WEIGHT) + per_term * lexicon.lengths[text]
                scores[text] += weights[term] * count / (count + damping)
    return scores
