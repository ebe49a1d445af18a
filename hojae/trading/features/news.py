"""What the news said. An item counts for the first bar to end once it is known."""

import numpy as np
import pandas as pd

from hojae.trading.bars import microseconds
from hojae.trading.features.series import Columns, decayed_sum

EMBEDDING = "news_embedding_"  # how the names of those columns start
_HALF_LIVES = (2, 6, 42)  # bars


def sentiment(bars: pd.DataFrame, news: pd.DataFrame, silence: pd.Timedelta) -> Columns:
    """A quiet bar has a count of 0. After `silence` the feed is taken to be down, and even the count is missing."""
    place, is_live = _places(bars, news), _is_live(bars, news, silence)
    bullish, bearish = news.bullish.to_numpy(), news.bearish.to_numpy()
    count, ups, downs, squares = (
        np.bincount(place, weights, len(bars))
        for weights in (np.ones(len(news)), bullish, bearish, (bullish - bearish) ** 2)
    )
    score = (ups - downs) / count
    columns = {
        "news_count": count,
        "news_surge": np.log((count + 1) / (decayed_sum(count, 42) / decayed_sum(is_live * 1.0, 42) + 1)),
        "bullish": ups / count,
        "bearish": downs / count,
        "score": score,  # not in CBITS, but trees cannot subtract
        "score_dispersion": np.sqrt((squares / count - score**2).clip(min=0)),
        # One neutral item is added, so that old news fades when nothing follows it.
        **{f"score_{life}": decayed_sum(ups - downs, life) / (decayed_sum(count, life) + 1) for life in _HALF_LIVES},
    }
    return {name: np.where(is_live, values, np.nan) for name, values in columns.items()}


def mean_embeddings(bars: pd.DataFrame, news: pd.DataFrame, embeddings: np.ndarray, start: int) -> np.ndarray:
    """A row for each bar from `start` on; NaN for one without news."""
    place = _places(bars, news) - start
    filled, first, counts = np.unique(place[place >= 0], return_index=True, return_counts=True)
    means = np.full((len(bars) - start, embeddings.shape[1]), np.nan, np.float32)
    means[filled] = np.add.reduceat(embeddings[len(place) - counts.sum() :], first) / counts[:, None]
    return means


def _places(bars: pd.DataFrame, news: pd.DataFrame) -> np.ndarray:
    return microseconds(bars.end).searchsorted(microseconds(news.known_at))


def _is_live(bars: pd.DataFrame, news: pd.DataFrame, silence: pd.Timedelta) -> np.ndarray:
    known, ends = microseconds(news.known_at), microseconds(bars.end)
    return known.searchsorted(ends, "right") > known.searchsorted(ends - silence // pd.Timedelta(microseconds=1))
