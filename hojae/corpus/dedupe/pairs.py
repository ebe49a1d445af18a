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
_FLASH = 300  # another headline makes it another item
_NOTICE = 600  # other facts in its headline do
_STAMP = r"\d{4}[-./] ?\d\d?[-./] ?\d\d?|\d\d?:\d\d(?::\d\d)?"
_FIGURE = r"(?:[-+−▲▼△▽↑↓] ?)?[0-9](?:[0-9,.]*[0-9])?(?:%?[▲▼△▽↑↓])?"
_EVENT = (
    "[급폭][등락]|상승|하락|[강약]세|증가|감소|유[입출]|매[수도]|승인|거부|기각|불발|부인|철회|취소|연기|중단|재개|폐지"
)
_FACT = rf"[A-Z][A-Z0-9]+|{_FIGURE}|{_EVENT}"
_FACTS_SHARE = 0.4  # of the difference between two texts


class Contrast(NamedTuple):
    """How two texts differ. A fact is a ticker, a figure, or a word such as 급등 or 철회."""

    same_facts: bool
    swaps_facts: bool  # each has one that the other lacks
    mostly_facts: bool  # they make much of the difference
    unrelated: bool  # under half of the shorter text is in the other


def compare(chunks: Chunks, later: np.ndarray, earlier: np.ndarray, least: float) -> pa.Table:
    """For each pair, its `similarity`, or 0 if it is no copy.

    If the lines that the two do not share are unrelated, `shared_line` is the key of the longest that they do.
    """
    documents, places = np.unique([later, earlier], return_inverse=True)
    table, pairs = chunks.take(documents, ["text", "lines"]), places.reshape(2, -1).T
    runs, texts = _run_sets(table["text"].combine_chunks()), table["text"].to_pylist()
    shared = np.array([_shared(runs[one], runs[other]) for one, other in pairs])
    sizes, lengths = np.array(list(map(len, runs)))[pairs], np.array(list(map(len, texts)))[pairs].max(1)
    similarity, only_adds = shared / (sizes.sum(1) - shared), shared == sizes.min(1)
    similarity[similarity < least] = 0

    alike, shared_line = np.flatnonzero(similarity), np.zeros(len(pairs), np.uint64)
    lines = [(texts[one].split("\n"), texts[other].split("\n")) for one, other in pairs[alike]]
    rests = _contrasts([(_without(one, other), _without(other, one)) for one, other in lines])
    titles = _contrasts([(_title(one), _title(other)) for one, other in lines])
    for pair, (own, others), rest, title in zip(alike, lines, rests, titles, strict=True):
        if (
            (rest.swaps_facts and rest.mostly_facts)
            or (lengths[pair] <= _NOTICE and title.swaps_facts)
            or (lengths[pair] <= _FLASH and title.unrelated)
            or (lengths[pair] <= _HEADLINE and not (only_adds[pair] and rest.same_facts))
        ):
            similarity[pair] = 0
        elif rest.unrelated and (common := sorted(set(own) & set(others))):
            shared_line[pair] = table["lines"][pairs[pair][0]][own.index(max(common, key=len))].as_py()
    return pa.table({"similarity": similarity, "shared_line": shared_line})


def _title(lines: list[str]) -> str:
    return lines[0] if len(lines) > 1 and len(lines[0]) <= _HEADLINE else ""


def _contrasts(pairs: Sequence[tuple[str, str]]) -> Iterator[Contrast]:
    texts = pc.replace_substring_regex(
        pa.array([text for pair in pairs for text in pair], pa.large_string()), _STAMP, ""
    )
    runs, blind = _run_sets(texts), _run_sets(pc.replace_substring_regex(texts, _FACT, "0"))
    facts = [Counter(re.findall(_FACT, text)) for text in texts.to_pylist()]
    for one in range(0, len(texts), 2):
        other = one + 1
        yield Contrast(
            same_facts=facts[one] == facts[other],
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
