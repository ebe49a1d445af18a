"""Walking forward: every forecast comes from a model fitted on outcomes known before it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.terminal import progress
from hojae.data.times import parse_moment
from hojae.trading.forecast.labels import LABELS, OUTCOMES, UNKNOWN, by_label
from hojae.trading.forecast.models import Fit, Forecaster

_DEFAULT_HISTORY, _LEAST_HISTORY = 1_000, 200  # bars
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
    if start is None and len(ends) <= _DEFAULT_HISTORY + 1:
        raise InputError(
            f"there are {len(ends)} 4-hour bars and forecasts start after {_DEFAULT_HISTORY}; "
            f"give more, or --from a date at least {_LEAST_HISTORY} bars in"
        )
    first = ends.iloc[_DEFAULT_HISTORY] if start is None else parse_moment("the start", start)
    if (history := _known_by(first, outcomes).sum()) < _LEAST_HISTORY:
        raise InputError(
            f"{history} 4-hour bars precede {first:%Y-%m-%d} and {_LEAST_HISTORY} are needed; start later or give more"
        )
    if not ((ends >= first) & (outcomes.outcome != UNKNOWN)).any():
        raise InputError(f"the bars end on {ends.iloc[-1]:%Y-%m-%d}, leaving nothing to forecast; start earlier")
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
    span = pd.Timedelta(days=refit_days)
    tested = ends[ends >= first]
    folds = tested.groupby(first + (tested - first) // span * span)
    forecasts = []
    with progress("Forecasting", folds.ngroups) as advance:
        for moment, times in folds:
            bundle = Bundle.as_of(moment, fit, features, outcomes)
            forecasts.append(bundle.forecast(features.loc[times.index]))
            advance(1)
    return tested.to_frame("time").join(pd.concat(forecasts)), bundle


def _known_by(moment: pd.Timestamp, outcomes: pd.DataFrame) -> pd.Series:
    return (outcomes.known_at <= moment) & (outcomes.outcome != UNKNOWN)
