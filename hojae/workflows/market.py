"""One symbol's bars, for looking back: the candles around a story, and the past charts most like a given one."""

from contextlib import nullcontext
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.cache import sole_writer
from hojae.data.candles import read_bars
from hojae.data.errors import InputError, check_range
from hojae.data.formats import Source
from hojae.data.limits import MOST_RESULTS
from hojae.data.storage import MANIFEST, PathLike, as_path, check_intact, check_replaceable, new_folder, write_manifest
from hojae.data.times import parse_moment
from hojae.retrieval.index import Index, ticks
from hojae.retrieval.outcomes import Outcomes
from hojae.retrieval.retriever import Retriever
from hojae.retrieval.settings import FITTED_RANKERS, NEWS_RANKERS, RetrievalSettings
from hojae.retrieval.stories import Stories
from hojae.trading.bars import merge, one_symbol, spelled, step_of
from hojae.trading.forecast.labels import next_outcomes, period_and_barrier
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.simulated import SIMULATED

_KIND = "chart index"
_CANDLE = pd.Timedelta(minutes=30)  # beside a story, as in BIRP
_CANDLES_EACH_SIDE = 12


class Market:
    """Safe to share between threads. `options` are the fields of `RetrievalSettings`."""

    def __init__(
        self,
        bars: Source,
        stories: Stories | None = None,
        *,
        symbol: str | None = None,
        period: str | None = None,
        barrier: float | None = None,
        fit_until: str | None = None,
        charts: PathLike | None = None,
        tz: str | None = None,
        **options: Any,
    ) -> None:
        settings, scale = RetrievalSettings(**options), ForecastSettings(period=period, barrier=barrier)
        if settings.ranker in NEWS_RANKERS and stories is None:
            raise InputError(f"the {settings.ranker} ranker reads the news; give --index, or choose ts2vec")
        given, self._symbol = one_symbol(read_bars(bars, tz), symbol)
        step = step_of(given.time)
        self._period, self._barrier = period_and_barrier(step, scale)
        self._candle = max(step, _CANDLE)
        self._bars, self._candles = (merge(given, length, step) for length in (self._period, self._candle))
        if len(self._bars) <= 2 * settings.window:
            raise InputError(
                f"{len(self._bars)} bars of {spelled(self._period)} are too few to compare charts of "
                f"{settings.window}; give more, or a shorter --period"
            )
        self._outcomes = Outcomes.of(next_outcomes(self._bars, self._barrier, self._period), self._bars)

        self._news = stories.news() if stories and settings.ranker in NEWS_RANKERS else None
        ends = self._bars.end
        until = ends[len(ends) // 2] if fit_until is None else min(parse_moment("fit_until", fit_until), ends.iloc[-1])
        if folder := None if charts is None else as_path(charts):
            check_replaceable(folder, _KIND)
        with sole_writer(folder.resolve()) if folder else nullcontext():
            self._retriever = self._load(folder, settings) or Retriever.fit(self._bars, until, self._news, settings)
            saved = self._retriever.charts
            self._index = self._retriever.index(self._bars, self._news)
            if folder and self._retriever.charts is not saved:
                self._save(folder)

    def span(self) -> dict[str, Any]:
        bars = {"count": len(self._bars), "first": self._bars.time.iloc[0], "last": self._bars.end.iloc[-1]}
        return bars | {"symbol": self._symbol, "simulated": self._symbol == SIMULATED, "candle": spelled(self._candle)}

    def around(self, moment: pd.Timestamp, as_of: pd.Timestamp | None = None) -> dict[str, Any]:
        """The candles on both sides, as far as they had closed by `as_of`, and the move that could have been traded."""
        reach = _CANDLES_EACH_SIDE * self._candle
        start, end = moment - reach, moment + reach + self._candle
        candles = _candles(self._candles, start, end if as_of is None else min(end, as_of))
        after = [candle for candle in candles if candle["time"] >= moment]
        return {"candles": candles, "change": after[-1]["close"] / after[0]["open"] - 1 if after else None}

    def match(self, at: pd.Timestamp | None = None, k: int = 10, with_candles: bool = False) -> dict[str, Any]:
        """For the last chart that had ended by `at`."""
        check_range("k", k, 1, below=MOST_RESULTS + 1)
        index, outcomes, window = self._index, self._outcomes, self._retriever.settings.window
        own = (len(index) if at is None else index.known_by(ticks([at])[0])) - 1
        found = self._retriever.nearest(index, outcomes.known_at, np.array([max(own, 0)]), k)
        if not len(places := found.places[found.places >= 0]):
            raise InputError(f"no earlier chart had ended by then; the bars begin on {self._bars.time[0]:%Y-%m-%d}")
        now, votes = index.items.known_at[own], outcomes.values[places + window - 1]

        def chart(place: int) -> dict[str, Any]:
            start, end = index.items.start[place], index.items.known_at[place]
            later = min(end + window * self._period, now)
            candles = {"candles": _candles(self._bars, start, later)} if with_candles else {}
            return {"start": start, "end": end, **candles}

        def means(values: np.ndarray) -> dict[str, Any]:
            return dict(zip([*outcomes.labels, "next_return"], values.mean(0).tolist(), strict=True))

        intervals = {
            f"{label}_interval": _wilson_interval(int(count), len(votes))
            for label, count in zip(outcomes.labels, votes.sum(0), strict=False)
        }
        return chart(own) | {
            "ranker": self._retriever.settings.ranker,
            "period": spelled(self._period),
            "barrier": self._barrier,
            "vote": means(votes) | intervals,
            "usual": means(outcomes.values[outcomes.known_at <= ticks([now])[0]]),
            "matches": [
                chart(place)
                | {"distance": distance, "label": outcomes.labels[vote[:-1].argmax()], "next_return": float(vote[-1])}
                for place, distance, vote in zip(places, found.distances[0].tolist(), votes, strict=False)
            ],
            "notes": self._notes(at or now, now),
        }

    def _notes(self, at: pd.Timestamp, now: pd.Timestamp) -> list[str]:
        notes, retriever = [], self._retriever
        if at - now >= self._period:
            notes.append(f"The last bar before that time ended at {now:%Y-%m-%d %H:%M}.")
        if retriever.settings.ranker in FITTED_RANKERS and at < retriever.until:
            notes.append(f"The ranker was fitted on bars up to {retriever.until:%Y-%m-%d %H:%M}, so this is in-sample.")
        return notes

    def _load(self, folder: Path | None, settings: RetrievalSettings) -> Retriever | None:
        if folder is None or not (folder / MANIFEST).exists():
            return None
        manifest, retriever = check_intact(folder, _KIND, "*"), Retriever.load(folder)
        saved = {"symbol": manifest["symbol"], "period": manifest["period"], **vars(retriever.settings)}
        for name, value in {"symbol": self._symbol, "period": spelled(self._period), **vars(settings)}.items():
            if value != saved[name]:
                raise InputError(f"{folder} has the {name} {saved[name]}, not {value}; give that, or another folder")
        retriever.charts = Index.load(folder, manifest["model"])
        retriever.charts.check_model(retriever.content_hash)
        return retriever

    def _save(self, folder: Path) -> None:
        with new_folder(folder, _KIND) as scratch:
            self._retriever.save(scratch)
            self._index.save(scratch)
            write_manifest(scratch, _KIND, model=self._index.model, symbol=self._symbol, period=spelled(self._period))


def _wilson_interval(count: int, total: int) -> list[float]:
    """At 95%. SciPy has it, but takes longer to import than all the rest of a match."""
    square = NormalDist().inv_cdf(0.975) ** 2
    reach = (square * (count * (total - count) / total + square / 4)) ** 0.5
    return [float(np.clip((count + square / 2 + side) / (total + square), 0, 1)) for side in (-reach, reach)]


def _candles(bars: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> list[dict[str, Any]]:
    """Those that lie wholly between the two."""
    first, stop = bars.time.searchsorted(start), bars.end.searchsorted(end, side="right")
    columns = {name: bars[name].array[first:stop].tolist() for name in ("time", "open", "high", "low", "close")}
    return [dict(zip(columns, candle, strict=True)) for candle in zip(*columns.values(), strict=True)]
