"""`hojae book`, and its saved models. The text models, the baselines and the trainer are imported only for use."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from hojae.data.books import Book
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.readers import read_news
from hojae.data.storage import PathLike, as_path, check_replaceable
from hojae.trading.book.model import KIND, Model
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.ticks import Ticks

if TYPE_CHECKING:
    from hojae.retrieval.embedder import Embedder
    from hojae.workflows.sentiment import Sentiment
    from hojae.workflows.tick_news import TickNews


def book(
    book: Source,
    out: PathLike,
    *,
    trades: Source | None = None,
    news: Source | None = None,
    sentiment: "PathLike | Sentiment | None" = None,
    embedder: "PathLike | Embedder | None" = None,
    tz: str | None = None,
    news_tz: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train models on an order book, save the study to `out`, and return its figures beside the baselines'.

    `trades` and `news` add their features. `options` are the fields of `BookSettings`: model, task, label and so on.
    """
    from hojae.trading.book.run import study

    settings = BookSettings(**options)
    check_replaceable(as_path(out), KIND)
    if settings.similar_news and news is None:
        raise InputError("--similar-news needs --news")
    source = None if news is None else _tick_news(read_news(news, news_tz or tz), settings, sentiment, embedder)
    return study(Book(book, tz, trades), as_path(out), settings, source)


class BookModel(Model):
    """A saved model: `BookModel.load(run)`, then `predict(book)` or `stream()`."""

    def news_columns(
        self,
        news: Source,
        book: Source,
        *,
        tz: str | None = None,
        news_tz: str | None = None,
        sentiment: "PathLike | Sentiment | None" = None,
        embedder: "PathLike | Embedder | None" = None,
    ) -> pd.DataFrame:
        """known_at and the columns that this model reads, over the time of `book`, from the run's own text models."""
        if not self.layout.news:
            raise InputError("this model reads no news; train one with news=")
        source = _tick_news(
            read_news(news, news_tz or tz), self.settings, sentiment, embedder, self.manifest["text_models"]
        )
        return source.table(Ticks.read(Book(book, tz), self.settings, ()))


def _tick_news(news: pd.DataFrame, settings: BookSettings, *text_models: Any) -> "TickNews":
    from hojae.trading.forecast.settings import ForecastSettings
    from hojae.workflows.text_models import CachedTextModels
    from hojae.workflows.tick_news import TickNews

    return TickNews(news, CachedTextModels(ForecastSettings(), *text_models), settings.similar_news)
