"""What a network has to beat. Those that learn read the derived columns and the news, of the last tick alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import xgboost
from sklearn.linear_model import Ridge

from hojae.trading.book.labels import FLAT, classes_of, decide, fit_margins, outcomes
from hojae.trading.book.model import Prepared
from hojae.trading.book.ticks import Splits, spaced

CONSTANT = ("commonest", "last-price")  # the baselines that say the same at every tick

_MOST_ROWS = 200_000
_PENALTIES = (1e-3, 1e-2, 0.1, 1, 10, 1e3)  # for each row
_ROUNDS, _PATIENCE, _BINS = 200, 15, 64
_TREES = {"learning_rate": 0.08, "max_depth": 3, "min_child_weight": 200, "colsample_bynode": 0.5, "max_bin": _BINS}

Answers = tuple[np.ndarray | None, np.ndarray | None]  # for each tick and horizon, a class and a change


class Baseline(NamedTuple):
    name: str
    parameters: int
    answer: Callable[[np.ndarray], Answers]  # for these places


def baselines(data: Prepared, splits: Splits) -> Iterator[Baseline]:
    settings = data.ticks.layout.settings

    def constant(value: np.ndarray | float, places: np.ndarray) -> np.ndarray:
        return np.broadcast_to(value, (len(places), len(settings.horizons)))

    def last_price(places: np.ndarray) -> Answers:
        flat = constant(np.array(FLAT, np.int8), places) if settings.classifies else None
        return flat, constant(0.0, places) if settings.regresses else None

    if settings.classifies:
        commonest = data.gauges.counts.sum(1).argmax(1).astype(np.int8)
        yield Baseline("rule", 0, lambda places: (data.said[places], None))
        yield Baseline("commonest", 0, lambda places: (constant(commonest, places), None))
    yield Baseline("last-price", 0, last_price)
    learner = _Learner(data, splits)
    yield learner.ridge()
    yield learner.trees()


class _Learner:
    def __init__(self, data: Prepared, splits: Splits) -> None:
        self._data, self._settings = data, data.ticks.layout.settings
        self._places = spaced(splits.train, _MOST_ROWS), spaced(splits.validation, _MOST_ROWS // 4)
        followed = [outcomes(data.ticks, places) for places in self._places]
        self._classes = [classes_of(values, data.gauges.thresholds) for values, _ in followed]
        self._changes = [changes for _, changes in followed]

    def _columns(self, places: np.ndarray) -> np.ndarray:
        return self._data.ticks.rows[places, self._data.ticks.layout.book :]

    def ridge(self) -> Baseline:
        """For the classes, on their indicators, with the rule's among the inputs."""

        def inputs(places: np.ndarray, with_rule: bool) -> np.ndarray:
            return np.hstack([self._columns(places), *[_indicators(self._data.said[places])] * with_rule], dtype=float)

        def fit(targets: list[np.ndarray], with_rule: bool) -> Ridge:
            train, held = (inputs(places, with_rule) for places in self._places)
            fitted = [Ridge(penalty * len(train)).fit(train, targets[0]) for penalty in _PENALTIES]
            return min(fitted, key=lambda ridge: ((ridge.predict(held).ravel() - targets[1].ravel()) ** 2).sum())

        classes = fit(list(map(_indicators, self._classes)), True) if self._settings.classifies else None
        changes = fit(self._changes, False) if self._settings.regresses else None

        def answer(places: np.ndarray) -> Answers:
            def linear(ridge: Ridge, with_rule: bool) -> np.ndarray:
                return (inputs(places, with_rule) @ ridge.coef_.T + ridge.intercept_).reshape(len(places), -1)

            said = classes and linear(classes, True).reshape(len(places), -1, 3).argmax(2).astype(np.int8)
            return said, changes and linear(changes, False).astype(np.float32)

        return Baseline("ridge", sum(ridge.coef_.size for ridge in (classes, changes) if ridge), answer)

    def trees(self) -> Baseline:
        """For the classes they correct the rule, as the networks do."""
        data, settings = self._data, self._settings
        horizons, columns = range(len(settings.horizons)), list(map(self._columns, self._places))
        starts = [data.gauges.starts(data.said[places]) for places in self._places]
        train = xgboost.QuantileDMatrix(columns[0], max_bin=_BINS)  # binned once, for every target
        held = xgboost.QuantileDMatrix(columns[1], max_bin=_BINS, ref=train)

        def fit(horizon: int, classifies: bool) -> xgboost.Booster:
            targets = self._classes if classifies else self._changes
            for rows, target, start in zip((train, held), targets, starts, strict=True):
                rows.set_info(
                    label=target[:, horizon], base_margin=start[:, horizon] if classifies else np.zeros(len(target))
                )
            # Overlapping labels repeat each move, so a leaf needs many rows; a class's rows weigh a quarter or less.
            task = (
                {"objective": "multi:softprob", "num_class": 3, "min_child_weight": 30}
                if classifies
                else {"base_score": 0}
            )
            booster = xgboost.train(
                _TREES | task | {"seed": settings.seed},
                train,
                _ROUNDS,
                evals=[(held, "validation")],
                early_stopping_rounds=_PATIENCE,
                verbose_eval=False,
            )
            return booster[: booster.best_iteration + 1]

        classes = list(map(partial(fit, classifies=True), horizons)) if settings.classifies else []
        changes = list(map(partial(fit, classifies=False), horizons)) if settings.regresses else []

        def probabilities(places: np.ndarray) -> np.ndarray:
            rows, start = self._columns(places), data.gauges.starts(data.said[places])
            return np.stack(
                [own.inplace_predict(rows, base_margin=start[:, n].copy()) for n, own in enumerate(classes)], 1
            )

        checked = self._places[1]
        leads = (
            fit_margins(probabilities(checked), data.said[checked], self._classes[1]) if settings.defers_to_rule else 0
        )

        def answer(places: np.ndarray) -> Answers:
            rows = self._columns(places)
            return (
                decide(probabilities(places), data.said[places], leads) if classes else None,
                np.stack([trees.inplace_predict(rows) for trees in changes], 1) if changes else None,
            )

        nodes = sum(tree.count("\n") for booster in classes + changes for tree in booster.get_dump())
        return Baseline("trees", nodes, answer)


def _indicators(classes: np.ndarray) -> np.ndarray:
    return np.eye(3, dtype=np.float32)[classes].reshape(len(classes), -1)
