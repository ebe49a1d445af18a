"""Keeping a run's study supplied with bars and news, and knowing when they are not good enough to trade on."""

from collections.abc import Callable
from contextlib import suppress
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
from hojae.trading.bars import spelled
from hojae.trading.features.extra import read_extra
from hojae.trading.live.checks import check_market, compare_news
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
    def news(self) -> pd.DataFrame | None: ...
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

    def read_ahead(self, news: pd.DataFrame) -> object: ...


class Inputs:
    """Each poll returns its troubles by kind."""

    def __init__(
        self, study: Forecaster, exchange: Exchange, folder: Path, settings: TradeSettings, tell: Callable[[str], None]
    ) -> None:
        self.study, self._clock, self._settings, self._tell = study, exchange.clock, settings, tell
        self.period, step = round(study.period.total_seconds() * SECOND), period_name(exchange, study.step)
        self._feeds = settings.feeds if study.uses_news else ()
        if study.uses_news and not self._feeds:
            raise InputError("the run uses news; name a feed with --feed")
        if study.uses_extra != bool(settings.extra):
            raise InputError("--extra is needed by a run that was made with it, and by no other; keep its files fresh")
        self._read_extra()  # a bad file is refused now, not at the first close
        if not study.simulated and (warning := check_market(study.bars, exchange, step)):
            tell(warning)

        self._series = Series(folder / f"{exchange.name}-{exchange.market['type']}-{step}.parquet", exchange, step)
        self._recorder = Recorder(
            folder / "news.parquet", self._clock, tries=2, poll=settings.poll, url=settings.coinness_url, tz=settings.tz
        )
        now, self._silence = self._clock.now(), round(settings.max_silence * HOUR)
        self._start = max(self._known_until(), (now - _SIMULATED_HISTORY) // DAY * DAY if study.simulated else 0)
        # Back to the run's end, and far enough to tell a quiet feed from a dead one.
        self._news_start = max(min(self._start - HOUR, now - self._silence), now - _NEWS_HISTORY)
        # What has been fetched and not yet given to the study: at a start, all that is stored.
        self._bars = [self._series.store.rows] if len(self._series.store) else []
        self._news = [self._recorder.store.rows] if self._feeds and len(self._recorder.store) else []
        self._unread: list[pd.DataFrame] = []  # of that news, what the text models have not seen
        self._run_news = None if study.simulated else study.news  # until it has been compared with the feeds'
        self._saved = 0  # the hour
        self._tell_of_catching_up(now)

    def fetch_bars(self, bar: int) -> dict[str, str]:
        try:
            self._bars.extend(rows for rows in self._series.fetch(self._start, bar) if len(rows))
        except (UnavailableError, InputError) as error:
            return {"bars": f"bars cannot be fetched: {error}"}
        return {}

    def fetch_news(self) -> dict[str, str]:
        troubles = {}
        for feed in self._feeds:
            try:
                for rows in self._recorder.fetch(feed, self._news_start):
                    self._news.append(rows)
                    self._unread.append(rows)
            except (UnavailableError, InputError) as error:
                troubles["news"] = f"the feed {name_of(feed)} is down: {error}"
        if self._run_news is not None and len(self._recorder.store) and not troubles:
            if warning := compare_news(self._run_news.known_at, self._recorder.store.rows.time):
                self._tell(warning)
            self._run_news = None
        return troubles

    def forecast(self, bar: int) -> dict[str, str]:
        """Carry the study forward. With no troubles, its last forecast is for the close at `bar`."""
        if self._bars and self._known_until() < bar:
            try:
                self.study.extend(pd.concat(self._bars, ignore_index=True), _as_news(self._news), self._read_extra())
            except Exception as error:  # a user's own code runs in there, and the position must stay watched
                return {"model": f"no forecast can be made: {type(error).__name__}: {error}"}
            self._bars, self._news, self._unread = [], [], []

        troubles, now = {}, self._clock.now()
        if (known := self._known_until()) != bar:
            troubles["bars"] = f"bars are stale: the last one closed at {stamp(known)}"
        if self._feeds and now - (self._recorder.store.latest or self._news_start) >= self._silence:
            troubles["silence"] = f"the feeds seem dead: no news for {self._settings.max_silence:g} hours"
        if (age := (now - to_moment(self.study.fitted_at)) / DAY) > self._settings.max_model_age:
            troubles["model"] = f"the model is stale, at {age:.0f} days; make the run with fewer --refit-days"
        return troubles

    def read_ahead(self) -> None:
        """Have the text models read news as it comes, so that no order waits for them."""
        news, self._unread = _as_news(self._unread), []
        if news is not None:
            with suppress(Exception):  # it will fail again at the close, and be told then
                self.study.read_ahead(news)

    def save_hourly(self) -> None:
        """A save writes each file whole, which after a year is too much for every step."""
        if self._saved != (hour := self._clock.now() // HOUR):
            self.save()
            self._saved = hour

    def save(self) -> None:
        self._series.store.save()
        self._recorder.store.save()

    def _tell_of_catching_up(self, now: int) -> None:
        if now - (since := max(self._start, self._series.store.latest or 0)) < DAY + self.period:
            return
        self._tell(f"Catching up from {stamp(since)}" + (", which can take minutes with news" if self._feeds else ""))
        if self._feeds and since < self._news_start:
            self._tell(
                f"News is fetched from {stamp(self._news_start)} on, so the model takes the closes before that to "
                "have had no feed. For a whole record, make a run that ends today from `hojae download`"
            )

    def _read_extra(self) -> pd.DataFrame | None:
        return read_extra(self._settings.extra, self._settings.tz) if self._settings.extra else None

    def _known_until(self) -> int:
        return to_moment(self.study.bars.end.iloc[-1])


def period_name(exchange: Exchange, step: pd.Timedelta) -> str:
    for name in exchange.client.timeframes:
        if exchange.client.parse_timeframe(name) == step.total_seconds():
            return name
    raise InputError(
        f"{exchange.name} has no bars of {spelled(step)}, as the run's are; make it from `hojae download bars`"
    )


def _as_news(pages: list[pd.DataFrame]) -> pd.DataFrame | None:
    """Not through `read_news`, which would take a lone item stamped at midnight for a bare date."""
    if not pages:
        return None
    news = pd.concat(pages, ignore_index=True)
    return news.assign(known_at=news.known_at.fillna(news.time + NEWS_LAG))
