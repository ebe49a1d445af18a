"""The report's equity and drawdown charts."""

from typing import Any

import numpy as np
import pandas as pd
from plotly.io import to_html

from hojae.trading.backtest.performance import drawdown

NAMES = {
    "strategy": "Strategy",
    "never_aside": "Never standing aside",
    "at_once": "Orders sent whole",
    "buy_and_hold": "Buy and hold",
    "trend": "200-day trend",
    "olmar": "OLMAR",
}
_COLOURS = dict(zip(NAMES, ("#1f5fbf", "#3aa59a", "#c8453c", "#80868b", "#c98a1b", "#9a6fb8"), strict=True))
_POINTS = 2_000  # more than a screen shows
_FLOOR = 1e-4  # where a logarithmic axis draws an empty account


def drawn_marks(marks: pd.DatetimeIndex) -> np.ndarray:
    return np.linspace(0, len(marks) - 1, min(len(marks), _POINTS)).round().astype(int)


def charts(marks: pd.DatetimeIndex, curves: dict[str, np.ndarray], random: np.ndarray, simulated: bool) -> str:
    """`curves` hold equity at every mark, and `random` each random trader's at the drawn ones."""
    drawn = drawn_marks(marks)
    times = marks[drawn].strftime("%Y-%m-%d %H:%M").tolist()

    def line(values: np.ndarray, group: str, **style: Any) -> dict[str, Any]:
        rounded = [float(f"{value:.5g}") for value in values]
        return {"x": times, "y": rounded, "name": group, "legendgroup": group, "mode": "lines", **style}

    low, high = (np.quantile(random, [0.025, 0.975], axis=0) / random[0, 0]).clip(_FLOOR)
    band: dict[str, Any] = {"line": {"width": 0}, "hoverinfo": "skip", "legendrank": 2000}
    traces = [
        line(low, "Random traders, 95%", **band, showlegend=False),
        line(high, "Random traders, 95%", **band, fill="tonexty", fillcolor="rgba(31, 95, 191, 0.12)"),
    ] * bool((low < high).any())
    for name, equity in reversed(curves.items()):  # so that ours is drawn on top
        style: dict[str, Any] = {
            "line": {"color": _COLOURS[name], "width": 2 if name == "strategy" else 1.1},
            "legendrank": list(NAMES).index(name),
            "visible": "legendonly" if name == "olmar" else True,  # its fees would flatten the other curves
        }
        deepest = np.maximum.reduceat(drawdown(equity), np.append(0, drawn[:-1] + 1))
        traces.append(line((equity[drawn] / equity[0]).clip(_FLOOR), NAMES[name], **style))
        traces.append(line(-deepest, NAMES[name], **style, yaxis="y2", showlegend=False))
    grid = {"gridcolor": "#eceef0", "zeroline": False}
    scale = {"type": "log", "minorloglabels": "complete", "exponentformat": "none", "domain": [0.32, 1]}
    shown = np.concatenate([trace["y"] for trace in traces if "yaxis" not in trace and trace["name"] != NAMES["olmar"]])
    if 10 < shown.max() / shown.min() < 1e5:  # left alone, plotly labels every digit, and the labels collide
        scale["dtick"] = "D2"
    title = "Simulated equity" if simulated else "Equity"
    layout = {
        "height": 540,
        "margin": {"t": 10, "r": 10, "b": 30, "l": 60},
        "font": {"family": "system-ui, sans-serif"},
        "hovermode": "x unified",
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "xaxis": grid | {"anchor": "y2"},
        "yaxis": grid | scale | {"title": {"text": f"{title} (log scale)"}},
        "yaxis2": grid | {"title": {"text": "Drawdown"}, "tickformat": ".0%", "domain": [0, 0.26]},
    }
    config = {"displaylogo": False, "responsive": True}
    return to_html({"data": traces, "layout": layout}, config, full_html=False, validate=False, div_id="chart")
