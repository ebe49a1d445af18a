"""Everything that is known up to the end of some bar."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
import pandas as pd

from hojae.hub.cards import Provenance

if TYPE_CHECKING:
    from hojae.retrieval.news import News

TEXT = ["known_at", "title", "body"]


class TextModels(Protocol):
    """What reads the news. A row of either result depends on that item's text alone."""

    def score(self, news: pd.DataFrame) -> np.ndarray:
        """Bullish and bearish, as two columns."""

    def embed(self, news: pd.DataFrame) -> np.ndarray: ...

    @property
    def identities(self) -> dict[str, dict[str, Any]]:
        """Under `sentiment` and `embedder`, those that have been used, each with its `content_hash`."""

    @property
    def provenance(self) -> Provenance: ...


@dataclass(frozen=True)
class History:
    bars: pd.DataFrame  # decision bars, numbered from 0
    outcomes: pd.DataFrame  # a row for each bar
    news: pd.DataFrame | None = None  # known_at, title, body, bullish and bearish, oldest first
    embeddings: np.ndarray | None = None  # a row for each item
    searchable: "News | None" = None  # the embeddings again, if they are searched
    extra: pd.DataFrame | None = None  # known_at and the user's columns, oldest first

    def with_news(self, items: pd.DataFrame, embeddings: np.ndarray | None) -> Self:
        """With items that came after all the others."""
        longer = replace(self, news=pd.concat([self.news, items], ignore_index=True))
        if self.embeddings is None or embeddings is None:
            return longer
        searchable = self.searchable and self.searchable.extended(items.known_at, embeddings)
        return replace(longer, embeddings=np.concatenate([self.embeddings, embeddings]), searchable=searchable)


def between(rows: pd.DataFrame, after: pd.Timestamp | None, until: pd.Timestamp | None = None) -> pd.DataFrame:
    rows = rows if after is None else rows[rows.known_at > after]
    return rows if until is None else rows[rows.known_at <= until]


def in_order(news: pd.DataFrame) -> pd.DataFrame:
    """Each item with any text, once, in an order that does not depend on how the items arrived."""
    news = news[(news.title != "") | (news.body != "")]
    return news.drop_duplicates(TEXT).sort_values(TEXT, ignore_index=True)
