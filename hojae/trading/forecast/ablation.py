"""Does news help? Each group of features is added in turn, for each model, and compared bar by bar."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.terminal import progress
from hojae.trading.bootstrap import mean_with_interval
from hojae.trading.forecast.bundle import Bundle
from hojae.trading.forecast.run import Study, reads_embeddings
from hojae.trading.forecast.skill import losses, skill
from hojae.trading.forecast.table import Features
from hojae.trading.forecast.walk import fit_folds, forecast_folds

_ORDER = ("chart", "sentiment", "votes", "similar_news", "extra", "own")
_RANKER = "euclidean"  # if the run has no votes of its own


def ablate(study: Study) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """A row for each model and group, and the importance of each feature to the run's own model."""
    settings = study.settings
    models = list(dict.fromkeys([settings.model, *settings.ablate_models]))
    tables = _tables(study, any(reads_embeddings(model, study.plugin) for model in models))
    rows = []
    for model in models:
        used: list[pd.DataFrame] = []
        before = None
        for group in (group for group in _ORDER if group in tables):
            added = tables[group]
            if group == "sentiment" and reads_embeddings(model, study.plugin):
                added = added.join(tables["embeddings"])
            name = group if before is None else f"+{group}"
            forecasts = _walk(study, model, pd.concat([*used, added], axis=1), name)
            figures, loss = skill(forecasts), losses(forecasts)
            row = {"model": model, "features": name} | {
                key: figures[key] for key in ("accuracy", "macro_f1", "log_loss")
            }
            if before is None:  # beside the labels' frequencies
                row |= {"gain": figures["log_loss_gain"], "gain_interval": figures["log_loss_gain_interval"]}
            else:
                row |= mean_with_interval("gain", before - loss)
            if before is not None and _marks_periods(added):
                placebo = pd.concat([*used, _placebo(added, settings.seed)], axis=1)
                row |= mean_with_interval(
                    "placebo_gain", losses(_walk(study, model, placebo, f"{name} placebo")) - loss
                )
            rows.append(row | {"verdict": _verdict(row)})
            used, before = [*used, added], loss
    return rows, _importance(study)


def _tables(study: Study, with_embeddings: bool) -> dict[str, pd.DataFrame]:
    tables = {group: study.features[study.maker.columns[group]] for group in study.groups}
    maker = Features(replace(study.settings, votes=_RANKER), study.plugin)
    for group in {"votes", *["embeddings"] * with_embeddings} - tables.keys():
        tables[group] = maker.table(study.history, [group])
    return tables


def _walk(study: Study, model: str, features: pd.DataFrame, name: str) -> pd.DataFrame:
    if model == study.settings.model and features.columns.equals(study.features.columns) and "placebo" not in name:
        return study.forecasts
    folds = study.folds()
    bundles = fit_folds(study.make(model), folds, features, study.history.outcomes, f"{model}, {name}")
    return _labelled(study, bundles, features)


def _labelled(study: Study, bundles: list[Bundle], features: pd.DataFrame) -> pd.DataFrame:
    return forecast_folds(bundles, study.folds(), features).join(study.history.outcomes[["label", "next_return"]])


def _marks_periods(added: pd.DataFrame) -> bool:
    """Whether the group is absent from enough bars for a model to tell periods apart by it."""
    return bool(added.isna().all(axis=1).mean() > 0.02)


def _placebo(added: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Present for the same bars, with the values of a random earlier one. It dates a bar, and says nothing else."""
    values = added.to_numpy(copy=True)
    present = np.flatnonzero(added.notna().any(axis=1))
    values[present] = values[present[np.random.default_rng(seed).integers(np.arange(len(present)).clip(1))]]
    return pd.DataFrame(values, added.index, added.columns)


def _verdict(row: dict[str, Any]) -> str:
    least, most = row["gain_interval"]
    if least > 0:
        return "helps" if row.get("placebo_gain_interval", [1])[0] > 0 else "no better than a placebo"
    return "hurts" if most < 0 else "no effect shown"


def _importance(study: Study) -> pd.DataFrame:
    """How much the out-of-sample log loss rises when a feature is shuffled within each fold."""
    features, folds, random = study.features, study.folds(), np.random.default_rng(study.settings.seed)
    order = np.arange(len(features))
    for fold in folds:
        order[fold.rows] = random.permutation(order[fold.rows])
    units = [
        (group, name, columns)
        for group, names in study.maker.columns.items()
        for name, columns in ([(group, names)] if group == "embeddings" else [(name, [name]) for name in names])
    ]
    rows, intact = [], losses(study.forecasts)
    with progress("Importance", len(units)) as advance:
        for group, name, columns in units:
            values, places = features.to_numpy(copy=True), features.columns.get_indexer(pd.Index(columns))
            values[:, places] = values[:, places][order]
            shuffled = _labelled(study, study.bundles, pd.DataFrame(values, features.index, features.columns))
            rise, (least, most) = mean_with_interval("rise", losses(shuffled) - intact).values()
            rows.append({"feature": name, "group": group, "importance": rise, "low": least, "high": most})
            advance(1)
    return pd.DataFrame(rows).sort_values("importance", ascending=False, kind="stable", ignore_index=True)
