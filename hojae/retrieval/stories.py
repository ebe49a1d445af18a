"""Searchable news: each item's embedding and its terms."""

import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, check_choice, check_range
from hojae.data.limits import MOST_RESULTS
from hojae.data.storage import PathLike, as_path, check_intact, write_manifest
from hojae.data.text import one_line
from hojae.hub.cards import Provenance
from hojae.retrieval.index import NEVER, Index, ticks
from hojae.retrieval.kernels import GRID
from hojae.retrieval.lexicon import Lexicon
from hojae.retrieval.news import News
from hojae.retrieval.settings import SEARCH_MODES

if TYPE_CHECKING:
    from hojae.retrieval.embedder import Embedder

KIND = "news index"
_SAME_ITEM = ["time", "title", "body"]
# What a standard deviation of similarity adds to BM25, on which a full match is 1. Chosen on news of 2021 and 2022.
_WEIGHT_OF_MEANING = 0.015
_LOADING = threading.Lock()


@dataclass
class Stories:
    """Safe to share between threads. The embedder loads when first needed, so a lexical search never imports torch."""

    index: Index
    lexicon: Lexicon
    made_by: dict[str, Any]  # the embedder's name, precision and provenance
    _embedder: "PathLike | Embedder | None" = None

    @classmethod
    def of(cls, news: pd.DataFrame, embedder: "PathLike | Embedder | None" = None) -> Self:
        """From rows of `read_news`. An item with no text, or given twice, is left out."""
        from hojae.retrieval.embedder import Embedder

        if (news := _distinct(news)).empty:
            raise InputError("none of the news has a title or a body; check the file's columns")
        model = Embedder.load(embedder)
        return cls._around(Index.of(news, model.embed(news.title, news.body), model.content_hash), model)

    def extended(self, news: pd.DataFrame) -> Self:
        """With the items that it lacks, which may be older than those it has. Only they are embedded."""
        joined = _distinct(pd.concat([self.index.items, news]))
        if (fresh := joined.iloc[len(self.index) :]).empty:
            return self
        model = self.embedder
        return self._around(self.index.extended(fresh, model.embed(fresh.title, fresh.body), model.content_hash), model)

    @classmethod
    def _around(cls, index: Index, model: "Embedder") -> Self:
        made_by = {"name": model.name, "precision": model.precision, "provenance": asdict(model.provenance)}
        return cls(index, Lexicon.of(index.items.title + " " + index.items.body), made_by, model)

    def save(self, folder: Path) -> None:
        self.index.save(folder)
        self.lexicon.save(folder)
        write_manifest(folder, KIND, model=self.index.model, embedder=self.made_by)

    @classmethod
    def load(cls, folder: PathLike, embedder: "PathLike | Embedder | None" = None) -> Self:
        """`embedder` says where the index's own is now."""
        manifest = check_intact(path := as_path(folder), KIND, "*")
        stories = cls(Index.load(path, manifest["model"]), Lexicon.load(path), manifest["embedder"], embedder)
        if embedder is not None:
            _ = stories.embedder  # another model is refused even where none would be used
        return stories

    @property
    def embedder(self) -> "Embedder":
        from hojae.retrieval.embedder import Embedder

        with _LOADING:
            name = self.made_by["name"]
            if self._embedder is None and Path(name).is_absolute() and not Path(name).exists():
                raise InputError(f"the index's embedder was in {name}, which is gone; say where it is with --embedder")
            model = self._embedder = Embedder.load(self._embedder or name)
        self.index.check_model(model.content_hash)
        return model

    def embed_queries(self, queries: list[str]) -> list[np.ndarray]:
        return list(self.embedder.embed(queries, role="query"))

    def news(self) -> News:
        return News(self.index.items.known_at, self.index.vectors, self.index.model)

    def span(self) -> dict[str, Any]:
        return {"count": len(self.index), "first": self.index.items.time.min(), "last": self.index.items.time.max()}

    def notes(self, as_of: pd.Timestamp | None) -> list[str]:
        provenance = Provenance(**self.made_by["provenance"])
        learned_until = provenance.in_sample_before
        return provenance.notes()[:1] if as_of is not None and learned_until and as_of < learned_until else []

    def search(
        self,
        query: str,
        as_of: pd.Timestamp | None = None,
        k: int = 10,
        mode: str = "hybrid",
        vector: np.ndarray | None = None,
    ) -> pd.DataFrame:
        """The best k distinct stories known by `as_of`. `vector` is the query's embedding, if the caller has it."""
        check_choice("mode", mode, SEARCH_MODES)
        check_range("k", k, 1, below=MOST_RESULTS + 1)
        if not isinstance(query, str) or not (query := one_line(query)):
            raise InputError("the query is empty; give a headline or some words")
        moment = NEVER if as_of is None else ticks([as_of])[0]
        known = self.index.known_by(moment)
        if mode == "lexical":
            scores, similarities = self.lexicon.scores(query, known), np.full(known, np.nan, np.float32)
            scores[scores == 0] = np.nan
        else:
            vector = self.embed_queries([query])[0] if vector is None else vector
            scores = similarities = 1 - self.index.distances(vector[None], known)[0].astype(np.float32) / (2 * GRID**2)
            if mode == "hybrid" and known:
                unusual = (similarities - similarities.mean()) / max(similarities.std(), 1e-6)
                scores = self.lexicon.scores(query, known) + _WEIGHT_OF_MEANING * unusual
        places = self.index.best(scores, moment, k)
        found = self.index.items.iloc[places].reset_index(drop=True)
        return found.assign(relevance=scores[places].astype(float), similarity=similarities[places].astype(float))


def _distinct(news: pd.DataFrame) -> pd.DataFrame:
    return news[(news.title != "") | (news.body != "")].drop_duplicates(_SAME_ITEM)
