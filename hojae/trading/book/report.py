"""The study in words, and as one HTML file that opens offline."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from plotly.colors import qualitative

from hojae.trading.book.baselines import CONSTANT
from hojae.trading.book.features import BP
from hojae.trading.book.scores import Figures
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.simulation import FILLS
from hojae.trading.book.ticks import Ticks
from hojae.trading.pages import chart, items, page, rows

_CLASS_COLUMNS = {
    "accuracy": ("Accuracy", ".1%"),
    "over_rule": ("Over the rule", "+z.1%"),
    "likeliest_accuracy": ("Never deferring", ".1%"),
    "macro_f1": ("Macro-F1", ".3f"),
    "large_accuracy": ("On large moves", ".1%"),
}
_CHANGE_COLUMNS = {"r2": ("R²", "z.3f"), "mse": ("MSE", ".3g"), "mae": ("MAE", ".3g")}
_SIZE_COLUMNS = {"parameters": ("Parameters, or nodes", ","), "latency_us": ("Microseconds a tick", ",.0f")}
_FILL_TITLES = {"mid": "At the mid, as published", "crossed": "With the spread crossed"}
_MOST_HORIZONS = 8  # with tables; results.csv has all
_DAY = 86_400


def notes_on(settings: BookSettings, figures: Figures, ticks: Ticks) -> list[str]:
    notes = []
    if settings.classifies and settings.label == "paper":
        notes.append(
            "Half of the paper's label is already known at each tick, and the rule says just that half. "
            "Only accuracy over the rule is a forecast; --label forward has no such half."
        )
    if figures["models"][figures["model"]]["margins"][:1] == [1]:
        notes.append(
            f"At {figures['horizon']} ticks, overruling the rule gained nothing sure on the validation ticks, "
            f"so {figures['model']} defers to it."
        )
    if still := [horizon for horizon, label in figures["labels"].items() if not label["threshold_bp"]]:
        notes.append(
            f"The mid moves at {figures['mid_moves']:.1%} of ticks, so at horizon{'s' * (len(still) > 1)} "
            f"{', '.join(still)} any move is a rise or a fall, and the classes are uneven."
        )
    if figures["tested_seconds"] < _DAY:
        notes.append(
            f"The test covers {figures['tested_seconds'] / 60:,.1f} minutes. That cannot rank models, "
            "and a yearly Sharpe ratio from it means little."
        )
    if len(ticks.starts) > 1:
        notes.append(
            f"Gaps and pauses cut the book into {len(ticks.starts):,} stretches; no window or label spans two."
        )
    if not ticks.has_trades:
        notes.append("No trades were given, so the trade flow imbalance is 0 throughout; see --trades.")
    return notes


def report(
    settings: BookSettings, figures: Figures, trading: list[Figures], curves: dict[tuple[str, str], pd.Series]
) -> str:
    models, split = figures["models"], figures["split"]
    tables = [
        _table(
            f"{task} in {horizon} ticks", {name: own["horizons"][str(horizon)] for name, own in models.items()}, columns
        )
        for horizon in settings.horizons[:: -(-len(settings.horizons) // _MOST_HORIZONS)]
        for task, columns in (("Movement", _CLASS_COLUMNS), ("Change", _CHANGE_COLUMNS))
    ]
    unit = "deviations of the training price" if settings.task == "price" else "basis points"
    texts = {
        "title": "Order-book study",
        "scope": f"{split['train']:,} ticks to train, {split['validation']:,} to validate and {split['test']:,} to test"
        + f" · {settings.label} label" * settings.classifies,
        "legend": f"Errors are in {unit}, and R² is of the change in the mid. " * settings.regresses
        + "A large move is one in the top tenth of the changes in training. " * settings.classifies,
        **_verdict(figures),
    }
    return page(
        Path(__file__).with_name("report.html"),
        texts,
        notes=items(figures["notes"]),
        chart=_chart(settings, models, curves),
        tables="".join(tables),
        sizes=_table("", models, _SIZE_COLUMNS),
        trading=_trading(settings, [result for result in trading if result["horizon"] == figures["horizon"]]),
    )


def _verdict(figures: Figures) -> dict[str, str]:
    classifies = figures["accuracy"] is not None
    low, high = figures["over_rule_interval" if classifies else "r2_interval"] or (0, 0)
    answer, verb = ("yes", "beats") if low > 0 else ("no", "loses to") if high < 0 else ("unproven", "is level with")
    reasons = f"At {figures['horizon']} ticks:"
    if classifies:
        reasons += f" its accuracy is {figures['accuracy']:.1%}, and the rule's {figures['rule_accuracy']:.1%}."
    if figures["r2"] is not None:
        reasons += f" R² is {figures['r2']:z.3f}."
    peer = "the rule that learns nothing" if classifies else "a constant forecast"
    return {"answer": answer, "headline": f"{figures['model']} {verb} {peer}", "reasons": reasons}


def _table(title: str, titled: dict[str, Figures], columns: dict[str, tuple[str, str]]) -> str:
    """Without the rows and the columns that have no figure."""
    titled = {name: figures for name, figures in titled.items() if columns.keys() & figures.keys()}
    columns = {name: column for name, column in columns.items() if any(name in own for own in titled.values())}
    if not titled:
        return ""
    head = "".join(f"<th>{escape(text)}</th>" for text in (title, *(heading for heading, _ in columns.values())))
    whole = {name: dict.fromkeys(columns) | figures for name, figures in titled.items()}
    body = rows(whole, {name: style for name, (_, style) in columns.items()})
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody class="ours">{body}</tbody></table></div>'


def _trading(settings: BookSettings, results: list[Figures]) -> str:
    if not results:
        return "<p>It needs the movement task.</p>"
    columns = {"trades": ("Trades", ","), "sharpe": ("Sharpe, no fee", ",.0f")}
    columns |= {str(fee): (f"Fee {fee * BP:g} bp", "+z,.2%") for fee in settings.fees}
    tables = []
    for fill in FILLS:
        titled: dict[str, Figures] = {}
        for result in (result for result in results if result["fill"] == fill):
            row = titled.setdefault(result["model"], dict(result))
            row |= {f"{result['fee']}{end}": result[f"total_return{end}"] for end in ("", "_interval")}
        tables.append(_table(_FILL_TITLES[fill], titled, columns))
    rules = f"Cumulative return on the forecasts of {settings.horizons[0]} ticks, filled {settings.delay} ticks later."
    return f"<p>{rules} The fee is for a round trip.</p>{''.join(tables)}"


def _chart(settings: BookSettings, models: dict[str, Figures], curves: dict[tuple[str, str], pd.Series]) -> str:
    colours = dict(zip(models, qualitative.Dark24, strict=False))
    traces: list[dict[str, Any]] = []
    titles: dict[str, str] = {}

    def draw(title: str, name: str, x: list[Any], y: list[Any]) -> None:
        axis = titles.setdefault(title, str(len(titles) + 1).removeprefix("1"))
        # Models that defer to the rule draw one line, so the first is broad and the baselines' are dotted.
        line = {"width": 5 if name == settings.model[0] else 2, "dash": "solid" if name in settings.model else "dot"}
        style = {"line": line | {"color": colours[name]}, "showlegend": all(trace["name"] != name for trace in traces)}
        traces.append(
            {"x": x, "y": y, "name": name, "legendgroup": name, "xaxis": f"x{axis}", "yaxis": f"y{axis}"} | style
        )

    for figure, title in (("accuracy", "Accuracy, by ticks ahead"), ("r2", "R², by ticks ahead")):
        for name, model in models.items():
            values = [scores.get(figure) for scores in model["horizons"].values()]
            if name not in CONSTANT and any(values):
                draw(title, name, list(settings.horizons), values)
    for (name, fill), curve in curves.items():
        times = pd.DatetimeIndex(curve.index).strftime("%Y-%m-%d %H:%M:%S.%f").tolist()
        draw(f"Gain in bp before fees,<br>{_FILL_TITLES[fill].lower()}", name, times, curve.round(2).tolist())
    height = max(1, -(-len(titles) // 2))
    layout = {
        "grid": {
            "rows": height,
            "columns": min(2, len(titles) or 1),
            "pattern": "independent",
            "xgap": 0.25,
            "ygap": 0.2,
        },
        "height": 330 * height,
        "margin": {"t": 10, "r": 10, "b": 40, "l": 60},
        **{f"yaxis{axis}": {"title": {"text": title}, "gridcolor": "#eceef0"} for title, axis in titles.items()},
    }
    return chart(traces, layout)
