"""How far to believe a model, and what its lean is worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from hojae.trading.forecast.labels import DOWN, OUTCOMES, UP, from_odds, questions, to_odds

_TRUST, _TRUST_DEVIATION, _MOST_TRUST = 0.7, 0.5, 1.5  # what is believed of a model's log odds before any test


@dataclass(frozen=True)
class Calibration:
    frequencies: list[float]  # of each outcome: the baseline
    trust: list[float]  # for each question, the factor on the model's departure from the baseline's log odds
    lean_return: float  # the expected return for each unit of probability moved from down to up

    @classmethod
    def fit(cls, probabilities: np.ndarray, held_out: pd.DataFrame, known: pd.DataFrame) -> Self:
        """From a model's `probabilities` for outcomes that it had not seen, which are the last of those `known`."""
        counts = np.bincount(known.outcome, minlength=len(OUTCOMES)) + 1
        frequencies = counts / counts.sum()
        usual, odds = to_odds(frequencies[None])[0], to_odds(probabilities)
        trust = [
            fit_trust(usual[question], odds[rows, question] - usual[question], yes, _TRUST)
            for question, (rows, yes) in enumerate(questions(held_out.outcome.to_numpy()))
        ]
        # Reaching a barrier is not closing beyond it, so the classes' mean returns are only a first guess.
        means = np.bincount(known.outcome, known.next_return, len(OUTCOMES)) / counts
        guess = max((means[UP] - means[DOWN]) / 2, 1e-9)
        unpriced = cls(frequencies.tolist(), trust, 0.0)
        lean, returns = unpriced.lean(unpriced.apply(probabilities)), held_out.next_return.to_numpy()
        weight = (returns**2).mean() / (guess / 2) ** 2 + 1e-12
        lean_return = ((lean * returns).sum() + weight * guess) / ((lean**2).sum() + weight)
        return cls(frequencies.tolist(), trust, max(0.0, float(lean_return)))

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        usual = to_odds(np.array([self.frequencies]))
        return from_odds(usual + np.array(self.trust) * (to_odds(probabilities) - usual))

    def lean(self, calibrated: np.ndarray) -> np.ndarray:
        """How much likelier up is than down, beyond the past's own drift, which is no forecast."""
        up, down = self.frequencies[UP], self.frequencies[DOWN]
        return 2 * (calibrated[:, UP] * down - calibrated[:, DOWN] * up) / (up + down)


def fit_trust(usual: float | np.ndarray, departures: np.ndarray, yes: np.ndarray, believed: float) -> float:
    """The likeliest factor on departures from the usual log odds, given the answers. At 0 they are ignored."""

    def slope(trust: float) -> float:
        evidence = (departures * (yes - expit(usual + trust * departures))).sum()
        return evidence - (trust - believed) / _TRUST_DEVIATION**2

    if slope(0) <= 0:
        return 0.0
    return _MOST_TRUST if slope(_MOST_TRUST) >= 0 else brentq(slope, 0, _MOST_TRUST)
