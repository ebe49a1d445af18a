"""What the price did after the past news most like a bar's own, and how new that news is."""

import numpy as np
import pandas as pd

from hojae.retrieval.index import NEVER, ticks
from hojae.retrieval.news import News
from hojae.retrieval.outcomes import Outcomes, running_means

_NEIGHBOURS = 10


def news_features(bars: pd.DataFrame, outcomes: pd.DataFrame, news: News, last: int | None = None) -> pd.DataFrame:
    """A row for each bar, or for the `last` few; NaN for a bar with no news, or none before it.

    Each item finds the ten most similar distinct stories of earlier bars whose outcome is known. A bar's row is the
    mean over its items of what followed those, and of one less the similarity of the nearest: their novelty.
    """
    followed, index = Outcomes.of(outcomes, bars), news.index
    firsts, stops = news.by_bar(bars)
    bar_of = stops.searchsorted(np.arange(len(index)), side="right").clip(max=len(bars) - 1)
    inside = (firsts[bar_of] <= np.arange(len(index))) & (np.arange(len(index)) < stops[bar_of])

    first_bar = 0 if last is None else max(len(bars) - last, 0)
    asking = np.flatnonzero(inside & (bar_of >= first_bar))
    found = index.search(
        index.vectors[asking],
        ticks(bars.end)[bar_of[asking]],
        _NEIGHBOURS,
        starts=ticks(bars.time)[bar_of[asking]],
        usable_at=np.where(inside, followed.known_at[bar_of], NEVER),
    )
    values = np.column_stack([followed.values, np.abs(followed.values[:, -1])])
    after = running_means(values, np.where(found.places < 0, -1, bar_of[found.places]))[:, -1]
    by_item = np.column_stack([after, 1 - found.similarities[:, 0]])
    # Summed item by item, since the last bit of pandas' grouped mean depends on the other groups.
    answered = found.places[:, 0] >= 0
    rows, by_item = bar_of[asking][answered] - first_bar, by_item[answered]
    sums, most_novel = np.zeros((len(bars) - first_bar, by_item.shape[1])), np.full(len(bars) - first_bar, np.nan)
    np.add.at(sums, rows, by_item)
    np.fmax.at(most_novel, rows, by_item[:, -1])
    counts = np.bincount(rows, minlength=len(sums))
    names = [*(f"similar_news_{name}" for name in (*followed.labels, "return", "move")), "novelty"]
    means = sums / np.where(counts, counts, np.nan)[:, None]
    return pd.DataFrame(means, bars.index[first_bar:], names).assign(novelty_max=most_novel)
