"""From a study to a run's folder, and back."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.rendering import to_csv
from hojae.data.storage import check_intact, new_folder, write_manifest
from hojae.trading.forecast.ablation import ablate
from hojae.trading.forecast.bundle import Bundle
from hojae.trading.forecast.calibration import Calibration
from hojae.trading.forecast.history import TEXT, TextModels
from hojae.trading.forecast.labels import LABELS
from hojae.trading.forecast.models import BuiltIn, built_in
from hojae.trading.forecast.notes import notes
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.run import Study
from hojae.trading.forecast.saved import Run
from hojae.trading.forecast.settings import OWN
from hojae.trading.forecast.skill import skill

_MOST_IMPORTANT = 10  # features among the figures; the file has all


def save_study(study: Study, given: pd.DataFrame, out: Path) -> dict[str, Any]:
    """Write a study that has walked, and return its figures. `given` are the bars that it was made from."""
    forecasts, bundle, history = study.forecasts, study.bundles[-1], study.history
    figures: dict[str, Any] = skill(forecasts) | {"simulated": study.simulated}
    if study.uses_news:
        counts = study.features.news_count.iloc[-len(forecasts) :]
        figures["bars_with_feed"], figures["bars_with_news"] = int(counts.notna().sum()), int((counts > 0).sum())
        figures["in_sample_bars"] = int(forecasts.in_sample.sum())
    sheets = {}
    if study.settings.ablate:
        figures["ablation"], importance = ablate(study)
        figures["importance"] = importance.set_index("feature").importance[:_MOST_IMPORTANT].to_dict()
        sheets = {"ablation": pd.DataFrame(map(_flat, figures["ablation"])), "importance": importance}
    figures["notes"] = notes(study, figures)

    tables = {
        "forecasts": forecasts,
        "bars": study.bars.assign(symbol=study.symbol),
        "finer": given[given.time < study.bars.end.iloc[-1]] if study.step < study.period else None,
        "news": history.news,
        "extra": history.extra,
    }
    with new_folder(out, "run") as folder:
        for name, table in tables.items():
            if table is not None:
                table.to_parquet(folder / f"{name}.parquet", index=False)
        for name, sheet in sheets.items():
            (folder / f"{name}.csv").write_bytes(to_csv(sheet))
        if study.settings.model != OWN:
            cast(BuiltIn, bundle.model).save(folder / "model")
        if study.maker.retriever is not None:
            study.maker.retriever.save(folder)
        write_manifest(
            folder,
            "run",
            symbol=study.symbol,
            settings=asdict(study.settings),
            step_seconds=study.step.total_seconds(),
            features=study.maker.columns,
            plugin=study.plugin.parts,
            plugin_file=study.plugin.file,
            fitted_at=bundle.fitted_at.isoformat(),
            calibration=asdict(bundle.calibration),
            text_models=study.text_models.identities if study.text_models else {},
            figures=figures,
        )
    return figures


def study_of(
    run: Run, plugin: Plugin, text_models: TextModels | None, until: pd.Timestamp | None = None, rescore: bool = False
) -> Study:
    """The run's study up to `until`, before it has walked."""
    if plugin.parts != run.manifest["plugin"]:
        used, file = " and ".join(run.manifest["plugin"]), run.manifest["plugin_file"] or "FILE"
        raise InputError(
            f"{run.folder} was made with your own {used}; pass just that again, or give --plugin {file}"
            if used
            else f"{run.folder} was made without a plug-in; leave it out"
        )
    given, news = run.given, run.table("news")
    if until is not None:
        given = given[given.time + run.step <= until]
    if news is not None and rescore:
        news = news[TEXT]
    settings = replace(run.settings, ablate=False)
    study = Study(given, run.step, settings, plugin, news, text_models, run.table("extra"))
    study.maker.columns = dict(run.manifest["features"])
    return study


def load_study(run: Run, plugin: Plugin, text_models: TextModels | None, until: pd.Timestamp | None = None) -> Study:
    """The study as it stood at `until`, or at the run's end, ready to be extended."""
    if until is not None and until < (first := run.forecasts.time.iloc[0]):
        raise InputError(f"the run's first forecast is at {first:%Y-%m-%d %H:%M}; resume it then or later")
    study, bundle = study_of(run, plugin, text_models, until), None
    for pattern in ("*.safetensors", "*.ubj"):
        check_intact(run.folder, "run", pattern)
    if run.settings.votes:
        from hojae.retrieval.retriever import Retriever

        study.maker.retriever = Retriever.load(run.folder)
    if run.settings.model != OWN:  # a user's model is never stored, and is fitted again
        model = built_in(run.settings.model, run.settings.seed)
        model.load(run.folder / "model")
        bundle = Bundle(pd.Timestamp(run.manifest["fitted_at"]), model, Calibration(**run.manifest["calibration"]))
    saved = run.forecasts[run.forecasts.time <= study.bars.end.iloc[-1]]
    study.restore(saved, bundle)

    again = study.bundles[-1].forecast(study.features, slice(len(study.bars) - 1, len(study.bars)))
    if plugin.parts and not np.allclose(again[list(LABELS)], saved[list(LABELS)].iloc[-1:], atol=1e-4):
        raise InputError(f"your code no longer gives the forecasts in {run.folder}; run hojae audit, or forecast again")
    return study


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    row = row | {"features": row["features"].replace("+", "plus ")}  # a spreadsheet would take it for a formula
    for name, value in row.items():
        stem = name.removesuffix("_interval")
        flat |= {name: value} if stem == name else {f"{stem}_low": value[0], f"{stem}_high": value[1]}
    return flat
