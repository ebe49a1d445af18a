"""The backtest as one HTML file that opens offline."""

from html import escape
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
from plotly.io import to_html

from hojae.trading.backtest.performance import drawdown
from hojae.trading.settings import Costs

_RESULTS = {
    "total_return": ("Total return", "+.1%"),
    "sharpe": ("Sharpe ratio", ".2f"),
    "max_drawdown": ("Largest drawdown", ".1%"),
    "trades": ("Trades", ","),
    "fees": ("Fees, of starting capital", ".1%"),
    "slippage": ("Slippage, of starting capital", ".1%"),
}
_SKILL = {"accuracy": ("Accuracy", ".1%"), "macro_f1": ("Macro-F1", ".3f"), "log_loss": ("Log loss", ".3f")}


def report(
    symbol: str | None,
    equity: pd.Series,
    holding: pd.Series,
    figures: dict[str, Any],
    forecast: dict[str, Any],
    costs: Costs,
) -> str:
    market = "a simulated market" if figures["simulated"] else symbol or "your bars"
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(f"Backtest on {market}"),
        period=f"{equity.index[0]:%Y-%m-%d} to {equity.index[-1]:%Y-%m-%d}",
        verdict=_verdict(figures),
        notes="".join(f"<li>{escape(note)}</li>" for note in figures["notes"]),
        chart=_chart({"Strategy": equity, "Buy and hold": holding}, figures["simulated"]),
        results=_rows(_RESULTS, figures, figures["buy_and_hold"]),
        skill=_rows(_SKILL, forecast, forecast["baseline"]),
        bars=f"{forecast['bars']:,}",
        fee=f"{costs.fee:.3%}",
        slippage=f"{costs.slippage:.3%}",
    )


def _verdict(figures: dict[str, Any]) -> str:
    ours, holding = (f"{1 + result['total_return']:,.2f}" for result in (figures, figures["buy_and_hold"]))
    if not figures["trades"]:
        return f"Buying and holding turned 1 into {holding}. The strategy never traded: no forecast covered its costs."
    low, high = figures["sharpe_interval"]
    meaning = "That is more than luck explains." if low > 0 else "That is no evidence of an edge."
    if high < 0:
        meaning = "It loses more than bad luck explains."
    return f"Buying and holding turned 1 into {holding}. After costs, the strategy turned it into {ours}. {meaning}"


def _rows(names: dict[str, tuple[str, str]], *columns: dict[str, Any]) -> str:
    def cell(figures: dict[str, Any], name: str, style: str) -> str:
        bounds = figures.get(f"{name}_interval")
        spread = f" <small>{bounds[0]:{style}} to {bounds[1]:{style}}</small>" if bounds else ""
        return f"<td>{figures[name]:{style}}{spread}</td>"

    return "".join(
        f"<tr><th>{title}</th>{''.join(cell(figures, name, style) for figures in columns)}</tr>"
        for name, (title, style) in names.items()
    )


def _chart(curves: dict[str, pd.Series], simulated: bool) -> str:
    traces: list[dict[str, Any]] = []
    for (name, equity), colour in zip(curves.items(), ("#1f5fbf", "#9aa0a6"), strict=True):
        shared: dict[str, Any] = {
            "x": pd.DatetimeIndex(equity.index).strftime("%Y-%m-%d %H:%M").tolist(),
            "name": f"{name} (simulated)" if simulated else name,
            "legendgroup": name,
            "line": {"color": colour, "width": 1.4},
        }
        traces.append(shared | {"y": equity.round(5).tolist()})
        traces.append(shared | {"y": (-drawdown(equity)).round(4).tolist(), "yaxis": "y2", "showlegend": False})
    layout = {
        "height": 520,
        "margin": {"t": 10, "r": 10, "b": 30},
        "hovermode": "x unified",
        "legend": {"orientation": "h", "y": 1.08},
        "xaxis": {"anchor": "y2"},
        "yaxis": {"title": {"text": "Equity (log scale)"}, "type": "log", "domain": [0.32, 1]},
        "yaxis2": {"title": {"text": "Drawdown"}, "tickformat": ".0%", "domain": [0, 0.26]},
    }
    figure = {"data": traces, "layout": layout}
    return to_html(
        figure, {"displaylogo": False}, include_plotlyjs=True, full_html=False, validate=False, div_id="chart"
    )
