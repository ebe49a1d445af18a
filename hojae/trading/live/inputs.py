"""Keeping a run's study supplied with bars and news, and knowing when they are not good enough to trade on."""

from pathlib import Path
from typing import Protocol

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.readers import NEWS_LAG
from hojae.feeds.clock import DAY, HOUR, SECOND, UnavailableError, stamp
from hojae.feeds.exchange import Exchange
from hojae.feeds.market import Series
from hojae.feeds.news import Recorder, name_of
from hojae.feeds.store import to_moment
from hojae.trading.features.extra import read_extra
from hojae.trading.live.settings import TradeSettings

_NEWS_HISTORY = 30 * DAY  # the most that is fetched at a first start
_SIMULATED_HISTORY = 365 * DAY  # of real bars, after which the jump from the simulated prices is forgotten


class Forecaster(Protocol):
    """What the loop needs of a `Study`."""

    @property
    def bars(self) -> pd.DataFrame: ...
    @property
    def forecasts(self) -> pd.DataFrame: ...
    @property
    def period(self) -> pd.Timedelta: ...
    @property
    def step(self) -> pd.Timedelta: ...
    @property
    def fitted_at(self) -> pd.Timestamp: ...
    @property
    def uses_news(self) -> bool: ...
    @property
    def uses_extra(self) -> bool: ...
    @property
    def simulated(self) -> bool: ...

    def extend(self, bars: pd.DataFrame, news: pd.DataFrame | None, extra: pd.DataFrame | None) -> object: ...


class Inputs:
    def __init__(self, study: Forecaster, exchange: Exchange, folder: Path, settings: TradeSettings) -> None:
        self.study, self._exchange, self._clock, self._settings = study, exchange, exchange.clock, settings
        self.period = milliseconds(study.period)
        self._step = period_name(exchange, study.step)
        self._series = Series(folder / f"bars-{self._step}.parquet", exchange, self._step)
        now = self._clock.now()
        self._start = max(self._known_until(), (now - _SIMULATED_HISTORY) // DAY * DAY if study.simulated else 0)
        self._recorder = Recorder(
            folder / "news.parquet", self._clock, tries=2, poll=settings.poll, url=settings.coinness_url, tz=settings.tz
        )
        self._feeds = settings.feeds if study.uses_news else ()
        # Back to the run's end, and far enough to tell a quiet feed from a dead one.
        self._news_start = max(min(self._start - HOUR, now - round(settings.max_silence * HOUR)), now - _NEWS_HISTORY)
        if study.uses_news and not self._feeds:
            raise InputError("the run uses news; name a feed with --feed")
        if study.uses_extra != bool(settings.extra):
            raise InputError("--extra is needed by a run that was made with it, and by no other; keep its files fresh")
        self._read_extra()  # a bad file is refused now, not at the first close
        # What has been fetched and not yet given to the study: at a start, all that is stored.
        self._bars, self._news = (
            [store.rows] if len(store) else [] for store in (self._series.store, self._recorder.store)
        )

    def check_market(self) -> str | None:
        """Refuse a run made on another asset. Return a warning for one made on another exchange or contract."""
        if self.study.simulated:
            return None
        ours = self.study.bars.tail(10)
        pages = [rows for rows, _ in self._exchange.bars(self._step, to_moment(ours.time.iloc[0]), self._known_until())]
        if not pages or (theirs := pd.concat(pages)).empty:
            return None
        name, close = self._exchange.market["symbol"], theirs.close.iloc[-1]
        if abs(close / ours.close.iloc[-1] - 1) > 0.05:
            raise InputError(
                f"the run's last close is {ours.close.iloc[-1]:g}, but {name} then closed at {close:g}; "
                "name the run's market with --symbol"
            )
        if abs(theirs.volume.sum() - ours.volume.sum()) > 0.05 * ours.volume.sum():
            return f"The run's volumes are not those of {name} on Bybit; make it from `hojae download bars` instead"
        return None

    def fetch_bars(self) -> dict[str, str]:
        """Like the other polls, this returns its troubles by kind."""
        try:
            for rows in self._series.fetch(self._start, self._clock.now()):
                self._bars += [rows] * bool(len(rows))
        except (UnavailableError, InputError) as error:
            return {"bars": f"bars cannot be fetched: {error}"}
        return {}

    def fetch_news(self) -> dict[str, str]:
        troubles = {}
        for feed in self._feeds:
            try:
                for rows in self._recorder.fetch(feed, self._news_start):
                    self._news.append(rows)
            except (UnavailableError, InputError) as error:
                troubles["news"] = f"the feed {name_of(feed)} is down: {error}"
        return troubles

    def forecast(self, bar: int) -> dict[str, str]:
        """Carry the study forward. With no troubles, its last forecast is for the close at `bar`."""
        if self._bars and self._known_until() < bar:
            try:
                self.study.extend(pd.concat(self._bars, ignore_index=True), self._new_news(), self._read_extra())
            except Exception as error:  # a user's own code runs in there, and the position must stay watched
                return {"model": f"no forecast can be made: {type(error).__name__}: {error}"}
            self._bars, self._news = [], []

        troubles, now, store = {}, self._clock.now(), self._recorder.store
        if (known := self._known_until()) != bar:
            troubles["bars"] = f"bars are stale: the last one closed at {stamp(known)}"
        heard = to_moment(store.rows.time.iloc[-1]) if len(store) else self._news_start
        if self._feeds and now - heard >= round(self._settings.max_silence * HOUR):
            troubles["silence"] = f"the feeds seem dead: no news for {self._settings.max_silence:g} hours"
        if (age := (now - to_moment(self.study.fitted_at)) / DAY) > self._settings.max_model_age:
            troubles["model"] = f"the model is stale, at {age:.0f} days; make the run with fewer --refit-days"
        return troubles

    def save(self) -> None:
        self._series.store.save()
        self._recorder.store.save()

    def _new_news(self) -> pd.DataFrame | None:
        """Not through `read_news`, which would take a lone item stamped at midnight for a bare date."""
        if not self._news:
            return None
        news = pd.concat(self._news, ignore_index=True)
        return news.assign(known_at=news.known_at.fillna(news.time + NEWS_LAG))

    def _read_extra(self) -> pd.DataFrame | None:
        return read_extra(self._settings.extra, self._settings.tz) if self._settings.extra else None

    def _known_until(self) -> int:
        return to_moment(self.study.bars.end.iloc[-1])


def milliseconds(span: pd.Timedelta) -> int:
    return round(span.total_seconds() * SECOND)


def period_name(exchange: Exchange, step: pd.Timedelta) -> str:
    for name in exchange.client.timeframes:
        if exchange.client.parse_timeframe(name) == step.total_seconds():
            return name
    raise InputError(f"Bybit has no bars of {step}, as the run's are; make it from `hojae download bars`")
