"""How good forecasts were on the test ticks. Neighbouring labels overlap, so intervals resample long stretches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hojae.trading.book.features import BP
from hojae.trading.book.labels import classes_of, outcomes
from hojae.trading.book.model import Prepared
from hojae.trading.bootstrap import interval, resampled_means

# The bootstrap's blocks are 42 chunks long, which makes them five horizons or more.
_CHUNKS_IN_A_HORIZON, _MOST_CHUNKS = 8, 5_000

Figures = dict[str, Any]


class Truth:
    def __init__(self, data: Prepared, places: np.ndarray) -> None:
        self._data, self._places, self._settings = data, places, data.ticks.layout.settings
        values, self._changes = outcomes(data.ticks, places)
        self.classes = classes_of(values, data.gauges.thresholds)
        self._chunk = max(-(-self._settings.reach // _CHUNKS_IN_A_HORIZON), -(-len(places) // _MOST_CHUNKS))
        self._chunk = max(1, min(self._chunk, len(places) // 20))

    def score(self, classes: np.ndarray | None, changes: np.ndarray | None) -> dict[str, Figures]:
        """By horizon."""
        return {
            str(horizon): ({} if classes is None else self._of_classes(classes[:, place], place))
            | ({} if changes is None else self._of_changes(changes[:, place], place))
            for place, horizon in enumerate(self._settings.horizons)
        }

    def accuracy(self, likeliest: np.ndarray, place: int) -> Figures:
        """Of the likeliest class, however slightly it leads the rule's."""
        right = likeliest[:, place] == self.classes[:, place]
        return self._figures([right], {"likeliest_accuracy": lambda means: means[0]})

    def _of_classes(self, said: np.ndarray, place: int) -> Figures:
        true, rule = self.classes[:, place], self._data.said[self._places, place]
        right, large = said == true, np.abs(self._changes[:, place]) >= self._data.gauges.large[place]
        by_class = [kind == number for kind in (said, true, np.where(right, true, -1)) for number in range(3)]
        formulas = {
            "accuracy": lambda means: means[0],
            "over_rule": lambda means: means[0] - means[1],
            "macro_f1": lambda means: (2 * means[10:13] / (means[4:7] + means[7:10]).clip(1e-12)).mean(0),
            "large_accuracy": lambda means: means[2] / means[3],
        }
        return self._figures([right, rule == true, right & large, large, *by_class], formulas)

    def _of_changes(self, said: np.ndarray, place: int) -> Figures:
        """Errors are in basis points, or for the price task in deviations of the training price."""
        true = self._changes[:, place]
        errors = measured = np.abs(said - true)
        if self._settings.task == "price":
            measured = errors * self._data.ticks.mids[self._places] / (BP * self._data.gauges.price[1])
        formulas = {
            "mse": lambda means: means[0],
            "mae": lambda means: means[1],
            "r2": lambda means: 1 - means[2] / (means[3] - means[4] ** 2),
        }
        return self._figures([measured**2, measured, errors**2, true**2, true], formulas)

    def _figures(self, columns: list[np.ndarray], formulas: dict[str, Callable[[np.ndarray], Any]]) -> Figures:
        """Each figure is a formula of the columns' means; None where it divides by zero."""
        whole = len(self._places) // self._chunk * self._chunk
        chunks = np.column_stack([column[:whole].reshape(-1, self._chunk).mean(1, float) for column in columns])
        means, draws = np.array([column.mean(dtype=float) for column in columns]), resampled_means(chunks).T
        figures: Figures = {}
        with np.errstate(all="ignore"):
            for name, formula in formulas.items():
                value, drawn = formula(means), formula(draws)
                figures[name] = float(value) if np.isfinite(value) else None
                if np.isfinite(value) and np.isfinite(drawn).any():
                    figures[f"{name}_interval"] = interval(drawn[np.isfinite(drawn)])
        return figures
