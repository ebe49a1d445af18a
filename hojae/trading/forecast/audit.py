"""The as-of test: replace all that follows a moment, and nothing up to that moment may move."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.terminal import progress
from hojae.trading.bars import merge
from hojae.trading.forecast.bundle import Bundle
from hojae.trading.forecast.futures import continued, other_futures
from hojae.trading.forecast.labels import LABELS, UNKNOWN
from hojae.trading.forecast.run import Study
from hojae.trading.forecast.walk import Fold

_SLOW_GROUPS, _SLOW_ROWS = ("votes", "similar_news"), 50  # of these, only the rows just before a cut are made again
_OWN_LABEL_PROBES, _BARRIER_PROBES = 40, 8
_TOO_GOOD = {"return": 0.25, "range": 0.95}  # rank correlations with the next bar
_BEYOND_CHANCE, _SUSPICIOUS = 6, 3.5  # z-scores
_FORECAST = [*LABELS, "expected_return"]


@dataclass(frozen=True)
class Leak:
    column: str  # a feature's name, or `label`, `features` or `model`
    problem: str


def find_leaks(study: Study, given: pd.DataFrame, cuts: int) -> list[Leak]:
    """The first sign of each leak, in a study whose features have been made. `given` are its bars."""
    random = np.random.default_rng(0)
    rows = _cut_rows(study, cuts)
    found = list(_label_leaks(study, random))
    with progress("Auditing", len(rows) + 1) as advance:
        for row in rows:
            for change, other in other_futures(study, given, study.bars.end[row], random):
                if row != rows[0]:  # the ranker was fitted before every cut, so one cut tests its fit
                    other.maker.retriever = copy(study.maker.retriever)
                found += _feature_leaks(study, other, row, change)
            advance(1)
        found += [*_too_good(study), *_model_leaks(study, rows[-1], random)]
        advance(1)
    firsts: dict[str, Leak] = {}
    for leak in found:
        firsts.setdefault(leak.column, leak)
    return list(firsts.values())


def doubts(study: Study) -> list[str]:
    """News mostly echoes the last hours' prices. Stamped early, as by a wrong zone, the echo comes before them too."""
    if not study.uses_news:
        return []
    returns = study.history.outcomes.next_return
    (ahead, z_score), (behind, _) = (_rank_correlation(study.features.score, returns.shift(lag)) for lag in (0, 1))
    if not (z_score > _SUSPICIOUS and behind > ahead / 2):
        return []
    return [
        f"The news's tone follows the next bar's return ({ahead:.2f}) much as it does its own bar's ({behind:.2f}). "
        "Items stamped too early look like that; check the zones of both files."
    ]


