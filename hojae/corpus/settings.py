"""What a corpus build is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hojae.data.errors import InputError, check_choice, check_range


@dataclass(frozen=True, kw_only=True)
class CorpusSettings:
    until: str | None = None  # only text known before this moment stays
    keep_undated: bool = False  # in spite of `until`
    weights: Mapping[str, float] = field(default_factory=dict)  # by input or source
    language: str = "ko"
    similarity: float = 0.7  # the least Jaccard similarity of a near-copy, over runs of four letters
    tz: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", {str(name): weight for name, weight in self.weights.items()})  # or paths
        check_choice("language", self.language, ("ko", "any"))
        if not 0.5 <= self.similarity <= 1:
            raise InputError(f"similarity is {self.similarity!r}; it must be from 0.5 to 1")
        for name, weight in self.weights.items():
            check_range(f"the weight of {name}", weight, 1e-9)
        if len(self.weights) == 1:
            raise InputError("a weight counts only against another; give one to two or more inputs or sources")
