"""The table that a model sees, in groups of columns that an ablation can add one by one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.retrieval.settings import RetrievalSettings
from hojae.trading.features import extra, market, news, papers
from hojae.trading.features.series import Columns
from hojae.trading.forecast.history import History
from hojae.trading.forecast.plugin import Plugin, your_code
from hojae.trading.forecast.settings import ForecastSettings

if TYPE_CHECKING:
    from hojae.retrieval.retriever import Retriever

_CHART_SETS: dict[str, Callable[[pd.DataFrame], Columns]] = {
    make.__name__: make
    for make in (
        *(market.volatility, market.seasonality, market.returns, market.finer),
        *(papers.indicators, papers.cbits, papers.birp),
    )
}


class Features:
    """Each group is a method that gives its columns from row `start` on, to the bit as it would from row 0."""

    def __init__(self, settings: ForecastSettings, plugin: Plugin) -> None:
        self._settings, self._plugin = settings, plugin
        self.retriever: Retriever | None = None  # fitted once, on what preceded the first forecast
        self.columns: dict[str, list[str]] = {}  # by group

    def table(self, history: History, groups: list[str], start: int = 0) -> pd.DataFrame:
        """Single precision, with NaN for what is missing or infinite."""
        with np.errstate(all="ignore"):  # a bar with no range or no volume
            made: dict[str, Columns] = {group: getattr(self, f"_{group}")(history, start) for group in groups}
            values = np.array([column for columns in made.values() for column in columns.values()], np.float32).T
        for group, columns in made.items():
            if self.columns.setdefault(group, list(columns)) != list(columns):
                raise InputError(f"the {group} columns are {list(columns)}, but were {self.columns[group]}; keep them")
        names = pd.Index([name for columns in made.values() for name in columns])
        if names.has_duplicates:
            raise InputError(f"two features are named {names[names.duplicated()][0]!r}; rename yours")
        return pd.DataFrame(np.where(np.isinf(values), np.nan, values), history.bars.index[start:], names)

    def _chart(self, history: History, start: int) -> Columns:
        sets = (_CHART_SETS[name](history.bars) for name in self._settings.chart)
        return {name: values[start:] for columns in sets for name, values in columns.items()}

    def _sentiment(self, history: History, start: int) -> Columns:
        assert history.news is not None
        return _from(start, news.sentiment(history.bars, history.news, pd.Timedelta(self._settings.silence)))

    def _embeddings(self, history: History, start: int) -> Columns:
        assert history.news is not None
        assert history.embeddings is not None
        means = news.mean_embeddings(history.bars, history.news, history.embeddings, start)
        return {f"{news.EMBEDDING}{place}": values for place, values in enumerate(means.T)}

    def _votes(self, history: History, start: int) -> Columns:
        from hojae.retrieval.retriever import Retriever

        settings = RetrievalSettings(ranker=str(self._settings.votes), seed=self._settings.seed)
        bars, searched = history.bars, history.searchable
        if self.retriever is None:
            self.retriever = Retriever.fit(bars, pd.Timestamp(str(self._settings.start)), searched, settings)
        return _columns(self.retriever.votes(bars, history.outcomes, searched, len(bars) - start))

    def _similar_news(self, history: History, start: int) -> Columns:
        from hojae.retrieval.similar_news import news_features

        assert history.searchable is not None
        return _columns(news_features(history.bars, history.outcomes, history.searchable, len(history.bars) - start))

    def _extra(self, history: History, start: int) -> Columns:
        assert history.extra is not None
        return _from(start, extra.latest(history.bars, history.extra, self._settings.silence))

    def _own(self, history: History, start: int) -> Columns:
        tables = []
        for function in self._plugin.functions:
            name = getattr(function, "__name__", "features")
            with your_code(f"function {name}"):
                made = function(history.bars.copy(), None if history.news is None else history.news.copy())
                made = pd.DataFrame(made) if isinstance(made, dict) else made
            if isinstance(made, pd.Series | np.ndarray) and made.ndim == 1:
                made = pd.DataFrame({getattr(made, "name", None) or name: made})
            if not isinstance(made, pd.DataFrame) or made.empty:
                raise InputError(f"{name} returned no columns; return a DataFrame with a row for each bar")
            if len(made) != len(history.bars):
                raise InputError(f"{name} returned {len(made)} rows for {len(history.bars)} bars; return one for each")
            if len(odd := made.select_dtypes(exclude=["number", "bool"]).columns):
                raise InputError(f"{name} returned the column {odd[0]!r}, which is not numbers; encode or drop it")
            tables.append(made.reset_index(drop=True))
        joined = pd.concat(tables, axis=1)
        if joined.columns.has_duplicates:
            raise InputError(f"two of your features are named {joined.columns[joined.columns.duplicated()][0]!r}")
        return _from(start, _columns(joined))


def _from(start: int, columns: Columns) -> Columns:
    return {name: values[start:] for name, values in columns.items()}


def _columns(table: pd.DataFrame) -> Columns:
    return dict(zip(map(str, table.columns), table.to_numpy(float, na_value=np.nan).T, strict=True))
