"""What the next bar did, measured from this bar's close. From its open, much of the answer is already known."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hojae.data.errors import InputError
from hojae.trading.bars import PERIOD, is_gap
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.options import parse_period

LABELS = ("long", "short", "hold")
_BARRIER = 0.0075  # CBITS's, for its period

# CBITS calls a bar that reaches both barriers long. Models learn it as an outcome of its own, since such a bar
# says much about volatility and nothing about direction.
UP, DOWN, NEITHER, BOTH = OUTCOMES = range(4)
UNKNOWN = -1
_LABEL_OF = np.array([0, 1, 2, 0, -1])  # by outcome; the last is UNKNOWN's

Labeller = Callable[[pd.DataFrame], pd.Series]


def period_and_barrier(step: pd.Timedelta, settings: ForecastSettings) -> tuple[pd.Timedelta, float]:
    period = max(step, PERIOD) if settings.period is None else pd.Timedelta(parse_period(settings.period))
    return period, settings.barrier or _BARRIER * (period / PERIOD) ** 0.5


def next_outcomes(
    bars: pd.DataFrame, barrier: float, period: pd.Timedelta, labeller: Labeller | None = None
) -> pd.DataFrame:
    """For each bar: the next one's outcome, label and return, and when they are known. Unknown across a gap."""
    close = bars.close.to_numpy()
    high, low, after = (np.append(bars[name].to_numpy()[1:], np.nan) for name in ("high", "low", "close"))
    if labeller is None:
        up, down = high >= close * (1 + barrier), low <= close * (1 - barrier)
        outcome = np.select([up & down, up, down], [BOTH, UP, DOWN], NEITHER)
    else:
        outcome = _own_outcomes(labeller, bars)
    outcome = np.where(is_gap(bars, period) | np.isnan(after), UNKNOWN, outcome)
    columns = {
        "outcome": outcome,
        "label": pd.Categorical.from_codes(_LABEL_OF[outcome], pd.Index(LABELS)),
        "next_return": np.where(outcome == UNKNOWN, np.nan, after / close - 1),
        "known_at": bars.end.shift(-1),
    }
    return pd.DataFrame(columns)


def by_label(by_outcome: np.ndarray) -> np.ndarray:
    """Merge columns for the four outcomes into columns for long, short and hold."""
    return np.column_stack([by_outcome[:, UP] + by_outcome[:, BOTH], by_outcome[:, DOWN], by_outcome[:, NEITHER]])


def questions(outcomes: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """An outcome as three questions: is a barrier reached; if so, are both; if only one, is it the upper?

    For each, the rows of which it is asked and their answers. The first two are about volatility and have strong
    answers. Apart from them, the faint third can be fitted and doubted by itself.
    """
    asked = [np.full(len(outcomes), True), outcomes != NEITHER, (outcomes == UP) | (outcomes == DOWN)]
    answers = [outcomes != NEITHER, outcomes == BOTH, outcomes == UP]
    return [(rows, yes[rows]) for rows, yes in zip(asked, answers, strict=True)]


def to_odds(probabilities: np.ndarray) -> np.ndarray:
    """From the four outcomes' probabilities to the three questions' log odds."""
    up, down, neither, both = probabilities.clip(1e-4).T
    moves = up + down + both
    return logit(np.column_stack([moves / (moves + neither), both / moves, up / (up + down)]))


def from_odds(odds: np.ndarray) -> np.ndarray:
    moves, both, up = expit(odds.astype(float)).T
    return np.column_stack([moves * (1 - both) * up, moves * (1 - both) * (1 - up), 1 - moves, moves * both])


def _own_outcomes(labeller: Labeller, bars: pd.DataFrame) -> np.ndarray:
    labels = pd.Series(np.asarray(labeller(bars.copy()), object).ravel())
    if len(labels) != len(bars):
        raise InputError(f"your labels number {len(labels)}, for {len(bars)} bars; return one for each bar")
    outcomes = labels.map({"long": UP, "short": DOWN, "hold": NEITHER})
    if len(odd := labels[outcomes.isna() & labels.notna()]):
        raise InputError(f"your labels hold {odd.iloc[0]!r}; return long, short, hold or None")
    return outcomes.fillna(UNKNOWN).to_numpy(int)
