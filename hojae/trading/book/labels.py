"""What followed each tick, and all that is measured on the training ticks before any model is fitted."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from hojae.trading.book.features import BP, rescale
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.ticks import Ticks, spaced
from hojae.trading.features.scaling import fit_scale

CLASSES = ("fall", "flat", "rise")
FALL, FLAT, RISE = range(3)

_MOST_MEASURED = 50_000  # ticks
_NO_MOVE = 1e-8  # basis points: more than rounding, and less than any move of a tick
_MARGINS = (1, 0.5, 0.3, 0.2, 0.1, 0.05, 0)  # of probability; at 1, the rule always stands
_STRETCHES = 20
_LEAST_VARIATION = 0.1  # of a column's mean
_LARGE = 0.9  # the quantile at which a move is large


def outcomes(ticks: Ticks, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place and horizon, in basis points: the value that the label cuts, and the change of the mid."""
    settings = ticks.layout.settings
    with_past = settings.classifies and settings.label == "paper"
    return _outcomes(ticks.mids, places.astype(np.int64), np.array(settings.horizons), with_past)


@njit(cache=True)
def _outcomes(
    mids: np.ndarray, places: np.ndarray, horizons: np.ndarray, with_past: bool
) -> tuple[np.ndarray, np.ndarray]:
    values = np.empty((len(places), len(horizons)), np.float32)
    changes = np.empty_like(values)
    for row, place in enumerate(places):
        mid, ahead, behind, done = mids[place], 0.0, 0.0, 0
        for step in range(1, horizons[-1] + 1):
            ahead += mids[place + step] - mid
            behind += mids[place + 1 - step] - mid if with_past else 0.0
            if step == horizons[done]:
                values[row, done] = (ahead - behind) / (step * mid + behind) * BP
                changes[row, done] = (mids[place + step] / mid - 1) * BP
                done += 1
    return values, changes


def classes_of(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return FLAT + (values > thresholds).view(np.int8) - (values < -thresholds).view(np.int8)


def decide(probabilities: np.ndarray, said: np.ndarray, margins: np.ndarray | float) -> np.ndarray:
    """The likeliest class, where it leads what the rule said by more than the margin."""
    lead = probabilities.max(2) - np.take_along_axis(probabilities, said[..., None], 2)[..., 0]
    return np.where(lead > margins, probabilities.argmax(2), said).astype(np.int8)


@njit(cache=True)
def conclude(outputs: np.ndarray, log_odds: np.ndarray, said: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Turn a network's corrections to the rule's log odds into probabilities, in place, and `decide` by them."""
    classes = said.copy()
    for tick, place in np.ndindex(said.shape):
        row, start = outputs[tick, place], log_odds[place, said[tick, place]]
        fall, flat, rise = row[FALL] + start[FALL], row[FLAT] + start[FLAT], row[RISE] + start[RISE]
        most = max(fall, flat, rise)
        fall, flat, rise = math.exp(fall - most), math.exp(flat - most), math.exp(rise - most)
        total = fall + flat + rise
        row[FALL], row[FLAT], row[RISE] = fall / total, flat / total, rise / total
        likeliest = FALL if fall >= max(flat, rise) else FLAT if flat >= rise else RISE
        if row[likeliest] - row[said[tick, place]] > margins[place]:
            classes[tick, place] = likeliest
    return classes


def fit_margins(probabilities: np.ndarray, said: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each horizon, the margin whose gain over the rule on these ticks is greatest less two standard errors.

    Overruling a near tie gains nothing if the probabilities are right, and loses once the market has shifted.
    """
    bounds = []
    for margin in _MARGINS:
        gains = (decide(probabilities, said, margin) == true).astype(int) - (said == true)
        means = np.array([stretch.mean(0) for stretch in np.array_split(gains, _STRETCHES)])
        bounds.append(means.mean(0) - 2 * means.std(0, ddof=1) / _STRETCHES**0.5)
    return np.array(_MARGINS, float)[np.argmax(bounds, 0)]


@dataclass(frozen=True)
class Gauges:
    scale: np.ndarray  # of each column
    thresholds: np.ndarray  # for each horizon, as are the next three
    large: np.ndarray  # the change from which a move is large
    units: np.ndarray  # the deviation of the change
    counts: np.ndarray  # of ticks, by what the rule said and then by label
    price: np.ndarray  # the mid's mean and deviation

    @classmethod
    def fit(cls, ticks: Ticks, train: np.ndarray) -> Self:
        """The threshold leaves a third of the labels flat, or if the mid rarely moves, those where it did not."""
        train = spaced(train, _MOST_MEASURED)
        (values, changes), rows, mids = outcomes(ticks, train), ticks.rows[train], ticks.mids[train]
        thresholds = np.quantile(np.abs(values), 1 / 3, axis=0).clip(_NO_MOVE)
        counts = np.ones((len(thresholds), 3, 3))
        if ticks.layout.known:
            said = classes_of(rows[:, -len(thresholds) :], thresholds)
            np.add.at(counts, (np.arange(len(thresholds)), said, classes_of(values, thresholds)), 1)
        large = np.quantile(np.abs(changes), _LARGE, axis=0).clip(_NO_MOVE)
        price = np.array([mids.mean(), max(mids.std(), mids.mean() / BP**2)])
        # A spread of one tick, in basis points, varies only with the price, which scaling must not magnify.
        scale = fit_scale(rows)
        relative = scale[:, ticks.layout.unsquashed :]
        relative[1] /= (_LEAST_VARIATION * np.abs(relative[0]) * relative[1]).clip(1)
        return cls(scale, thresholds, large, changes.std(0).clip(_NO_MOVE), counts, price)

    def prepare(self, ticks: Ticks) -> np.ndarray:
        """Scale the ticks in place. Return what the rule says: the label's known half, cut at the label's threshold."""
        known = ticks.rows[:, ticks.rows.shape[1] - len(ticks.layout.known) :]
        said = classes_of(known, self.thresholds[: known.shape[1]])
        rescale(ticks.rows, self.scale, ticks.layout.unsquashed)
        return said

    def changes(self, outputs: np.ndarray, mids: np.ndarray | float, settings: BookSettings) -> np.ndarray | None:
        """A network's last outputs as changes from these mids, in basis points."""
        if settings.task == "price":
            return (((outputs * self.price[1] + self.price[0]) / mids - 1) * BP).astype(np.float32)
        return outputs * self.units if settings.regresses else None

    def log_odds(self, known_half: bool) -> np.ndarray:
        """Where a classifier starts: the labels' frequencies, for each horizon and each thing that the rule may say."""
        counts = self.counts if known_half else self.counts.sum(1, keepdims=True).repeat(3, 1)
        return np.log(counts / counts.sum(2, keepdims=True)).astype(np.float32)

    def starts(self, said: np.ndarray, known_half: bool = True) -> np.ndarray:
        return self.log_odds(known_half)[np.arange(said.shape[1]), said]
