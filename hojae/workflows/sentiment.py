"""`hojae.Sentiment`."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

from hojae.data.errors import InputError
from hojae.data.storage import PathLike
from hojae.data.text import LABELS
from hojae.inference.classifier import Classifier
from hojae.workflows.default_model import default_model

if TYPE_CHECKING:
    import pandas as pd


class Score(NamedTuple):
    label: str
    bullish: float
    bearish: float
    neutral: float
    score: float  # bullish minus bearish

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={getattr(self, name):.3f}" for name in self._fields[1:])
        return f"Score(label={self.label!r}, {numbers})"


class Sentiment:
    """Scores crypto news as bullish, bearish or neutral. Safe to share between threads."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    @classmethod
    def load(cls, model: "PathLike | Self | None" = None) -> Self:
        """Load a folder or a hub id, or else the default model, which is built on first use."""
        if isinstance(model, Sentiment):
            return model
        return cls(Classifier(default_model() if model is None else model))

    def __call__(self, title: str, body: str | None = None) -> Score:
        if not isinstance(title, str) or not isinstance(body, str | None):
            raise InputError(f"expected one text, not {str(title)[:60]}; for several, call .score(titles)")
        (probabilities,) = self.classifier.probabilities([title], [body or ""])
        bullish, bearish, neutral = probabilities.tolist()
        if math.isnan(bullish):
            raise InputError("the text is empty; give a headline or a body")
        return Score(LABELS[probabilities.argmax()], bullish, bearish, neutral, bullish - bearish)

    def score(self, titles: Iterable[str | None], bodies: Iterable[str | None] | None = None) -> "pd.DataFrame":
        """The fields of `Score` for each text, in order, under a Series' own index. An empty text's row is NaN."""
        import pandas as pd  # kept off the path of a single score

        title_list = _texts(titles)
        body_list = [""] * len(title_list) if bodies is None else _texts(bodies)
        if len(body_list) != len(title_list):
            raise InputError(
                f"there are {len(title_list)} titles and {len(body_list)} bodies; give one body for each title"
            )
        probabilities = self.classifier.probabilities(title_list, body_list)
        scores = pd.DataFrame(probabilities, titles.index if isinstance(titles, pd.Series) else None, list(LABELS))
        labels = pd.array(LABELS, dtype="str").take(probabilities.argmax(1))
        scores.insert(0, "label", pd.Series(labels, scores.index).mask(scores.bullish.isna()))
        return scores.assign(score=scores.bullish - scores.bearish)


def _texts(values: Iterable[str | None]) -> list[str]:
    import pandas as pd

    if isinstance(values, pd.DataFrame | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"expected texts, not a {type(values).__name__}; for a table, call hojae.score_file")
    texts = [values] if isinstance(values, str) else list(values)
    for place, text in enumerate(texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"item {place} is {str(text)[:60]}, which is not text; give strings or None")
    return [text if isinstance(text, str) else "" for text in texts]
