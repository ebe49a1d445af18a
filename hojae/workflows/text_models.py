"""A run's text models, and the cache of what they said of each text."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.storage import PathLike
from hojae.data.terminal import say
from hojae.hub.cards import Provenance
from hojae.inference.texts import most_like, sentences
from hojae.trading.forecast.saved import Run
from hojae.trading.forecast.settings import ForecastSettings
from hojae.workflows.sentiment import Sentiment

if TYPE_CHECKING:
    from hojae.retrieval.embedder import Embedder

_TEXTS_AT_ONCE = 16_384  # between commits, so that an interrupted run keeps most of its work


class CachedTextModels:
    """Each model loads on first use. With `required`, the identities that a run saved, no others are accepted."""

    def __init__(
        self,
        settings: ForecastSettings,
        sentiment: PathLike | Sentiment | None = None,
        embedder: "PathLike | Embedder | None" = None,
        required: dict[str, dict[str, Any]] | None = None,
        cache: bool = True,
    ) -> None:
        self._given: dict[str, Any] = {"sentiment": sentiment, "embedder": embedder}
        self._settings, self._required, self._cache = settings, required or {}, cache
        self.identities: dict[str, dict[str, Any]] = {}
        if "sentiment" in self._required:
            _ = self._sentiment  # refused now, not when the next headline comes

    @classmethod
    def of(cls, run: Run, sentiment: Any, embedder: Any, cache: bool) -> Self | None:
        """Those of a saved run, if it read any news."""
        required = run.manifest["text_models"]
        return cls(run.settings, sentiment, embedder, required, cache) if required else None

    @property
    def provenance(self) -> Provenance:
        known = (Provenance(**identity["provenance"]) for identity in (self._required or self.identities).values())
        return next(known, Provenance()) | next(known, Provenance())

    def score(self, news: pd.DataFrame) -> np.ndarray:
        def compute(texts: pd.DataFrame) -> np.ndarray:
            return self._sentiment.score(texts.title, texts.body)[["bullish", "bearish"]].to_numpy(float)

        count = self._settings.top_sentences
        texts = _apart(news, count) if count else news.reset_index(drop=True)
        scores = self._through_cache(self._sentiment.classifier, texts, compute, np.empty((0, 2)))
        return pd.DataFrame(scores).groupby(texts.index).mean().to_numpy()

    def embed(self, news: pd.DataFrame) -> np.ndarray:
        def compute(texts: pd.DataFrame) -> np.ndarray:
            return self._embedder.embed(texts.title, texts.body)

        return self._through_cache(self._embedder, news, compute, np.empty((0, self._embedder.width), np.float32))

    @cached_property
    def _sentiment(self) -> Sentiment:
        labels = self._required.get("sentiment", {}).get("labels", self._settings.model_labels)
        sentiment = Sentiment.load(self._place("sentiment"), labels=labels)
        self._identify("sentiment", sentiment.classifier, str(sentiment.classifier.folder))
        self.identities["sentiment"]["labels"] = sentiment.classifier.label_map  # a loaded model brings its own
        return sentiment

    @cached_property
    def _embedder(self) -> "Embedder":
        from hojae.retrieval.embedder import Embedder

        embedder = Embedder.load(self._place("embedder"))
        self._identify("embedder", embedder, embedder.name)
        return embedder

    def _place(self, kind: str) -> Any:
        """Where the user says it is, or else where the run found it."""
        if self._given[kind] is not None or kind not in self._required:
            return self._given[kind]
        place = Path(self._required[kind]["place"])
        if place.is_absolute() and not place.exists():
            if self._required[kind]["is_default"]:  # it went with the cache, and can be built again
                return None
            raise InputError(f"the run's {kind} model was in {place}, which is gone; say where it is with --{kind}")
        return self._required[kind]["place"]

    def _identify(self, kind: str, model: Any, place: str) -> None:
        if kind in self._required and (wanted := self._required[kind]["content_hash"]) != model.content_hash:
            raise InputError(
                f"the run was made with the {kind} model {wanted[:12]}, and {place} is {model.content_hash[:12]}; "
                f"name the right one with --{kind}, or forecast again"
            )
        self.identities[kind] = {
            "content_hash": model.content_hash,
            "place": place,
            "is_default": self._given[kind] is None,
            "provenance": asdict(model.provenance),
        }

    def _through_cache(
        self, model: Any, news: pd.DataFrame, compute: Callable[[pd.DataFrame], np.ndarray], empty: np.ndarray
    ) -> np.ndarray:
        if news.empty:
            return empty
        if not self._cache:
            return compute(news)
        name = f"{type(model).__name__.lower()}-{model.content_hash[:32]}-{model.prepared.arithmetic}"
        path = cache_folder() / "texts" / f"{name}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return np.frombuffer(_remembered(path, news, compute), empty.dtype).reshape(len(news), -1)
        except sqlite3.DatabaseError as error:
            raise InputError(f"the cache {path} cannot be used ({error}); delete it") from None


def _apart(news: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each item's title and the sentences most like it, as texts of their own, indexed by the item's place."""
    chosen = []
    for title, body in zip(news.title.tolist(), news.body.tolist(), strict=True):
        first, *rest = dict.fromkeys([title, *sentences(body)] if title else sentences(body))
        chosen.append([first, *most_like(first, rest, count)])
    return pd.Series(chosen, dtype=object).explode().to_frame("title").assign(body="")


def _remembered(path: Path, news: pd.DataFrame, compute: Callable[[pd.DataFrame], np.ndarray]) -> bytearray:
    """The items' rows, one after another. Only texts that the file lacks are computed."""
    keys = [
        hashlib.blake2b(f"{len(title)} {title}{body}".encode(), digest_size=16).digest()
        for title, body in zip(news.title.tolist(), news.body.tolist(), strict=True)
    ]
    places = {key: place for place, key in enumerate(keys)}
    with closing(sqlite3.connect(path, timeout=600)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
        query = "SELECT key, value FROM texts WHERE key = ?"
        rows = dict(row for key in places for row in database.execute(query, [key]))
        missing = [key for key in places if key not in rows]
        if len(missing) > _TEXTS_AT_ONCE:
            say(f"Reading {len(missing):,} new texts, {_TEXTS_AT_ONCE:,} at a time; they are cached for later runs")
        for start in range(0, len(missing), _TEXTS_AT_ONCE):
            batch = missing[start : start + _TEXTS_AT_ONCE]
            values = compute(news.iloc[[places[key] for key in batch]])
            made = {key: value.tobytes() for key, value in zip(batch, values, strict=True)}
            with database:
                database.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", made.items())
            rows |= made
    return bytearray().join(rows[key] for key in keys)
