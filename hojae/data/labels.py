"""The three labels, as users and checkpoints spell them."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from hojae.data.errors import InputError
from hojae.data.text import LABELS as LABELS
from hojae.data.text import one_line

LabelMap = Mapping[Any, str] | str  # {0: "neutral", 1: "bullish"}, or as a flag gives it: "0=neutral,1=bullish"
EXAMPLE_MAP = "0=neutral,1=bullish,2=bearish"

_SPELLINGS = {
    spelling: label
    for label, spellings in {
        "bullish": ("bullish", "bull", "positive", "pos", "호재", "긍정"),
        "bearish": ("bearish", "bear", "negative", "neg", "악재", "부정"),
        "neutral": ("neutral", "neu", "중립"),
    }.items()
    for spelling in spellings
}


def spellings(labels: LabelMap | None = None) -> dict[str, str]:
    """From each `label_key` that is understood to its label. A number means nothing unless `labels` says what."""
    if labels is None:
        return _SPELLINGS
    pairs = [part.partition("=")[::2] for part in labels.split(",")] if isinstance(labels, str) else labels.items()
    given: dict[str, str] = {}
    for spelling, name in pairs:
        label = _SPELLINGS.get(label_key(name))
        if label is None or given.setdefault(label_key(spelling), label) != label:
            raise InputError(f"the label map {labels} is not clear about {spelling!r}; write it like {EXAMPLE_MAP}")
    return _SPELLINGS | given


def label_order(names: list[str], labels: LabelMap | None) -> list[int] | None:
    """Which of a checkpoint's outputs are bullish, bearish and neutral. `labels` may give them by name or by number."""
    known, keys = spellings(labels), list(map(label_key, names))
    by_place = {} if any(map(str.isdigit, keys)) else known  # a name that is a number need not be its own place
    meant = [by_place.get(str(place)) or known.get(key) for place, key in enumerate(keys)]
    return [meant.index(label) for label in LABELS] if sorted(map(str, meant)) == sorted(LABELS) else None


def label_key(spelling: object) -> str:
    """`LABEL_1`, `+1` and a spreadsheet's `1.0` are all `1`."""
    key = unicodedata.normalize("NFKC", one_line(str(spelling))).lower()
    return key.removeprefix("label_").removeprefix("+").removesuffix(".0").removesuffix(".")
