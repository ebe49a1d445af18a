"""Any three-class transformers folder, scored by the fastest path that proves right on this machine."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hojae.data.errors import InputError
from hojae.data.labels import EXAMPLE_MAP, LABELS, LabelMap, label_order
from hojae.data.storage import PathLike
from hojae.data.terminal import progress
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder
from hojae.inference.prepared import Prepared
from hojae.inference.runtime import Advance, Runtime, Tokens, outputs_of
from hojae.inference.task import Task
from hojae.inference.texts import TEXTS_AT_ONCE, WORTH_A_BAR, Pair, Reader

if TYPE_CHECKING:
    from hojae.inference.stock import Stock

_SURE = 0.5  # where no label reaches this, rounding moves a score furthest, and can turn its label
# The aim is 0.03. The worst of thousands of real texts is some times worse than the worst of the probes, above all
# where unsure scores are not taken again.
_TOLERANCES = {"bf16": 0.005, "mixed": 0.015, "fp16": 0.015, "fp32": 0.005}


class Reading(NamedTuple):
    """Each has a row for each text."""

    probabilities: np.ndarray  # of bullish, bearish and neutral; NaN where both title and body are empty
    shortened: np.ndarray  # it did not fit, and was read in part
    uncovered: np.ndarray  # much of it is outside the model's vocabulary


class Classifier:
    def __init__(self, model: PathLike, labels: LabelMap | None = None, device: str = "auto") -> None:
        self.folder = model_folder(model).resolve()
        self.label_map = labels
        self.provenance = Provenance.of(self.folder)
        self.prepared = Prepared(SCORING, self.folder, str(model), device)
        facts, self.device = self.prepared.facts, self.prepared.device
        self.reader = Reader(self.prepared.tokenizer, facts["reads_bodies"])
        self.precision: str = facts["precision"]
        self.agreement: dict[str, float] = facts["agreement"]  # with the stock fp32 model, on the probes
        self.label_map = labels
        self._order = _order_of(facts["labels"], labels, str(model))
        self.content_hash: str = facts["content_hash"]
        if labels is not None:  # the same weights under another map are another model
            self.content_hash = hashlib.sha256(f"{self.content_hash} {self._order}".encode()).hexdigest()

    def follows(self, labels: LabelMap) -> bool:
        """Whether it reads its outputs as that map would."""
        return label_order(self.prepared.facts["labels"], labels) == self._order

    def read(self, pairs: Sequence[Pair], show: bool = True) -> Reading:
        rows: dict[Pair, int] = {}  # feeds repeat themselves, and each text is scored once
        row_of_each = [rows.setdefault(pair, len(rows)) for pair in pairs]
        distinct = list(rows)
        probabilities, flags = np.full((len(rows), len(LABELS)), np.nan), np.zeros((len(rows), 2), bool)
        with progress("Scoring", len(rows), show=show and len(rows) > WORTH_A_BAR) as advance:
            for start in range(0, len(rows), TEXTS_AT_ONCE):
                read = self.reader.read(distinct[start : start + TEXTS_AT_ONCE])
                texts = {row: text for row, text in enumerate(read, start) if text.title}
                advance(len(read) - len(texts))
                if texts:
                    tokens = [Tokens.of(text.encoding) for text in texts.values()]
                    probabilities[list(texts)] = self.prepared.run(tokens, advance)[:, self._order]
                    flags[list(texts)] = [(text.shortened, self.reader.misses(text)) for text in texts.values()]
        return Reading(probabilities[row_of_each], *flags[row_of_each].T)


def probabilities_of(runtime: Runtime, texts: Sequence[Tokens], advance: Advance | None = None) -> np.ndarray:
    """In the model's own label order."""
    logits = outputs_of(runtime, texts, advance).astype(float)
    odds = np.exp(logits - logits.max(1, keepdims=True))
    probabilities = odds / odds.sum(1, keepdims=True)
    if runtime.careful and (unsure := np.flatnonzero(probabilities.max(1) < _SURE).tolist()):
        probabilities[unsure] = probabilities_of(runtime.careful, [texts[place] for place in unsure])
    return probabilities


def _load(folder: Path, name: str, attention: str | None) -> "Stock":
    from hojae.inference.stock import StockClassifier

    return StockClassifier(folder, name, attention)


SCORING = Task("classifier", _load, probabilities_of, _TOLERANCES)


def _order_of(names: list[str], labels: LabelMap | None, model: str) -> list[int]:
    if order := label_order(names, labels):
        return order
    raise InputError(
        f"{model} has the labels {names}; say which is which, as with --model-labels {EXAMPLE_MAP} or "
        "Sentiment.load(model, labels=...), or set id2label in its config.json"
    )
