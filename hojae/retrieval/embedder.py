"""News as unit vectors, from any sentence-transformers model or plain encoder."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from hojae.data.limits import SEARCHED_CHARACTERS
from hojae.data.storage import PathLike, as_path
from hojae.data.terminal import progress
from hojae.data.text import one_line
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder
from hojae.inference.prepared import Prepared, state_of
from hojae.inference.runtime import Advance, Runtime, Tokens, outputs_of
from hojae.inference.task import Task
from hojae.inference.texts import TEXTS_AT_ONCE, WORTH_A_BAR
from hojae.retrieval.prompts import Prompt
from hojae.retrieval.settings import DEFAULT_EMBEDDER
from hojae.retrieval.vectors import unit

if TYPE_CHECKING:
    from hojae.inference.stock import Stock


class Embedder:
    """Safe to share between threads."""

    def __init__(self, model: PathLike | None = None) -> None:
        named = DEFAULT_EMBEDDER if model is None else model
        folder = model_folder(named).resolve()
        self.name = str(folder) if as_path(named).is_dir() else str(named)  # loads it again
        self.provenance = Provenance.of(folder)
        self.prepared = Prepared(EMBEDDING, folder, str(named))
        facts, self.device = self.prepared.facts, self.prepared.device
        self.content_hash: str = facts["content_hash"]
        self.precision: str = facts["precision"]
        self.width = len(facts["expected"])

    @staticmethod
    def load(model: "PathLike | Embedder | None" = None) -> "Embedder":
        """The last one stays loaded, for as long as its files are unchanged."""
        if isinstance(model, Embedder):
            return model
        named = DEFAULT_EMBEDDER if model is None else model
        folder = model_folder(named).resolve()
        return _loaded(cast(Hashable, named), folder, str(state_of(folder)))

    def embed(self, titles: Iterable[str], bodies: Iterable[str] | None = None, role: str = "document") -> np.ndarray:
        """A unit row for each text, or zeros for an empty one. A model that has prompts gets the one for `role`."""
        texts = titles if bodies is None else map(" ".join, zip(titles, bodies, strict=True))
        rows: dict[str, int] = {"": 0}  # feeds repeat themselves, and each text is embedded once
        row_of_each = [rows.setdefault(one_line(text[:SEARCHED_CHARACTERS]), len(rows)) for text in texts]
        distinct, vectors = list(rows), np.zeros((len(rows), self.width), np.float32)
        prompt = Prompt(*self.prepared.facts["prompts"][role])
        with progress("Embedding", len(rows) - 1, show=len(rows) > WORTH_A_BAR) as advance:
            for start in range(1, len(distinct), TEXTS_AT_ONCE):
                some = slice(start, start + TEXTS_AT_ONCE)
                vectors[some] = self.prepared.run(prompt.tokens(self.prepared.tokenizer, distinct[some]), advance)
        return vectors[row_of_each]


@lru_cache(1)
def _loaded(model: PathLike, *key: object) -> Embedder:
    return Embedder(model)


def vectors_of(runtime: Runtime, texts: Sequence[Tokens], advance: Advance | None = None) -> np.ndarray:
    return unit(outputs_of(runtime, texts, advance))


def _load(folder: Path, name: str, attention: str | None) -> "Stock":
    from hojae.retrieval.stock import StockEmbedder

    return StockEmbedder(folder, name, attention)


EMBEDDING = Task("embedder", _load, vectors_of, dict.fromkeys(("bf16", "fp16", "fp32"), 0.005))
