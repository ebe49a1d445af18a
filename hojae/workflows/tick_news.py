"""The news as each tick of an order book could have known it."""

from typing import Any

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.trading.bars import microseconds
from hojae.trading.book.ticks import Ticks
from hojae.trading.features import news as news_features
from hojae.trading.forecast.history import TextModels, in_order
from hojae.trading.forecast.settings import ForecastSettings

_SENTIMENT = ("news_surge", "score_2", "score_6", "score_42")
_SIMILARITY = ("similar_news_return", "novelty")
_SECOND = 10**6
_STEPS_BEFORE = 600  # the first tick; by then, older news has faded
_STEPS_OF_A_STORY = 60  # over which what follows an item is measured, and for which its likeness is shown
_SILENCE = pd.Timedelta(days=ForecastSettings.silence_days)


class TickNews:
    """The bars' news features, on bars of a second or more. A bar also ends at each item, so no tick waits for one."""

    def __init__(self, news: pd.DataFrame, text_models: TextModels, similar: bool) -> None:
        self._news, self._models, self._similar = in_order(news), text_models, similar
        self.columns = _SENTIMENT + _SIMILARITY * similar
        self._notes: list[str] = []

    @property
    def identities(self) -> dict[str, dict[str, Any]]:
        return self._models.identities

    def notes(self) -> list[str]:
        return self._notes + self._models.provenance.notes()

    def table(self, ticks: Ticks) -> pd.DataFrame:
        first, last = ticks.moments(np.array([0, -1]))
        news = self._news[self._news.known_at.between(first - _SILENCE, last)].reset_index(drop=True)
        if news.empty:
            raise InputError(
                f"no news is known from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC; check the zones"
            )
        news[["bullish", "bearish"]] = self._models.score(news)
        self._notes = [f"{(news.known_at >= first).sum():,} news items became known while the book ran."]

        step = _SECOND * max(1, round(10 * np.median(np.diff(ticks.times[:100])) / _SECOND))
        grid = np.arange((ticks.times[0] // step - _STEPS_BEFORE) * step, ticks.times[-1] + 1, step)
        known = microseconds(news.known_at)
        ends = pd.Series(pd.DatetimeIndex(np.union1d(grid, known[known > grid[0]]).view("datetime64[us]"), tz="UTC"))
        bars = pd.DataFrame({"time": ends.shift(fill_value=first - _SILENCE), "end": ends})
        with np.errstate(all="ignore"):  # a bar without news has no mean
            columns = pd.DataFrame(news_features.sentiment(bars, news, _SILENCE))
        if self._similar:
            columns = columns.join(self._similarity(bars, news, ticks, _STEPS_OF_A_STORY * step))
        return columns[list(self.columns)].assign(known_at=ends)[["known_at", *self.columns]]

    def _similarity(self, bars: pd.DataFrame, news: pd.DataFrame, ticks: Ticks, span: int) -> pd.DataFrame:
        from hojae.retrieval.news import News
        from hojae.retrieval.similar_news import news_features

        ends = microseconds(bars.end)
        now, later = (ticks.times.searchsorted(moments, "right") - 1 for moments in (ends, ends + span))
        followed = np.where(now < 0, np.nan, ticks.mids[later] / ticks.mids[now] - 1)
        resolved = bars.end + pd.Timedelta(microseconds=span)
        outcomes = pd.DataFrame({"label": pd.Categorical(followed > 0), "next_return": followed, "known_at": resolved})
        searchable = News(news.known_at, self._models.embed(news), self.identities["embedder"]["content_hash"])
        return news_features(bars, outcomes, searchable)[list(_SIMILARITY)].ffill(limit=_STEPS_OF_A_STORY)
