"""How good forecasts were, beside a baseline that only knows how common each label had been."""

from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.bootstrap import interval, resampled_means
from hojae.trading.forecast.labels import LABELS
from hojae.trading.forecast.walk import PRIORS


def skill(forecasts: pd.DataFrame) -> dict[str, Any]:
    scored = forecasts.dropna(subset="label")
    truth = scored.label.map(LABELS.index).to_numpy(int)
    tallies = np.hstack([_tallies(scored[list(columns)].to_numpy(), truth) for columns in (LABELS, PRIORS)])
    # The first row is the sample itself. Model and baseline share each resample, so their gap is paired.
    means = np.vstack([tallies.mean(0), resampled_means(tallies)])
    ours, baseline = map(_figures, np.hsplit(means, 2))
    ours["log_loss_gain"] = baseline["log_loss"] - ours["log_loss"]

    figures: dict[str, Any] = {"bars": len(scored)}
    for name, draws in ours.items():
        figures |= {name: float(draws[0]), f"{name}_interval": interval(draws[1:])}
    return figures | {"baseline": {name: float(draws[0]) for name, draws in baseline.items()}}


def _tallies(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each bar: its log loss, then by label whether it was a hit, then how often the label was said or true."""
    said, true = np.eye(len(LABELS))[probabilities.argmax(1)], np.eye(len(LABELS))[truth]
    return np.column_stack([-np.log((probabilities * true).sum(1).clip(1e-15)), said * true, said + true])


def _figures(means: np.ndarray) -> dict[str, np.ndarray]:
    hits, involved = np.hsplit(means[:, 1:], 2)
    f1 = (2 * hits / involved.clip(1e-12)).sum(1) / (involved > 0).sum(1)
    return {"accuracy": hits.sum(1), "macro_f1": f1, "log_loss": means[:, 0]}
