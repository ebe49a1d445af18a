"""What runs a network, and how texts are batched for it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
from tokenizers import Encoding

Advance = Callable[[int], None]  # is told of each so many texts that are done


class Tokens(NamedTuple):
    ids: list[int]
    segments: list[int]

    @classmethod
    def of(cls, encoding: Encoding) -> Self:
        return cls(encoding.ids, encoding.type_ids)


class Runtime(Protocol):
    @property
    def careful(self) -> "Runtime | None":
        """A more exact one, for the texts on which this one is not to be trusted."""

    def group_of(self, text: Tokens) -> tuple[Hashable, int]:
        """Which texts may share a batch with this one and leave its result as it is, and how many of them."""

    def outputs(self, batches: Iterable[Sequence[Tokens]], count: int) -> list[np.ndarray]:
        """For each of the `count` batches, a row for each text."""


def outputs_of(runtime: Runtime, texts: Sequence[Tokens], advance: Advance | None = None) -> np.ndarray:
    """The network's row for each of one or more texts, in their order."""
    groups = defaultdict(list)
    for place, text in enumerate(texts):
        groups[runtime.group_of(text)].append(place)
    plan = [group[start : start + size] for (_, size), group in groups.items() for start in range(0, len(group), size)]

    def batches() -> Iterator[list[Tokens]]:
        for places in plan:
            yield [texts[place] for place in places]
            if advance:
                advance(len(places))

    rows = np.concatenate(runtime.outputs(batches(), len(plan)))[np.argsort(np.concatenate(plan))]
    if runtime.careful and (overflowed := np.flatnonzero(~np.isfinite(rows).all(1)).tolist()):
        rows[overflowed] = outputs_of(runtime.careful, [texts[place] for place in overflowed])
    return rows
