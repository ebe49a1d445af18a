"""Rewriting many texts at once. Patterns are RE2's, which never backtracks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.tidying import tidy_all


class Rule(NamedTuple):
    sign: str  # a pattern that every text to be changed has; a literal is found at the speed of memory
    pattern: str
    replacement: str = ""


def rewrite(texts: pa.Array, rules: Iterable[Rule]) -> pa.Array:
    for sign, pattern, replacement in rules:
        texts = within(texts, sign, lambda some: pc.replace_substring_regex(some, pattern, replacement))  # noqa: B023
    return texts


def within(texts: pa.Array, sign: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Change the texts that have `sign`, and leave the rest unread."""
    return where(texts, pc.match_substring_regex(texts, sign), change)


def where(texts: pa.Array, chosen: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not chosen.true_count:
        return texts
    if chosen.true_count == len(texts):
        return change(texts)
    return pc.replace_with_mask(texts, chosen, change(texts.filter(chosen)))


def each(change: Callable[[str], str]) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: pa.array(map(change, texts.to_pylist()), texts.type)


def tidied(texts: pa.Array) -> pa.Array:
    return tidy_all(pa.chunked_array([texts]), keep_lines=True).combine_chunks()
