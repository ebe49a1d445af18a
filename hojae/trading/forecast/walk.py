"""Walking forward: every forecast comes from a model fitted on outcomes known before it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.terminal import progress
from hojae.data.times import parse_moment
from hojae.trading.forecast.labels import LABELS, OUTCOMES, UNKNOWN, by_label
from hojae.trading.forecast.models import Fit, Forecaster

_LEAST_HISTORY, _LEAST_TESTED = 200, 60  # bars: to fit on, and to draw an interval from
PRIORS = [f"prior_{label}" for label in LABELS]


@dataclass(frozen=True)
class Bundle:
    """All that was fitted at one moment."""

    model: Forecaster
    frequencies: np.ndarray  # of each outcome: the baseline
    returns: np.ndarray  # the mean next return under each outcome

    @classmethod
    def as_of(cls, moment: pd.Timestamp, fit: Fit, features: pd.DataFrame, outcomes: pd.DataFrame) -> "Bundle":
        known = outcomes[_known_by(moment, outcomes)]
        counts = np.bincount(known.outcome, minlength=len(OUTCOMES))
        returns = np.bincount(known.outcome, known.next_return, len(OUTCOMES)) / np.maximum(counts, 1)
        return cls(
            fit(features.loc[known.index], known.outcome.to_numpy()),
            (counts + 1) / (counts + 1).sum(),
            returns,
        )

    def forecast(self, features: pd.DataFrame) -> pd.DataFrame:
        probabilities = self.model.predict(features)
        forecasts = pd.DataFrame(by_label(probabilities), features.index, list(LABELS))
        forecasts["expected_return"] = (probabilities * self.returns).sum(1)
        forecasts[PRIORS] = by_label(self.frequencies[None])[0]
        return forecasts


def first_decision(ends: pd.Series, outcomes: pd.DataFrame, start: str | None) -> pd.Timestamp:
    """When forecasts begin. It never depends on how far the bars run, so more bars change no earlier forecast."""
    known_at = outcomes.known_at[outcomes.outcome != UNKNOWN]
    if len(known_at) < _LEAST_HISTORY + _LEAST_TESTED:
        raise InputError(f"there are {len(known_at)} usable 4-hour bars; give {_LEAST_HISTORY + _LEAST_TESTED} or more")
    earliest, latest = known_at.iloc[_LEAST_HISTORY - 1], ends[known_at.index[-_LEAST_TESTED]]
    first = earliest if start is None else parse_moment("the start", start)
    if not earliest <= first <= latest:
        raise InputError(
            f"forecasts need {_LEAST_HISTORY} bars before their start and {_LEAST_TESTED} after; "
            f"start between {earliest:%Y-%m-%d %H:%M} and {latest:%Y-%m-%d %H:%M}"
        )
    return first


def walk_forward(
    fit: Fit,
    ends: pd.Series,
    features: pd.DataFrame,
    outcomes: pd.DataFrame,
    first: pd.Timestamp,
    refit_days: int,
) -> tuple[pd.DataFrame, Bundle]:
    """A forecast for each bar that ends from `first` on, and the bundle that made the last one."""
    refits = [first]
    while refits[-1] <= ends.iloc[-1]:  # while history is short, also each time that it has doubled
        refits.append(refits[-1] + min(pd.Timedelta(days=refit_days), refits[-1] - ends.iloc[0]))
    tested = ends[ends >= first]
    folds = pd.DatetimeIndex(refits).searchsorted(pd.DatetimeIndex(tested), side="right") - 1
    forecasts = []
    with progress("Forecasting", len(np.unique(folds))) as advance:
        for fold in np.unique(folds):
            bundle = Bundle.as_of(refits[fold], fit, features, outcomes)
            forecasts.append(bundle.forecast(features.loc[tested.index[folds == fold]]))
            advance(1)
    return tested.to_frame("time").join(pd.concat(forecasts)), bundle


def _known_by(moment: pd.Timestamp, outcomes: pd.DataFrame) -> pd.Series:
    return (outcomes.known_at <= moment) & (outcomes.outcome != UNKNOWN)
