"""The execution report's learning curves and sample schedules."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd
from plotly.io import to_html

from hojae.trading.execution.environment import BUY, Orders
from hojae.trading.execution.settings import BASIS_POINTS, STEPS

NAMES = {
    "twap": "TWAP",
    "vwap": "VWAP",
    "almgren_chriss": "Almgren-Chriss",
    "all_at_once": "All in the first step",
    "all_last": "All in the last step",
    "ddqn": "DDQN",
    "ppo": "Plain PPO",
    "opds": "Student with no teacher",
    "opd": "Student (OPD)",
    "teacher": "Teacher, seeing the future",
    "oracle": "Exact bound",
}
_COLOURS = {
    "opd": "#1f5fbf",
    "opds": "#3aa59a",
    "ppo": "#c8453c",
    "ddqn": "#9a6fb8",
    "teacher": "#c98a1b",
    "oracle": "#80868b",
}
_SAMPLES = 4
_GRID = {"gridcolor": "#eceef0", "zerolinecolor": "#c4c7ca"}


def learning_curves(curves: pd.DataFrame) -> str:
    """The teacher dwarfs the students, so it has a panel of its own. This chart brings plotly's script."""
    traces = []
    for method, runs in curves.groupby("method", sort=False):
        seeds = runs.pivot(index="update", columns="seed", values="validation_reward") * BASIS_POINTS
        line = _series(str(method)) | {"x": seeds.index.tolist(), "mode": "lines"}
        line["yaxis"] = "y" if method == "teacher" else "y2"
        faint = {"opacity": 0.3, "line": {"width": 1}, "showlegend": False, "hoverinfo": "skip"}
        traces += [line | faint | {"y": seeds[seed].round(2).tolist()} for seed in seeds]
        traces.append(line | {"y": seeds.mean(axis=1).round(2).tolist(), "line": {"width": 2.5}})
    layout = {
        "xaxis": _GRID | {"anchor": "y2", "title": {"text": "Updates"}},
        "yaxis": _GRID | {"domain": [0.68, 1], "title": {"text": "Reward, bp"}},
        "yaxis2": _GRID | {"domain": [0, 0.62], "title": {"text": "Reward, bp"}},
    }
    return _chart("curves", traces, layout, has_script=True)


def sample_schedules(
    orders: Orders, symbols: np.ndarray, times: pd.DatetimeIndex, shares: dict[str, np.ndarray]
) -> str:
    traces, steps = [], list(range(1, STEPS + 1))
    layout: dict[str, Any] = {"height": 190 * _SAMPLES, "annotations": []}
    layout["xaxis"] = {"anchor": f"y{2 * _SAMPLES}", "title": {"text": "Step"}, "dtick": 1}
    for place, order in enumerate(np.linspace(0, len(orders) - 1, _SAMPLES + 2).astype(int)[1:-1]):
        bars, line, top = 2 * place + 2, 2 * place + 3, 1 - place / _SAMPLES
        span = [top - 0.82 / _SAMPLES - 0.03, top - 0.05]
        layout[f"yaxis{bars}"] = _GRID | {"domain": span, "range": [0, 1], "tickformat": ".0%", "dtick": 0.5}
        layout[f"yaxis{line}"] = {"overlaying": f"y{bars}", "side": "right", "ticksuffix": " bp", "showgrid": False}
        layout[f"yaxis{line}"] |= {"zeroline": False}
        title = (
            f"{'Buy' if orders.sides[order] == BUY else 'Sell'} {escape(symbols[order])}, {times[order]:%Y-%m-%d %H:%M}"
        )
        corner = {"x": 0, "y": span[1], "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append(corner | {"text": title, "showarrow": False})
        shared = {"x": steps, "showlegend": not place}
        for method, traded in shares.items():
            traces.append(
                _series(method) | shared | {"type": "bar", "y": traded[:, order].tolist(), "yaxis": f"y{bars}"}
            )
        gains = (orders.gains[:, order] * BASIS_POINTS).round(1).tolist()
        traces.append(
            shared | {"y": gains, "yaxis": f"y{line}", "name": "Gain", "line": {"color": "#202124", "width": 1.2}}
        )
    return _chart("schedules", traces, layout, has_script=False)


def _series(method: str) -> dict[str, Any]:
    return {"name": NAMES[method], "legendgroup": method, "marker": {"color": _COLOURS[method]}}


def _chart(name: str, traces: list[dict[str, Any]], layout: dict[str, Any], has_script: bool) -> str:
    frame = {
        "height": 520,
        "margin": {"t": 10, "r": 80, "b": 45, "l": 60},
        "font": {"family": "system-ui, sans-serif"},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    }
    figure, config = {"data": traces, "layout": frame | layout}, {"displaylogo": False, "responsive": True}
    return to_html(figure, config, include_plotlyjs=has_script, full_html=False, validate=False, div_id=name)
