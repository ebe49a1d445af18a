"""All that is fitted at one moment: a model and its calibration."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hojae.trading.forecast.calibration import Calibration
from hojae.trading.forecast.labels import LABELS, UNKNOWN, by_label
from hojae.trading.forecast.models import Forecaster, Maker, mapper_for, predict

PRIORS = [f"prior_{label}" for label in LABELS]


@dataclass(frozen=True)
class Bundle:
    fitted_at: pd.Timestamp
    model: Forecaster
    calibration: Calibration

    @classmethod
    def as_of(cls, moment: pd.Timestamp, make: Maker, features: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit on the outcomes known by `moment`. A trial without their latest fifth is calibrated on that fifth."""
        known = outcomes[(outcomes.known_at <= moment) & (outcomes.outcome != UNKNOWN)]
        rows, answers, split = features.loc[known.index], known.outcome.to_numpy(), len(known) * 4 // 5
        trial, model = make(), make()
        with mapper_for(model) as each:
            list(each(lambda one, count: one.fit(rows.iloc[:count], answers[:count]), (trial, model), (split, None)))
        return cls(moment, model, Calibration.fit(predict(trial, rows, slice(split, len(rows))), known[split:], known))

    def forecast(self, features: pd.DataFrame, rows: slice) -> pd.DataFrame:
        probabilities = self.calibration.apply(predict(self.model, features, rows))
        expected = self.calibration.lean(probabilities) * self.calibration.lean_return
        priors = by_label(np.array([self.calibration.frequencies])).repeat(len(expected), 0)
        values = np.column_stack([by_label(probabilities), expected, priors])
        return pd.DataFrame(values, features.index[rows], [*LABELS, "expected_return", *PRIORS])
