"""`hojae panel`: fit on the earlier bars, and trade the later ones beside the ideal and doing nothing."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.candles import read_bars
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.rendering import to_csv
from hojae.data.storage import PathLike, as_path, check_replaceable, new_folder, write_manifest
from hojae.data.terminal import progress
from hojae.data.times import parse_moment
from hojae.trading.bootstrap import mean_with_interval
from hojae.trading.features.scaling import fit_scale, scaled
from hojae.trading.panel.models import forecast
from hojae.trading.panel.report import report, winners
from hojae.trading.panel.settings import CLASSES, PanelSettings
from hojae.trading.panel.table import Panel

_LEAST_HISTORY, _LEAST_TESTED = 200, 60
_MIDDLE = CLASSES // 2


def panel(bars: Source, out: PathLike, *, tz: str | None = None, **options: Any) -> dict[str, Any]:
    """Forecast the assets' mean return from six ratios of each, save the study to `out`, and return its figures.

    `bars` has a row for each symbol and time. `options` are the fields of `PanelSettings`: models, start and so on.
    """
    settings = PanelSettings(**options)
    check_replaceable(as_path(out), "panel")
    table = Panel.of(read_bars(bars, tz), settings.period)
    first = _first_tested(table.times, settings.start)
    times, returns = table.times[first:], table.returns[first:]

    # Scales and class edges come from the training bars alone.
    values = scaled(table.values, fit_scale(table.values[:first]))
    edges = np.quantile(table.returns[:first], np.arange(1, CLASSES) / CLASSES)
    known, true = np.split(edges.searchsorted(table.returns), [first])
    frequencies = np.tile((np.bincount(known, minlength=CLASSES) + 1) / (first + CLASSES), (len(true), 1))
    baseline = _scores(frequencies, true)

    profits, models, forecasts = {"ideal": np.abs(returns), "do_nothing": returns}, {}, []
    with progress("Fitting", len(settings.models)) as advance:
        for model in settings.models:
            probabilities = forecast(model, values, known, settings.seed)[first:]
            said = probabilities.argmax(1)
            position = np.sign(said - _MIDDLE)
            profits[model], scores = position * returns, _scores(probabilities, true)
            costs = settings.cost * np.abs(np.diff(position, prepend=0))
            models[model] = {
                **_means(scores),
                **mean_with_interval("log_loss_gain", (baseline.log_loss - scores.log_loss).to_numpy()),
                **_total("profit", profits[model]),
                **_total("after_costs", profits[model] - costs),
                **_total("over_do_nothing", profits[model] - costs - returns),
            }
            columns = {"time": times, "model": model, "said": said, "true": true, "position": position}
            shares = {f"class_{place}": column for place, column in enumerate(probabilities.T)}
            forecasts.append(pd.DataFrame(columns | {"next_return": returns} | shares))
            advance(1)

    figures = {
        "assets": table.assets,
        "trained_bars": first,
        "bars": len(times),
        "ideal": float(profits["ideal"].sum()),
        **_total("do_nothing", returns),
        "baseline": _means(baseline),
        "models": models,
        "report": str(as_path(out) / "report.html"),
        "notes": _notes(table, models),
    }
    curves = pd.DataFrame(profits, times.rename("time")).cumsum()
    with new_folder(as_path(out), "panel") as folder:
        pd.concat(forecasts).to_parquet(folder / "forecasts.parquet", index=False)
        (folder / "curves.csv").write_bytes(to_csv(curves.reset_index()))
        (folder / "report.html").write_text(report(figures, curves), encoding="utf-8")
        settled = asdict(replace(settings, start=times[0].isoformat()))
        write_manifest(folder, "panel", settings=settled, edges=edges.tolist(), figures=figures)
    return figures


def _first_tested(times: pd.DatetimeIndex, start: str | None) -> int:
    if len(times) < _LEAST_HISTORY + _LEAST_TESTED:
        raise InputError(f"there are {len(times)} usable times; give {_LEAST_HISTORY + _LEAST_TESTED} or more")
    latest = len(times) - _LEAST_TESTED
    first = (
        min(len(times) * 11 // 13, latest) if start is None else times.searchsorted(parse_moment("the start", start))
    )
    if not _LEAST_HISTORY <= first <= latest:
        raise InputError(
            f"the test needs {_LEAST_HISTORY} bars before its start and {_LEAST_TESTED} after; "
            f"start between {times[_LEAST_HISTORY]:%Y-%m-%d %H:%M} and {times[latest]:%Y-%m-%d %H:%M}"
        )
    return int(first)


def _scores(probabilities: np.ndarray, true: np.ndarray) -> pd.DataFrame:
    """For each bar. The ranked probability score is the one that counts a near miss as better than a far one."""
    gaps = probabilities.cumsum(1)[:, :-1] - (true[:, None] <= np.arange(CLASSES - 1))
    losses = -np.log(probabilities[np.arange(len(true)), true].clip(1e-15))
    hits = probabilities.argmax(1) == true
    return pd.DataFrame({"accuracy": hits, "log_loss": losses, "ranked_score": (gaps**2).mean(1)})


def _means(scores: pd.DataFrame) -> dict[str, Any]:
    return {name: float(scores[name].mean()) for name in scores.columns}


def _total(name: str, profits: np.ndarray) -> dict[str, Any]:
    return mean_with_interval(name, profits * len(profits))


def _notes(table: Panel, models: dict[str, dict[str, Any]]) -> list[str]:
    better = winners(models)
    notes = [
        f"After costs, these beat doing nothing: {', '.join(better)}."
        if better
        else "After costs, no model is shown to beat doing nothing.",
        "Profits are sums on one unit of money, traded at the very close that made the features.",
    ]
    if table.survivors == table.assets > 1:
        notes.append("Every asset lasts from the first bar to the last; if they were picked so, holding is flattered.")
    return notes
