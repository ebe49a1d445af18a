"""Walking forward: every forecast comes from a bundle fitted on outcomes known before it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.terminal import progress
from hojae.data.times import parse_moment
from hojae.trading.forecast.bundle import Bundle
from hojae.trading.forecast.labels import UNKNOWN
from hojae.trading.forecast.models import Maker, mapper_for

_USUAL_HISTORY, _LEAST_HISTORY = 200, 100  # bars for the first fit
_LEAST_TESTED = 60  # bars, to draw an interval from
LEAST_BARS = _LEAST_HISTORY + _LEAST_TESTED


@dataclass(frozen=True)
class Fold:
    fitted_at: pd.Timestamp
    rows: slice  # of the bars that it forecasts


def first_decision(ends: pd.Series, outcomes: pd.DataFrame, start: str | None) -> pd.Timestamp:
    """When forecasts begin. Unless the bars are few, that does not depend on how far they run."""
    known_at = outcomes.known_at[outcomes.outcome != UNKNOWN]
    if len(known_at) < LEAST_BARS:
        raise InputError(
            f"only {len(known_at)} of the {len(ends):,} bars have a label, and a forecast needs {LEAST_BARS}; "
            "a bar before a gap has none, so give more bars, or a longer --period"
        )
    earliest, latest = known_at.iloc[_LEAST_HISTORY - 1], ends[known_at.index[-_LEAST_TESTED]]
    if start is None:
        return known_at.iloc[_USUAL_HISTORY - 1] if len(known_at) >= _USUAL_HISTORY + _LEAST_TESTED else earliest
    if not earliest <= (first := parse_moment("the start", start)) <= latest:
        raise InputError(
            f"forecasts need {_LEAST_HISTORY} bars before their start and {_LEAST_TESTED} after; "
            f"start between {earliest:%Y-%m-%d %H:%M} and {latest:%Y-%m-%d %H:%M}"
        )
    return first


def schedule(ends: pd.Series, first: pd.Timestamp, refit_days: int, start: int = 0) -> list[Fold]:
    """The folds of the bars from row `start` on. While history is short, there is also a fit each time it doubles."""
    moments, oldest, newest, longest = [first], ends.iloc[0], ends.iloc[-1], pd.Timedelta(days=refit_days)
    while moments[-1] <= newest:
        moments.append(moments[-1] + min(longest, moments[-1] - oldest))
    bounds = np.maximum(ends.searchsorted(pd.DatetimeIndex(moments)), start).tolist()
    spans = zip(moments, bounds, bounds[1:], strict=False)
    return [Fold(moment, slice(begin, stop)) for moment, begin, stop in spans if begin < stop]


def fit_folds(
    make: Maker, folds: list[Fold], features: pd.DataFrame, outcomes: pd.DataFrame, title: str = "Forecasting"
) -> list[Bundle]:
    def fit(fold: Fold) -> Bundle:
        return Bundle.as_of(fold.fitted_at, make, features, outcomes)

    bundles = []
    with mapper_for(make()) as each, progress(title, len(folds), show=len(folds) > 1) as advance:
        for bundle in each(fit, folds):
            bundles.append(bundle)
            advance(1)
    return bundles


def forecast_folds(bundles: list[Bundle], folds: list[Fold], features: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([bundle.forecast(features, fold.rows) for bundle, fold in zip(bundles, folds, strict=True)])
