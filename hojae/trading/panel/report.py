"""The panel study as one HTML file that opens offline."""

from pathlib import Path
from typing import Any

import pandas as pd

from hojae.trading.pages import chart, chart_times, items, page, rows

_PROFITS = dict.fromkeys(("profit", "after_costs", "over_do_nothing"), "+.2f")
_SCORES = {"accuracy": ".1%", "ranked_score": ".4f", "log_loss": ".3f", "log_loss_gain": "+.3f"}
_COLOURS = ("#2a9d6f", "#80868b", "#1f5fbf", "#c98a1b", "#9a6fb8", "#c8453c")


def winners(models: dict[str, dict[str, Any]]) -> list[str]:
    return [model for model, figures in models.items() if figures["over_do_nothing_interval"][0] > 0]


def report(figures: dict[str, Any], curves: pd.DataFrame) -> str:
    """The first of the notes is the verdict."""
    (headline, *notes), models = figures["notes"], figures["models"]
    texts = {
        "title": f"Panel of {figures['assets']:,} asset{'s' * (figures['assets'] > 1)}",
        "period": f"Tested from {curves.index[0]:%Y-%m-%d} to {curves.index[-1]:%Y-%m-%d}, UTC",
        "answer": "unproven" if winners(models) else "no",  # one split, several models, and fills at the close
        "headline": headline,
    }
    blank = dict.fromkeys([*_PROFITS, *_SCORES])
    traders = {
        "ideal": blank | {"profit": figures["ideal"]},
        "do_nothing": blank | {"profit": figures["do_nothing"], "profit_interval": figures["do_nothing_interval"]},
    }
    return page(
        Path(__file__).with_name("report.html"),
        texts,
        notes=items(notes),
        chart=_chart(curves),
        profits=rows(traders | models, _PROFITS),
        scores=rows({"class frequencies alone": blank | figures["baseline"]} | models, _SCORES),
    )


def _chart(curves: pd.DataFrame) -> str:
    times = chart_times(pd.DatetimeIndex(curves.index))
    lines = [
        {"x": times, "y": curve.round(5).tolist(), "name": name, "legendgroup": name, "line": {"color": colour}}
        for (name, curve), colour in zip(curves.items(), _COLOURS, strict=False)
    ]
    closer = [line | {"yaxis": "y2", "showlegend": False} for line in lines[1:]]
    layout = {"xaxis": {"anchor": "y2"}, "yaxis": {"domain": [0.68, 1]}, "yaxis2": {"domain": [0, 0.62]}}
    return chart(lines + closer, layout)
