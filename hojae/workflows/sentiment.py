"""`hojae.Sentiment`."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, Self

from hojae.data.errors import InputError
from hojae.data.labels import LABELS, LabelMap
from hojae.data.storage import PathLike
from hojae.inference.classifier import Classifier, Reading
from hojae.inference.explain import Word, explain
from hojae.inference.texts import Pair
from hojae.workflows.default_model import or_default

if TYPE_CHECKING:
    import pandas as pd

FLAGS = Reading._fields[1:]


class Score(NamedTuple):
    label: str
    bullish: float
    bearish: float
    neutral: float
    score: float  # bullish minus bearish

    @classmethod
    def of(cls, probabilities: list[float]) -> Self:
        bullish, bearish, neutral = probabilities
        if math.isnan(bullish):
            raise InputError("the text is empty; give a headline or a body")
        return cls(LABELS[probabilities.index(max(probabilities))], bullish, bearish, neutral, bullish - bearish)

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={getattr(self, name):.3f}" for name in self._fields[1:])
        return f"Score(label={self.label!r}, {numbers})"


class Sentiment:
    """Scores crypto news as bullish, bearish or neutral. Safe to share between threads."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    @classmethod
    def load(
        cls, model: "PathLike | Self | None" = None, *, labels: LabelMap | None = None, device: str = "auto"
    ) -> Self:
        """Load a folder or a hub id, or else the default model, which is built on first use.

        `labels` says what a checkpoint's own labels mean, if they are numbers: {0: "bearish", 1: "neutral", ...}.
        `device` is cpu, cuda, or auto for CUDA when there is one.
        """
        if not isinstance(model, Sentiment):
            return cls(Classifier(or_default(model), labels, device))
        if labels is not None and not model.classifier.follows(labels):
            raise InputError(f"the model was loaded with another label map than {labels}; load it with that one")
        return model

    def __call__(self, title: str, body: str | None = None) -> Score:
        reading = self.classifier.read([_one_text(title, body)])
        warn_of_uncovered(reading.uncovered.sum(), len(reading.uncovered))
        return Score.of(reading.probabilities[0].tolist())

    def explain(self, title: str, body: str | None = None) -> list[Word]:
        """Each word that the model read, in order, with how much the score falls when that word is left out."""
        return explain(self.classifier, _one_text(title, body))

    def score(
        self, titles: Iterable[str | None], bodies: Iterable[str | None] | None = None, *, flags: bool = False
    ) -> "pd.DataFrame":
        """The fields of `Score` for each text, in order, under a Series' own index. An empty text's row is NaN.

        `flags` adds the columns `shortened`, for text that was read in part, and `uncovered`, for text of which much
        is outside the model's vocabulary.
        """
        import pandas as pd  # kept off the path of a single score

        title_list = _texts(titles)
        body_list = [""] * len(title_list) if bodies is None else _texts(bodies)
        if len(body_list) != len(title_list):
            raise InputError(
                f"there are {len(title_list)} titles and {len(body_list)} bodies; give one body for each title"
            )
        reading = self.classifier.read(list(zip(title_list, body_list, strict=True)))
        warn_of_uncovered(reading.uncovered.sum(), len(reading.uncovered))
        return table_of(reading, titles.index if isinstance(titles, pd.Series) else None, flags)


def table_of(reading: Reading, index: "pd.Index | None", flags: bool) -> "pd.DataFrame":
    import pandas as pd

    scores = pd.DataFrame(reading.probabilities, index, list(LABELS))
    labels = pd.array(LABELS, dtype="str").take(reading.probabilities.argmax(1))
    scores.insert(0, "label", pd.Series(labels, scores.index).mask(scores.bullish.isna()))
    flagged = {flag: getattr(reading, flag) for flag in FLAGS if flags}
    return scores.assign(score=scores.bullish - scores.bearish, **flagged)


def _one_text(title: str, body: str | None) -> Pair:
    if not isinstance(title, str) or not isinstance(body, str | None):
        raise InputError(f"expected one text, not {str(title)[:60]}; for several, call .score(titles)")
    return title, body or ""


def warn_of_uncovered(count: int, texts: int) -> None:
    if count:
        which = "this text" if texts == 1 else f"{count:,} of these texts"
        warnings.warn(f"the model's vocabulary does not cover {which}, so the score means little", stacklevel=3)


def _texts(values: Iterable[str | None]) -> list[str]:
    import pandas as pd

    if isinstance(values, pd.DataFrame | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"expected texts, not a {type(values).__name__}; for a table, call hojae.score_file")
    texts = [values] if isinstance(values, str) else list(values)
    for place, text in enumerate(texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"item {place} is {str(text)[:60]}, which is not text; give strings or None")
    return [text if isinstance(text, str) else "" for text in texts]
