"""Reading each pair that MinHash proposed, to see whether the later document really is a copy."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.chunks import Chunks
from hojae.corpus.dedupe.minhash import RUN
from hojae.corpus.letters import letters_of

_HEADLINE = 80  # characters; in text this short, any changed word may be the news
_FLASH = 300  # characters; in text this short, another headline is another item
_STAMP = r"\d{4}[-./] ?\d\d?[-./] ?\d\d?|\d\d?:\d\d(?::\d\d)?"
_FACT = r"[A-Z][A-Z0-9]+|(?:[-+−▲▼△▽↑↓] ?)?[0-9](?:[0-9,.]*[0-9])?(?:%?[▲▼△▽↑↓])?"  # a ticker or a figure
_FACTS_SHARE = 0.4  # of the difference between two texts


class Contrast(NamedTuple):
    """How two texts differ."""

    swaps_facts: bool  # each has a figure or ticker that the other lacks
    mostly_facts: bool  # those make much of the difference
    unrelated: bool  # under half of the shorter one is in the other


def compare(chunks: Chunks, later: np.ndarray, earlier: np.ndarray, least: float) -> pa.Table:
    """For each pair, its `similarity`, or 0 if it is no copy.

    If the lines that the two do not share are unrelated, `shared_line` is the key of the longest that they do.
    """
    documents, places = np.unique([later, earlier], return_inverse=True)
    table, pairs = chunks.take(documents, ["text", "lines"]), places.reshape(2, -1).T
    runs, texts = _run_sets(table["text"].combine_chunks()), table["text"].to_pylist()
    shared = np.array([_shared(runs[one], runs[other]) for one, other in pairs])
    sizes, lengths = np.array(list(map(len, runs)))[pairs], np.array(list(map(len, texts)))[pairs].max(1)
    similarity = shared / (sizes.sum(1) - shared)
    similarity[(similarity < least) | ((lengths <= _HEADLINE) & (shared < sizes.min(1)))] = 0

    alike, shared_line = np.flatnonzero(similarity), np.zeros(len(pairs), np.uint64)
    lines = [(texts[one].split("\n"), texts[other].split("\n")) for one, other in pairs[alike]]
    rests = _contrasts([(_without(one, other), _without(other, one)) for one, other in lines])
    headlines = _contrasts([(one[0], other[0]) if len(one) > 1 < len(other) else ("", "") for one, other in lines])
    for pair, (own, others), rest, headline in zip(alike, lines, rests, headlines, strict=True):
        is_other_flash = lengths[pair] <= _FLASH and (headline.swaps_facts or headline.unrelated)
        if is_other_flash or (rest.swaps_facts and rest.mostly_facts):
            similarity[pair] = 0
        elif rest.unrelated and (common := sorted(set(own) & set(others))):
            shared_line[pair] = table["lines"][pairs[pair][0]][own.index(max(common, key=len))].as_py()
    return pa.table({"similarity": similarity, "shared_line": shared_line})


def _contrasts(pairs: Sequence[tuple[str, str]]) -> Iterator[Contrast]:
    texts = pc.replace_substring_regex(
        pa.array([text for pair in pairs for text in pair], pa.large_string()), _STAMP, ""
    )
    runs, blind = _run_sets(texts), _run_sets(pc.replace_substring_regex(texts, _FACT, "0"))
    facts = [Counter(re.findall(_FACT, text)) for text in texts.to_pylist()]
    for one in range(0, len(texts), 2):
        other = one + 1
        yield Contrast(
            swaps_facts=bool(facts[one] - facts[other] and facts[other] - facts[one]),
            mostly_facts=_unshared(blind[one], blind[other]) <= (1 - _FACTS_SHARE) * _unshared(runs[one], runs[other]),
            unrelated=2 * _shared(runs[one], runs[other]) < min(len(runs[one]), len(runs[other])),
        )


def _without(lines: list[str], others: list[str]) -> str:
    unwanted = set(others)
    return "\n".join(line for line in lines if line not in unwanted)


def _run_sets(texts: pa.Array) -> list[np.ndarray]:
    sets = []
    for letters in letters_of(texts):
        runs, counts = letters.runs(RUN)
        for own in np.split(runs, counts.cumsum()[:-1]):
            own.sort()
            sets.append(np.concatenate([own[:1], own[1:][own[1:] != own[:-1]]]))
    return sets


def _shared(one: np.ndarray, other: np.ndarray) -> int:
    return len(np.intersect1d(one, other, assume_unique=True))


def _unshared(one: np.ndarray, other: np.ndarray) -> int:
    return len(one) + len(other) - 2 * _shared(one, other)
