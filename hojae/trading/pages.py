"""What the reports share: the page around them, their charts, tables and lists. All text is escaped here."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd
from plotly.io import to_html

_LAYOUT = {
    "height": 540,
    "margin": {"t": 10, "r": 10, "b": 30, "l": 60},
    "font": {"family": "system-ui, sans-serif"},
    "hovermode": "x unified",
    "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"},
}


def page(template: Path, texts: dict[str, str], **markup: str) -> str:
    """Fill in a report's template. `texts` holds its title among the rest."""
    escaped = {name: escape(text) for name, text in texts.items()}
    body, frame = (Template(path.read_text("utf-8")) for path in (template, Path(__file__).with_suffix(".html")))
    return frame.substitute(escaped, body=body.substitute(escaped, **markup))


def chart(traces: list[dict[str, Any]], layout: dict[str, Any]) -> str:
    """A page's one chart, with the script that draws it."""
    figure, config = {"data": traces, "layout": _LAYOUT | layout}, {"displaylogo": False, "responsive": True}
    return to_html(figure, config, full_html=False, validate=False, div_id="chart")


def chart_times(times: pd.DatetimeIndex) -> list[str]:
    return np.datetime_as_string(times.to_numpy("datetime64[s]")).tolist()


def items(sentences: Iterable[str]) -> str:
    return "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)


def rows(titled: dict[str, dict[str, Any]], columns: dict[str, str]) -> str:
    """`columns` maps a figure's name to its format. An interval is shown below its figure."""

    def cell(figures: dict[str, Any], name: str, style: str) -> str:
        if figures[name] is None:
            return "<td></td>"
        low, high = figures.get(f"{name}_interval", (0, 0))
        spread = f"<small>{low:{style}} to {high:{style}}</small>" * (f"{low:{style}}" != f"{high:{style}}")
        return f"<td>{figures[name]:{style}}{spread}</td>"

    return "".join(
        f"<tr><th>{escape(title)}</th>{''.join(cell(figures, *column) for column in columns.items())}</tr>"
        for title, figures in titled.items()
    )
