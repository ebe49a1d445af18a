"""The report's equity and drawdown charts."""

from typing import Any

import numpy as np
import pandas as pd

from hojae.trading.backtest.chance import RandomTraders
from hojae.trading.backtest.performance import drawdown, spread_over
from hojae.trading.pages import chart, chart_times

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


def charts(marks: pd.DatetimeIndex, curves: dict[str, np.ndarray], random: RandomTraders, simulated: bool) -> str:
    """`curves` hold equity at every mark."""
    drawn = spread_over(len(marks), _POINTS)
    times, random_times = (chart_times(marks[places]) for places in (drawn, random.marks))

    def line(values: np.ndarray, group: str, **style: Any) -> dict[str, Any]:
        return {"x": times, "y": values.round(6).tolist(), "name": group, "legendgroup": group, "mode": "lines"} | style

    low, high = np.quantile(random.equity, [0.025, 0.975], axis=0).clip(_FLOOR)
    band: dict[str, Any] = {"x": random_times, "line": {"width": 0}, "hoverinfo": "skip", "legendrank": 2000}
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
        "xaxis": grid | {"anchor": "y2"},
        "yaxis": grid | scale | {"title": {"text": f"{title} (log scale)"}},
        "yaxis2": grid | {"title": {"text": "Drawdown"}, "tickformat": ".0%", "domain": [0, 0.26]},
    }
    return chart(traces, layout)
