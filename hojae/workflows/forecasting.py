"""`hojae forecast`: read the files, score the news, and hand both to the study."""

from typing import Any

from hojae.data.formats import Source
from hojae.data.readers import read_bars, read_news
from hojae.data.storage import PathLike, as_path, check_replaceable
from hojae.trading.forecast.run import ScoredNews, Study
from hojae.trading.forecast.settings import ForecastSettings
from hojae.workflows.sentiment import Sentiment


def forecast(
    bars: Source,
    out: PathLike,
    *,
    news: Source | None = None,
    sentiment: PathLike | Sentiment | None = None,
    tz: str | None = None,
    news_tz: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Forecast each 4-hour bar walk-forward, save the run to `out`, and return its figures.

    `tz` is the zone of clock times that name none, in both files unless `news_tz` is given.
    `options` are the fields of `ForecastSettings`: start, symbol and so on.
    """
    settings = ForecastSettings(**options)
    check_replaceable(as_path(out), "run")
    study = Study(read_bars(bars, tz), settings)
    if news is None:
        return study.run(as_path(out))
    items = study.usable(read_news(news, news_tz or tz))
    scorer = Sentiment.load(sentiment)
    scores = scorer.score(items.title, items.body).assign(known_at=items.known_at)
    return study.run(as_path(out), ScoredNews(scores, scorer.classifier.content_hash, scorer.classifier.provenance))
