"""What runs a network: OpenVINO on a CPU, and torch on a GPU or where OpenVINO cannot."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from tokenizers import Encoding

from hojae.data.labels import LABELS

_SURE = 0.6  # under this, a probability is steep in its logit: rounding moves it furthest, and can turn its label


class Tokens(NamedTuple):
    ids: list[int]
    segments: list[int]

    @classmethod
    def of(cls, encoding: Encoding) -> Self:
        return cls(encoding.ids, encoding.type_ids)


class Runtime(Protocol):
    @property
    def careful(self) -> "Runtime | None":
        """A more exact one, for the texts of which the model is unsure."""

    def group_of(self, text: Tokens) -> tuple[Hashable, int]:
        """Which texts may share a batch with this one and leave its score as it is, and how many of them."""

    def logits(self, batches: Iterable[Sequence[Tokens]]) -> list[np.ndarray]: ...


def open_runtime(source: Path, export: Path, facts: Mapping[str, Any]) -> Runtime:
    """The backend is openvino, or torch's name for a device."""
    if facts["backend"] == "openvino":
        from hojae.inference.compiled import Compiled

        return Compiled(export, facts["precision"], facts["spreads"])
    from hojae.encoder.checkpoints import load_classifier
    from hojae.inference.eager import Eager

    return Eager(load_classifier(source), facts["backend"], facts["precision"])


def probabilities_of(
    runtime: Runtime, texts: Sequence[Tokens | None], advance: Callable[[int], None] = lambda count: None
) -> np.ndarray:
    """A row for each text in the model's own label order; NaN where there is no text."""
    groups = defaultdict(list)
    for place, text in enumerate(texts):
        if text:
            groups[runtime.group_of(text)].append((place, text))

    def batches() -> Iterator[list[Tokens]]:
        for (_, size), members in groups.items():
            for start in range(0, len(members), size):
                yield (batch := [text for _, text in members[start : start + size]])
                advance(len(batch))

    logits = np.full((len(texts), len(LABELS)), np.nan)
    if places := [place for members in groups.values() for place, _ in members]:
        logits[places] = np.concatenate(runtime.logits(batches()))
    advance(len(texts) - len(places))
    odds = np.exp(logits - logits.max(1, keepdims=True))
    probabilities = odds / odds.sum(1, keepdims=True)
    if runtime.careful and (unsure := np.flatnonzero(probabilities.max(1) < _SURE).tolist()):
        probabilities[unsure] = probabilities_of(runtime.careful, [texts[place] for place in unsure])
    return probabilities