def _cut_rows(study: Study, cuts: int) -> list[int]:
    """Spread over the forecasts, and over the bars of a day, since a leak may show at one hour only."""
    ends = study.bars.end
    first, last, day = study.folds()[0].rows.start, len(ends) - 2, pd.Timedelta(days=1)
    per_day = max(1, day // study.period)
    days = ends[np.linspace(first, last, cuts + 1)[1:].astype(int)].dt.floor("D") - day
    moments = days + pd.to_timedelta(np.arange(cuts) * max(1, per_day // cuts) % per_day * study.period)
    return np.unique(ends.searchsorted(moments).clip(first, last)).tolist()


def _feature_leaks(study: Study, other: Study, row: int, change: str) -> Iterator[Leak]:
    if len(other.bars) <= row:  # a bar that lacks its last finer bar is not finished until another comes
        return
    cut = f"when what follows {_when(study.bars.end[row])} is {change}"
    for group in study.groups:
        start = max(0, row + 1 - _SLOW_ROWS) if group in _SLOW_GROUPS else 0
        try:
            made = other.maker.table(other.history, [group], start).loc[:row]
        except InputError as error:  # as when a function hands back a table made beforehand, from all the bars
            yield Leak("features", f"{cut}, {error}")
            continue
        before = study.features.loc[start:row, study.maker.columns[group]]
        moved = ~np.isclose(made.reindex(columns=before.columns), before, rtol=1e-6, atol=1e-12, equal_nan=True)
        for place in np.flatnonzero(moved.any(0)).tolist():
            at = study.bars.end[start + moved[:, place].argmax()]
            yield Leak(before.columns[place], f"its value at {_when(at)} changes {cut}")


def _label_leaks(study: Study, random: np.random.Generator) -> Iterator[Leak]:
    """A label must tell of the next bar: of nothing before it, and of nothing after."""
    bars, outcomes = study.bars, study.history.outcomes.outcome

    def outcome(row: int, kept: int, noise: np.random.Generator | None) -> int:
        past, moment = bars[: kept + 1], bars.end[kept]
        future = merge(continued(past[-1:], study, moment, noise, periods=20)[1:], study.period, study.step)
        other = pd.concat([past, future], ignore_index=True)
        return study.outcomes_of(other).outcome[row]

    known = outcomes.index[outcomes != UNKNOWN]
    probes = _OWN_LABEL_PROBES if study.plugin.labels else _BARRIER_PROBES
    boldest = (bars.close / bars.open - 1).abs()[known].nlargest(probes // 4).index
    if_still = set()
    for row in [*boldest, *random.choice(known, probes - len(boldest))]:
        at = _when(bars.end[row])
        if_still.add(outcome(row, row, None))
        if len(if_still - {UNKNOWN}) > 1:
            yield Leak("label", "it differs from bar to bar even if the price never moves again, so it tells the past")
            return
        if outcome(row, row + 1, random) != outcomes[row]:
            yield Leak("label", f"at {at} it needs more than the next bar, so it is fitted on before it is known")
            return


def _model_leaks(study: Study, row: int, random: np.random.Generator) -> Iterator[Leak]:
    """Given the same past features, forecasts must not depend on later rows, in fitting or in predicting."""
    fold = next(fold for fold in study.folds() if fold.rows.start <= row < fold.rows.stop)
    row = (fold.rows.start + fold.rows.stop - 1) // 2
    features, outcomes = study.features.copy(), study.history.outcomes.copy()
    features.iloc[row + 1 :] = (features.std() * 3 + features.mean() + 1).to_numpy(np.float32) * random.random(
        features.iloc[row + 1 :].shape, np.float32
    )
    outcomes.loc[row:, "outcome"] = random.integers(len(LABELS), size=len(outcomes) - row)
    outcomes.loc[row:, "next_return"] = random.normal(0, 0.05, len(outcomes) - row)

    past = replace(fold, rows=slice(fold.rows.start, max(fold.rows.stop, min(row + 2, len(features)))))
    first, changed = (
        refitted(study, past, *data).loc[:row]
        for data in ((study.features, study.history.outcomes), (features, outcomes))
    )
    if not _same(first, changed):
        repeatable = _same(first, refitted(study, past, study.features, study.history.outcomes).loc[:row])
        yield Leak(
            "model",
            f"its forecasts up to {_when(study.bars.end[row])} change when later rows are replaced by noise"
            if repeatable
            else "two fits on the same rows disagree, so it cannot be tested or replayed; fix its seed",
        )


def refitted(study: Study, fold: Fold, features: pd.DataFrame, outcomes: pd.DataFrame) -> pd.DataFrame:
    bundle = Bundle.as_of(fold.fitted_at, study.make(study.settings.model), features, outcomes)
    return bundle.forecast(features, fold.rows)[_FORECAST]


def _too_good(study: Study) -> Iterator[Leak]:
    """Noise cannot expose a table whose times are wrong, or code that reads a file of its own. Its fortune can."""
    groups = ["extra", "own"] + ["sentiment"] * (not study.simulated)
    ranges = (study.bars.high / study.bars.low).shift(-1)
    for name in (name for group in groups for name in study.maker.columns.get(group, [])):
        for what, future in (("return", study.history.outcomes.next_return), ("range", ranges)):
            correlation, z_score = _rank_correlation(study.features[name], future)
            if abs(correlation) > _TOO_GOOD[what] and abs(z_score) > _BEYOND_CHANCE:
                yield Leak(name, f"its rank correlation with the next {what} is {correlation:.2f}; check its times")


def _rank_correlation(first: pd.Series, second: pd.Series) -> tuple[float, float]:
    """And its z-score."""
    pairs = pd.concat([first, second], axis=1).dropna().rank()
    correlation = pairs.corr().to_numpy()[0, 1]
    return correlation, correlation * len(pairs) ** 0.5


def _same(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-6)


def _when(moment: pd.Timestamp) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
