"""A study: bars and news in, forecasts out. Its first ten thousand bars and its next one take the same path."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.headers import OHLCV
from hojae.retrieval.settings import NEWS_RANKERS
from hojae.trading.bars import merge, one_symbol, spelled, step_of
from hojae.trading.features.extra import latest
from hojae.trading.forecast.bundle import Bundle
from hojae.trading.forecast.history import TEXT, History, TextModels, between, in_order
from hojae.trading.forecast.labels import next_outcomes, period_and_barrier
from hojae.trading.forecast.models import Maker, built_in
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.settings import OWN, ForecastSettings
from hojae.trading.forecast.table import Features
from hojae.trading.forecast.walk import LEAST_BARS, Fold, first_decision, fit_folds, forecast_folds, schedule
from hojae.trading.options import parse_period
from hojae.trading.simulated import SIMULATED

_GIVEN = ["time", *OHLCV]
_OVERLAP = "give files that overlap"


def settle(
    bars: pd.DataFrame,
    news: pd.DataFrame | None,
    settings: ForecastSettings,
    plugin: Plugin,
    extra: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, pd.Timedelta, ForecastSettings]:
    """One symbol's bars, their length, and the settings with every default filled in.

    What can be refused is refused here, before any news is scored.
    """
    bars, symbol = one_symbol(bars, settings.symbol)
    step = step_of(bars.time)
    period, barrier = period_and_barrier(step, settings)
    if bars.time.iloc[-1] <= pd.Timestamp.now("UTC") < bars.time.iloc[-1] + step:  # exports end on the running bar
        bars = bars[:-1]
    merged = merge(bars, period, step)
    if len(merged) <= LEAST_BARS:
        raise InputError(_too_few(len(bars), step, len(merged), period))
    first = first_decision(merged.end, next_outcomes(merged, barrier, period, plugin.own_labels), settings.start)
    settings = replace(
        settings,
        model=settings.model if plugin.model is None else OWN,
        symbol=symbol,
        period=spelled(period),
        barrier=barrier,
        start=first.isoformat(),
        chart=tuple(name for name in settings.chart if name != "finer" or step < period) or settings.chart,
    )
    if settings.model == OWN and plugin.model is None:
        raise InputError("model is 'own', but none was given; name a file that defines `model` with --plugin")
    if news is None and needs_embeddings(settings, plugin):
        raise InputError("fusion, similar news and the multimodal and fused rankers read the news; give --news")
    if news is not None and in_order(between(news, merged.time.iloc[0], merged.end.iloc[-1])).empty:
        raise InputError(f"the news ({_span(news.known_at)}) misses the bars ({_span(merged.end)}); {_OVERLAP}")
    if extra is not None and np.isnan([*latest(merged, extra, settings.silence).values()]).all():
        raise InputError(f"the extra series ({_span(extra.known_at)}) miss the bars ({_span(merged.end)}); {_OVERLAP}")
    return bars, step, settings


def needs_embeddings(settings: ForecastSettings, plugin: Plugin) -> bool:
    models = [settings.model, *(settings.ablate_models if settings.ablate else ())]
    return _searches_news(settings) or any(reads_embeddings(model, plugin) for model in models)


def reads_embeddings(model: str, plugin: Plugin) -> bool:
    return getattr(plugin.new_model(), "reads_embeddings", False) if model == OWN else model == "fusion"


class Study:
    """Made from settled settings, it knows the features of its bars. `walk` forecasts them, and `extend` goes on."""

    def __init__(
        self,
        bars: pd.DataFrame,
        step: pd.Timedelta,
        settings: ForecastSettings,
        plugin: Plugin,
        news: pd.DataFrame | None = None,
        text_models: TextModels | None = None,
        extra: pd.DataFrame | None = None,
    ) -> None:
        self.settings, self.plugin, self.text_models, self.step = settings, plugin, text_models, step
        self.period, self.first = pd.Timedelta(parse_period(str(settings.period))), pd.Timestamp(str(settings.start))
        self.symbol, self.simulated = settings.symbol, settings.symbol == SIMULATED
        self.uses_news, self.uses_extra = news is not None, extra is not None
        wanted = {
            "chart": True,
            "sentiment": self.uses_news,
            "embeddings": reads_embeddings(settings.model, plugin),
            "votes": settings.votes,
            "similar_news": settings.similar_news,
            "extra": self.uses_extra,
            "own": plugin.functions,
        }
        self.groups = [group for group, is_wanted in wanted.items() if is_wanted]
        self._embeds = needs_embeddings(settings, plugin)

        merged = merge(bars, self.period, step)
        begin, end = merged.time.iloc[0], merged.end.iloc[-1]
        news, embeddings = (None, None) if news is None else self._read(between(news, begin, end))
        known_extra = None if extra is None else between(extra, None, end)
        searchable = None
        if _searches_news(settings) and text_models and news is not None and embeddings is not None:
            from hojae.retrieval.news import News

            searchable = News(news.known_at, embeddings, text_models.identities["embedder"]["content_hash"])
        self.history = History(merged, self.outcomes_of(merged), news, embeddings, searchable, known_extra)
        # What has come, but belongs to a bar that has not ended.
        self._waiting_bars = bars.loc[bars.time >= end, _GIVEN]
        self._waiting: dict[str, pd.DataFrame] = {}

        self.maker = Features(settings, plugin)
        self.features = pd.DataFrame()
        self.bundles: list[Bundle] = []  # of the latest walk, one for each of its folds
        self._forecasts = pd.DataFrame()

    @property
    def bars(self) -> pd.DataFrame:
        return self.history.bars

    @property
    def news(self) -> pd.DataFrame | None:
        return self.history.news

    @property
    def fitted_at(self) -> pd.Timestamp:
        """The moment as of which the bundle in use was fitted."""
        return self.bundles[-1].fitted_at

    @property
    def forecasts(self) -> pd.DataFrame:
        """All so far, each with the label and return that followed, once those are known."""
        followed = self.history.outcomes.iloc[self._forecasts.index[0] :]
        labelled = self._forecasts.assign(label=followed.label.astype("str"), next_return=followed.next_return)
        return labelled.reset_index(drop=True)

    def make(self, model: str) -> Maker:
        return self.plugin.new_model if model == OWN else partial(built_in, model, self.settings.seed)

    def read_ahead(self, news: pd.DataFrame) -> None:
        """Put these items into the text models' cache, where `extend` will find them."""
        self._read(news)

    def folds(self, start: int = 0) -> list[Fold]:
        return schedule(self.bars.end, self.first, self.settings.refit_days, start)

    def walk(self) -> pd.DataFrame:
        """Forecast the bars that have no forecast yet, refitting where the schedule says so."""
        start = len(self.features)
        self.features = _joined(self.features, self.maker.table(self.history, self.groups, start))
        folds = self.folds(start)
        kept = [bundle for bundle in self.bundles[-1:] if bundle.fitted_at == folds[0].fitted_at]
        make, outcomes = self.make(self.settings.model), self.history.outcomes
        bundles = kept + (fit_folds(make, folds[len(kept) :], self.features, outcomes) if folds[len(kept) :] else [])
        new = forecast_folds(bundles, folds, self.features)

        new.insert(0, "time", self.bars.end.iloc[new.index[0] :])
        learned_until = self.text_models and self.text_models.provenance.in_sample_before
        new["in_sample"] = new.time < learned_until if learned_until else False
        new["simulated"] = self.simulated
        self.bundles, self._forecasts = bundles, _joined(self._forecasts, new)
        return new.reset_index(drop=True)

    def restore(self, forecasts: pd.DataFrame, bundle: Bundle | None) -> None:
        """Take these as the forecasts of all the bars, in place of a walk. A missing or later bundle is fitted anew."""
        self.features = self.maker.table(self.history, self.groups)
        self._forecasts = forecasts.drop(columns=["label", "next_return"]).set_axis(self.bars.index[-len(forecasts) :])
        moment = self.folds()[-1].fitted_at
        if bundle is None or bundle.fitted_at != moment:
            bundle = Bundle.as_of(moment, self.make(self.settings.model), self.features, self.history.outcomes)
        self.bundles = [bundle]

    def extend(
        self, bars: pd.DataFrame, news: pd.DataFrame | None = None, extra: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """The forecasts of the decision bars that these finished bars complete, as a longer run would have made them.

        What the last forecast could have known is ignored, and what is known after the newest bar waits for its own.
        If this raises, the study is as it was.
        """
        history, after = self.history, self.bars.end.iloc[-1]
        given = _joined(self._waiting_bars, bars.loc[bars.time >= after, _GIVEN])
        given = given.drop_duplicates("time").sort_values("time")
        if len(given) > 3 and (step := given.time.diff().min()) != self.step and step == given.time.diff().max():
            raise InputError(f"these bars are {spelled(step)} long, but the run's are {spelled(self.step)}; give those")
        waiting = dict(self._waiting)
        if news is not None and self.uses_news:
            waiting["news"] = _joined(waiting.get("news"), between(news, after)[TEXT]).drop_duplicates()
        if extra is not None and self.uses_extra:
            waiting["extra"] = _joined(waiting.get("extra"), between(extra, after)).drop_duplicates()
        merged = merge(given, self.period, self.step) if len(given) else given
        if merged.empty:
            self._waiting_bars, self._waiting = given, waiting
            return self._forecasts.iloc[:0]

        end, before = merged.end.iloc[-1], dict(vars(self))
        all_bars = pd.concat([history.bars, merged], ignore_index=True)
        history = replace(history, bars=all_bars, outcomes=self.outcomes_of(all_bars))
        if "news" in waiting and len(items := between(waiting["news"], after, end)):
            history = history.with_news(*self._read(items))
        if "extra" in waiting:
            rows = between(waiting["extra"], after, end).sort_values("known_at", kind="stable")
            history = replace(history, extra=pd.concat([history.extra, rows], ignore_index=True))
        try:
            self.history, self._waiting_bars = history, given[given.time >= end]
            self._waiting = {name: between(rows, end) for name, rows in waiting.items()}
            return self.walk()
        except BaseException:
            vars(self).update(before)
            raise

    def outcomes_of(self, bars: pd.DataFrame) -> pd.DataFrame:
        assert self.settings.barrier is not None
        return next_outcomes(bars, self.settings.barrier, self.period, self.plugin.own_labels)

    def _read(self, news: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray | None]:
        """The items in order, with their scores unless they have them from a saved run, and their embeddings."""
        assert self.text_models is not None
        news = in_order(news)
        scores = news[["bullish", "bearish"]].to_numpy() if "bullish" in news else self.text_models.score(news)
        news = news[TEXT].assign(bullish=scores[:, 0], bearish=scores[:, 1])
        return news, self.text_models.embed(news) if self._embeds else None


def _too_few(given: int, step: pd.Timedelta, merged: int, period: pd.Timedelta) -> str:
    problem = f"a forecast needs more than {LEAST_BARS} bars of {spelled(period)}, and"
    if step == period:
        return f"{problem} there are {merged}; export a longer history"
    shorter = f"give --period {spelled(step)}, or " * (given > LEAST_BARS)
    return f"{problem} {given:,} of {spelled(step)} make {merged}; {shorter}export a longer history"


def _span(times: pd.Series) -> str:
    return f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}"


def _searches_news(settings: ForecastSettings) -> bool:
    return settings.similar_news or settings.votes in NEWS_RANKERS


def _joined(old: pd.DataFrame | None, new: pd.DataFrame) -> pd.DataFrame:
    return new if old is None or old.empty else pd.concat([old, new])
