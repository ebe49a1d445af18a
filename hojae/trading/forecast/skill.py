"""How good forecasts were, beside a baseline that only knows how common each label had been."""

from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.bootstrap import interval, mean_with_interval, resampled_means
from hojae.trading.forecast.bundle import PRIORS
from hojae.trading.forecast.labels import LABELS

_BINS = 10


def skill(forecasts: pd.DataFrame) -> dict[str, Any]:
    scored = forecasts.dropna(subset="label")
    true = _truth(scored)
    probabilities, priors = (scored[list(columns)].to_numpy() for columns in (LABELS, PRIORS))
    tallies = np.hstack([_tallies(probabilities, true), _tallies(priors, true)])
    # The first row is the sample itself. Model and baseline share each resample, so their gap is paired.
    means = np.vstack([tallies.mean(0), resampled_means(tallies)])
    ours, baseline = map(_figures, np.hsplit(means, 2))
    ours["log_loss_gain"] = baseline["log_loss"] - ours["log_loss"]

    figures: dict[str, Any] = {"bars": len(scored)}
    for name, draws in ours.items():
        figures |= {name: float(draws[0]), f"{name}_interval": interval(draws[1:])}
    figures["calibration_error"] = _calibration_error(probabilities, true)
    figures |= mean_with_interval("return_correlation", _products(scored.expected_return, scored.next_return))
    return figures | {"baseline": {name: float(draws[0]) for name, draws in baseline.items()}}


def losses(forecasts: pd.DataFrame) -> np.ndarray:
    """The log loss of each forecast that has a label."""
    scored = forecasts.dropna(subset="label")
    return _tallies(scored[list(LABELS)].to_numpy(), _truth(scored))[:, 0]


def _truth(scored: pd.DataFrame) -> np.ndarray:
    return np.column_stack([scored.label == label for label in LABELS]).astype(float)


def _tallies(probabilities: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each bar: its log loss, then by label whether it was a hit, then how often the label was said or true."""
    said = np.eye(len(LABELS))[probabilities.argmax(1)]
    return np.column_stack([-np.log((probabilities * true).sum(1).clip(1e-15)), said * true, said + true])


def _figures(means: np.ndarray) -> dict[str, np.ndarray]:
    hits, involved = np.hsplit(means[:, 1:], 2)
    f1 = (2 * hits / involved.clip(1e-12)).sum(1) / (involved > 0).sum(1)
    return {"accuracy": hits.sum(1), "macro_f1": f1, "log_loss": means[:, 0]}


def _calibration_error(probabilities: np.ndarray, true: np.ndarray) -> float:
    """The mean gap between a probability and how often it came true, in ten bins for each label."""
    bins = (probabilities * _BINS).astype(int).clip(max=_BINS - 1) + _BINS * np.arange(len(LABELS))
    return float(np.abs(np.bincount(bins.ravel(), (probabilities - true).ravel())).sum() / true.size)


def _products(first: pd.Series, second: pd.Series) -> np.ndarray:
    """Terms whose mean is the correlation; 0 if either never varies."""
    left, right = ((values - values.mean()).to_numpy() for values in (first, second))
    return left * right / max(left.std() * right.std(), 1e-30)
