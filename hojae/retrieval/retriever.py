"""The past charts most like each bar's, and their votes on what comes next."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hojae.data.errors import InputError
from hojae.data.storage import FORMAT
from hojae.retrieval.index import Index, Neighbours, ticks, to_grid
from hojae.retrieval.news import News
from hojae.retrieval.outcomes import Outcomes, running_means
from hojae.retrieval.rankers import RANKER_OF, Charts, State
from hojae.retrieval.settings import NEWS_RANKERS, RetrievalSettings

VOTERS = (5, 10, 15, 20, 25, 30)
FILE = "retriever.safetensors"


class Retriever:
    """A fitted ranker. `bars` always has time, end, open, high, low, close and volume, and is the whole history.

    It keeps an index of the charts it has seen, so a call with one more bar embeds one more chart.
    """

    def __init__(self, settings: RetrievalSettings, state: State, until: pd.Timestamp, news_model: str | None) -> None:
        self.settings, self.until, self.news_model, self._state = settings, until, news_model, state
        self.content_hash = hashlib.sha256(repr((settings, news_model)).encode() + save(state)).hexdigest()
        self.charts: Index | None = None

    @classmethod
    def fit(
        cls,
        bars: pd.DataFrame,
        until: pd.Timestamp,
        news: News | None = None,
        settings: RetrievalSettings | None = None,
    ) -> Self:
        """From `until` on, no bar's neighbours depend on anything after that bar."""
        settings = settings or RetrievalSettings()
        news = _needed(news, settings)
        state = RANKER_OF[settings.ranker].fit(Charts(bars, news, settings), until)
        return cls(settings, state, until, news.index.model if news else None)

    def save(self, folder: Path) -> None:
        facts = {"format": FORMAT, "settings": asdict(self.settings), "until": self.until.isoformat()}
        metadata = {"hojae": json.dumps(facts | {"news_model": self.news_model})}
        (folder / FILE).write_bytes(save(self._state, metadata))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with safe_open(folder / FILE, "numpy") as file:
                facts, state = json.loads(file.metadata()["hojae"]), file.get_tensors()
        except (OSError, SafetensorError) as error:
            raise InputError(f"{folder / FILE} is missing or damaged ({error}); restore it or fit again") from None
        if facts["format"] > FORMAT:
            raise InputError(f"{folder / FILE} has format {facts['format']}, from a later hojae; upgrade to open it")
        return cls(RetrievalSettings(**facts["settings"]), state, pd.Timestamp(facts["until"]), facts["news_model"])

    def neighbours(
        self, bars: pd.DataFrame, usable_at: np.ndarray, asking: np.ndarray, k: int, news: News | None = None
    ) -> Neighbours:
        """For the bars at the places `asking`, the last bars of the k nearest earlier charts.

        `usable_at` is when each bar's outcome became known, in ticks. No chart overlaps the query, or another.
        """
        index, lead = self.index(bars, news), self.settings.window - 1
        places, distances = np.full((len(asking), k), -1), np.full((len(asking), k), np.nan)
        found = self.nearest(index, usable_at, asking[asking >= lead] - lead, k)
        places[asking >= lead] = np.where(found.places < 0, -1, found.places + lead)
        distances[asking >= lead] = found.distances
        return Neighbours(places, distances)

    def nearest(self, index: Index, usable_at: np.ndarray, own: np.ndarray, k: int) -> Neighbours:
        """The same by places in `index`, which lacks the bars before the first chart's last."""
        asking, usable_at = index.items.iloc[own], usable_at[self.settings.window - 1 :]
        return index.search(
            index.vectors[own], ticks(asking.known_at), k, starts=ticks(asking.start), usable_at=usable_at
        )

    def votes(
        self, bars: pd.DataFrame, outcomes: pd.DataFrame, news: News | None = None, last: int | None = None
    ) -> pd.DataFrame:
        """For each bar, or the `last` few: each label's share among the K nearest charts, and their mean return."""
        followed, first = Outcomes.of(outcomes, bars), 0 if last is None else max(len(bars) - last, 0)
        found = self.neighbours(bars, followed.known_at, np.arange(first, len(bars)), VOTERS[-1], news)
        means = running_means(followed.values, found.places)[:, [voters - 1 for voters in VOTERS]]
        names = [f"vote_{name}_{voters}" for voters in VOTERS for name in (*followed.labels, "return")]
        return pd.DataFrame(means.reshape(-1, len(names)), bars.index[first:], names)

    def index(self, bars: pd.DataFrame, news: News | None = None) -> Index:
        """Every chart of these bars. Those already indexed are kept for as far as the bars and the news agree."""
        if news := _needed(news, self.settings):
            news.index.check_model(self.news_model or "")
        window = self.settings.window
        items = pd.DataFrame(
            {
                "start": bars.time.array[: max(len(bars) - window + 1, 0)],
                "known_at": bars.end.array[window - 1 :],
                "history": _histories(bars, news)[window - 1 :],
            }
        )
        old = self.charts
        shared = min(len(old), len(items)) if old else 0
        kept = int((old.items.history.to_numpy()[:shared] == items.history.to_numpy()[:shared]).sum()) if old else 0
        if old and kept == len(items):
            return Index(items, old.vectors[:kept], old.model)
        vectors = RANKER_OF[self.settings.ranker].vectors(self._state, Charts(bars.iloc[kept:], news, self.settings))
        grid = np.concatenate([old.vectors[:kept], to_grid(vectors)]) if old else to_grid(vectors)
        self.charts = Index(items, grid, self.content_hash)
        return self.charts


def _needed(news: News | None, settings: RetrievalSettings) -> News | None:
    if settings.ranker not in NEWS_RANKERS:
        return None
    if news is None:
        raise InputError(f"the {settings.ranker} ranker needs news; give some, or choose ts2vec or euclidean")
    return news


def _histories(bars: pd.DataFrame, news: News | None) -> np.ndarray:
    """For each bar, a hash of all bars and news up to its end."""
    columns = bars[["time", "end", "open", "high", "low", "close", "volume"]]
    hashes = pd.util.hash_pandas_object(columns, index=False).to_numpy().cumsum()
    if news is None:
        return hashes
    # A few numbers of an embedding tell it from any other.
    few = news.index.vectors[:, :4]
    marks = ticks(news.index.items.known_at) + few @ (1 << 15 * np.arange(few.shape[1]))
    return hashes + np.concatenate([np.zeros(1, np.uint64), pd.util.hash_array(marks).cumsum()])[news.by_bar(bars)[1]]
