"""The rankers of BIRP, and one more. Each is a way to turn a chart into a vector; the index does the ranking."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.retrieval.index import NEVER, Index, ticks
from hojae.retrieval.news import News
from hojae.retrieval.settings import RetrievalSettings, TS2VecSettings
from hojae.retrieval.vectors import unit
from hojae.retrieval.windows import CHANNELS, chart_windows

State = dict[str, np.ndarray]  # all that was fitted

_WIDTH, _STEPS = 128, 1_000  # of TS2Vec
_FEWEST_WINDOWS = 16
_FEWEST_WITH_NEWS = 300  # bars, to fit the news's part on
_UMAP_NEIGHBOURS = 15
_FARTHEST = 5  # the root mean square of a window's numbers, at the rim of the index's unit ball


@dataclass(frozen=True)
class Charts:
    """Bars, of which all but the first `window - 1` each end a chart."""

    bars: pd.DataFrame
    news: News | None
    settings: RetrievalSettings

    @property
    def last_bars(self) -> pd.DataFrame:
        return self.bars.iloc[self.settings.window - 1 :]

    def windows(self) -> np.ndarray:
        return chart_windows(self.bars, self.settings.window)


class Ranker(Protocol):
    def fit(self, charts: Charts, until: pd.Timestamp) -> State:
        """Whatever is fitted on bars after `until` must not touch the vectors of bars before their end."""

    def vectors(self, state: State, charts: Charts) -> np.ndarray:
        """Of length 1 or less. A chart's does not depend on which others are asked for."""


class Random:
    """A direction drawn from the bar's time, so the nearest charts are a sample that any rerun repeats."""

    def fit(self, charts: Charts, until: pd.Timestamp) -> State:
        return {}

    def vectors(self, state: State, charts: Charts) -> np.ndarray:
        moments = pd.util.hash_array(ticks(charts.last_bars.end) + charts.settings.seed)
        draws = pd.util.hash_array((moments[:, None] + np.arange(32, dtype=np.uint64)).ravel())
        return unit(draws.reshape(-1, 32) / 2.0**64 - 0.5)


class Euclidean:
    def fit(self, charts: Charts, until: pd.Timestamp) -> State:
        return {}

    def vectors(self, state: State, charts: Charts) -> np.ndarray:
        width = charts.settings.window * len(CHANNELS)
        flat = charts.windows().reshape(-1, width)
        return flat / np.linalg.norm(flat, axis=1, keepdims=True).clip(_FARTHEST * np.sqrt(width))


class Learned:
    """The cosine of TS2Vec's embeddings."""

    def fit(self, charts: Charts, until: pd.Timestamp) -> State:
        from hojae.retrieval.ts2vec.fit import fit_ts2vec  # torch is imported only for the rankers that need it

        settings, windows = charts.settings, charts.windows()[(charts.last_bars.end <= until).to_numpy()]
        if len(windows) < _FEWEST_WINDOWS:
            raise InputError(
                f"there are {len(windows)} charts before {until:%Y-%m-%d %H:%M}, and TS2Vec needs {_FEWEST_WINDOWS}; "
                "give earlier bars, or choose the euclidean ranker"
            )
        mean, batch_size = windows.mean((0, 1)), TS2VecSettings.batch_size
        steps = settings.epochs * (len(windows) // batch_size) if settings.epochs else _STEPS
        encoder = fit_ts2vec(windows - mean, TS2VecSettings(width=_WIDTH, steps=steps, seed=settings.seed))
        return {"mean": mean, **{f"ts2vec.{name}": value.numpy() for name, value in encoder.state_dict().items()}}

    def vectors(self, state: State, charts: Charts) -> np.ndarray:
        from hojae.retrieval.ts2vec.encoder import TS2Vec

        weights = {name.removeprefix("ts2vec."): value for name, value in state.items() if name.startswith("ts2vec.")}
        # In float64, what differs between one batch and another is far below a step of the index's grid.
        return unit(TS2Vec.from_weights(weights).double().embed(charts.windows() - state["mean"]))


@dataclass(frozen=True)
class WithNews:
    """TS2Vec joined with the mean embedding of the last bar's news. A bar with no news has its chart alone.

    The news's part is fitted once: on the bars before `until`, or if too few of those have news, on the first that
    do. It is not applied before the last of those has ended.
    """

    fit_news: Callable[[np.ndarray, int], State]
    join: Callable[[State, np.ndarray, np.ndarray], np.ndarray]

    def fit(self, charts: Charts, until: pd.Timestamp) -> State:
        assert charts.news
        state, (firsts, stops) = Learned().fit(charts, until), charts.news.by_bar(charts.bars)
        with_news = charts.bars[firsts < stops]
        if len(with_news) < _FEWEST_WITH_NEWS:
            return state | {"news_from": np.array([NEVER])}
        fitted = with_news.iloc[: max(int((with_news.end <= until).sum()), _FEWEST_WITH_NEWS)]
        news_from = ticks(fitted.end[-1:]) if fitted.end.iloc[-1] > until else np.array([-NEVER])
        return state | {"news_from": news_from} | self.fit_news(charts.news.means(fitted), charts.settings.seed)

    def vectors(self, state: State, charts: Charts) -> np.ndarray:
        assert charts.news
        means = charts.news.means(charts.last_bars)
        means[ticks(charts.last_bars.end) < state["news_from"][0]] = 0
        return self.join(state, Learned().vectors(state, charts), means)


def _fit_umap(means: np.ndarray, seed: int) -> State:
    from umap import UMAP  # which compiles for half a minute on import

    reducer = UMAP(_UMAP_NEIGHBOURS, _WIDTH, metric="cosine", init="random", random_state=seed, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of another layout to come; either will do
        layout = reducer.fit_transform(means).astype(float)
    return {"anchors": means.astype(np.float32), "layout": layout - layout.mean(0)}


def _add_umap(state: State, charts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """BIRP's sum. A bar is placed among its nearest fitted bars, as UMAP's own transform begins by doing.

    The rest of that transform is random and depends on the batch, and a fitted UMAP can only be saved by pickling.
    """
    if (has_news := means.any(1)).any():
        anchors = state["anchors"]
        moments = pd.DataFrame({"known_at": pd.to_datetime(np.zeros(len(anchors)), utc=True)})
        index = Index.of(moments.assign(start=moments.known_at), anchors, "")
        found = index.search(means[has_news], np.full(has_news.sum(), NEVER), _UMAP_NEIGHBOURS)
        beyond = found.distances**2 - found.distances[:, :1] ** 2
        weights = np.exp(-beyond / beyond.mean(1, keepdims=True).clip(1e-9))
        charts[has_news] += unit((weights[..., None] * state["layout"][found.places]).sum(1))
    return unit(charts)


def _fit_centre(means: np.ndarray, seed: int) -> State:
    return {"centre": means.mean(0)}


def _side_by_side(state: State, charts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Unlike a sum, this never compares a chart with news: the similarity is the mean of the two cosines."""
    unusual = np.where(means.any(1, keepdims=True), means - state.get("centre", 0), 0)
    return unit(np.hstack([charts, unit(unusual)]))


RANKER_OF: dict[str, Ranker] = {
    "random": Random(),
    "euclidean": Euclidean(),
    "ts2vec": Learned(),
    "multimodal": WithNews(_fit_umap, _add_umap),
    "fused": WithNews(_fit_centre, _side_by_side),
}
