"""Ids for a great deal of text. No piece crosses a space, so each distinct word is tokenised once."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from tokenizers import Tokenizer

from hojae.pretrain.tokenizer.rules import word_starts

_CHARACTERS_AT_ONCE = 16_000_000
_REMEMBERED_WORDS = 2_000_000
_WORDS_TO_A_TEXT = 100  # the tokenizer spends more on setting up a text than on one word
_WORDS_AT_ONCE = 100_000
_ID_BYTES = 4


def encode(batches: Iterable[list[str]], tokenizer: Tokenizer) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For many texts at a time, their ids end to end without [CLS] and [SEP], and how many each text has."""
    tokenizer = Tokenizer.from_str(tokenizer.to_str())
    tokenizer.encode_special_tokens = True  # a document that mentions [MASK] holds text, not a mask
    starts = word_starts(tokenizer)
    known, spellings = _column(pa.large_string(), [0, 0], b""), _column(pa.large_binary(), [0, 0], b"")
    for texts in _joined(batches):
        split = split_words(texts)
        # The dictionary is in order of first appearance: the known words keep their numbers, and the new ones follow.
        words = pa.concat_arrays([known, split.values]).dictionary_encode()
        for start in range(len(known), len(words.dictionary), _WORDS_AT_ONCE):
            new = words.dictionary.slice(start, _WORDS_AT_ONCE).to_pylist()
            spellings = pa.concat_arrays([spellings, _spell(new, tokenizer, starts)])

        # Arrow lays a column's values end to end, so taking each word's ids in turn spells out the texts.
        _, offsets, ids = spellings.take(words.indices[len(known) :]).buffers()
        bounds = np.frombuffer(offsets, np.int64)[split.offsets.to_numpy()] // _ID_BYTES
        yield np.frombuffer(ids, np.int32, bounds[-1]), np.diff(bounds)

        kept = len(spellings) if len(spellings) < _REMEMBERED_WORDS else 1  # the first is the empty word
        known, spellings = words.dictionary[:kept], spellings[:kept]


def split_words(texts: list[str]) -> pa.ListArray:
    """Each text's words, with an empty one where it begins or ends in white space."""
    encoded = [text.encode() for text in texts]
    return pc.utf8_split_whitespace(_column(pa.large_string(), np.cumsum([0, *map(len, encoded)]), b"".join(encoded)))


def _joined(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    texts: list[str] = []
    characters = 0
    for batch in batches:
        texts += batch
        characters += sum(map(len, batch))
        if characters >= _CHARACTERS_AT_ONCE:
            yield texts
            texts, characters = [], 0
    if texts:
        yield texts


def _spell(words: list[str], tokenizer: Tokenizer, starts: np.ndarray) -> pa.Array:
    """Each word's ids, as bytes."""
    texts = [" ".join(words[start : start + _WORDS_TO_A_TEXT]) for start in range(0, len(words), _WORDS_TO_A_TEXT)]
    encodings = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
    return _column(pa.large_binary(), np.append(np.flatnonzero(starts[ids]), len(ids)) * _ID_BYTES, ids.tobytes())


def _column(kind: pa.DataType, bounds: ArrayLike, values: bytes) -> pa.Array:
    """Built from buffers, because `pa.array` goes looking for pandas."""
    offsets = np.asarray(bounds, np.int64)
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(values)])
