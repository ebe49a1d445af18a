"""`hojae forecast`, and a saved run taken up again for the next bar."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from hojae.data.candles import read_bars
from hojae.data.formats import Source
from hojae.data.readers import read_news
from hojae.data.storage import PathLike, as_path, check_replaceable
from hojae.data.times import parse_moment
from hojae.trading.features.extra import read_extra
from hojae.trading.forecast.folder import load_study, save_study
from hojae.trading.forecast.labels import Labeller
from hojae.trading.forecast.plugin import FeatureFunction, Plugin
from hojae.trading.forecast.run import Study, settle
from hojae.trading.forecast.saved import read_run
from hojae.trading.forecast.settings import ForecastSettings
from hojae.workflows.sentiment import Sentiment
from hojae.workflows.text_models import CachedTextModels

if TYPE_CHECKING:
    from hojae.retrieval.embedder import Embedder


def forecast(
    bars: Source,
    out: PathLike,
    *,
    news: Source | None = None,
    extra: Source | Sequence[Source] | None = None,
    model: Any = ForecastSettings.model,
    features: FeatureFunction | Sequence[FeatureFunction] | None = None,
    labels: Labeller | None = None,
    plugin: PathLike | None = None,
    sentiment: PathLike | Sentiment | None = None,
    embedder: "PathLike | Embedder | None" = None,
    tz: str | None = None,
    news_tz: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Forecast each bar walk-forward, save the run to `out`, and return its figures.

    `extra` holds your own series, by time. `model` is a name, or any classifier with `fit` and `predict_proba`;
    `features(bars, news)` adds columns; `labels(bars)` replaces the barriers. `plugin` is a Python file that defines
    any of those three. `tz` is the zone of clock times that name none, in all files unless `news_tz` is given.
    `options` are the fields of `ForecastSettings`: start, period, votes, ablate and so on.
    """
    named = isinstance(model, str)
    settings = ForecastSettings(model=model if named else ForecastSettings.model, **options)
    check_replaceable(as_path(out), "run")
    own = Plugin.of(plugin, model=None if named else model, features=features, labels=labels)
    items = None if news is None else read_news(news, news_tz or tz)
    columns = None if extra is None or (isinstance(extra, list | tuple) and not extra) else read_extra(extra, tz)
    given, step, settings = settle(read_bars(bars, tz), items, settings, own, columns)

    text_models = None if items is None else CachedTextModels(settings, sentiment, embedder)
    study = Study(given, step, settings, own, items, text_models, columns)
    study.walk()
    return save_study(study, given, as_path(out))


def resume(
    run: PathLike,
    *,
    until: str | pd.Timestamp | None = None,
    sentiment: PathLike | Sentiment | None = None,
    embedder: "PathLike | Embedder | None" = None,
    plugin: PathLike | None = None,
    **parts: Any,
) -> Study:
    """A run's study, whose `extend` forecasts further bars exactly as a longer run would have.

    With `until` it is a replay: what followed is forgotten, and the cache of scores and embeddings is not used.
    `sentiment` and `embedder` say where the run's text models are now; others are refused. `plugin`, or the `parts`
    model, features and labels, are your own code, if the run had any.
    """
    saved = read_run(run)
    text_models = CachedTextModels.of(saved, sentiment, embedder, cache=until is None)
    moment = None if until is None else parse_moment("until", str(until))
    return load_study(saved, Plugin.of(plugin, **parts), text_models, moment)
