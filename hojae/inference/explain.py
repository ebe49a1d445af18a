"""Which words drove a score, found by scoring the text again without each."""

from typing import NamedTuple

import numpy as np

from hojae.inference.classifier import Classifier
from hojae.inference.texts import Pair

_WORDS_SHOWN = 5


class Word(NamedTuple):
    word: str
    effect: float  # the score, less the score without this word


def explain(classifier: Classifier, pair: Pair) -> list[Word]:
    """Every word that the model read, in order. Of a long text, those are the chosen sentences'."""
    (text,) = classifier.reader.read([pair])
    title, words = text.title.split(), f"{text.title} {text.body}".split()

    def without(gone: int) -> Pair:
        kept = [word if place != gone else "" for place, word in enumerate(words)]
        return " ".join(kept[: len(title)]), " ".join(kept[len(title) :])

    bullish, bearish, _ = classifier.read([pair, *map(without, range(len(words)))]).probabilities.T
    whole, *others = np.nan_to_num(bullish - bearish).tolist()  # nothing at all has no direction
    return [Word(word, whole - other) for word, other in zip(words, others, strict=True)]


def strongest(words: list[Word]) -> str:
    """The few that matter most, as a line of text."""
    ranked = sorted(words, key=lambda word: -abs(word.effect))
    return ", ".join(f"{word} ({effect:+.2f})" for word, effect in ranked[:_WORDS_SHOWN])
