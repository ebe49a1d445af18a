"""The execution study in words, and as one HTML file that opens offline."""

from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from hojae.trading.execution.charts import NAMES
from hojae.trading.execution.settings import BASIS_POINTS, ExecutionSettings
from hojae.trading.pages import page, rows

_COLUMNS = {
    "reward": "Reward",
    "price_advantage": "Price advantage",
    "price_advantage_selling": "On sales alone",
    "gain_loss_ratio": "Gain-loss ratio",
}
_HEADLINES = {
    "yes": "The student beats TWAP.",
    "no": "The student does worse than TWAP.",
    "unproven": "The student is not shown to beat TWAP.",
}


def verdict(figures: dict[str, Any]) -> str:
    return f"{_HEADLINES[_answer(figures['over_twap'])]} {_reasons(figures)}"


def report(figures: dict[str, Any], settings: ExecutionSettings, **charts: str) -> str:
    first, last = (pd.Timestamp(figures[name]) for name in ("tested_from", "tested_until"))
    answer, saved = _answer(figures["over_twap"]), figures["saved_policy"]
    texts = {
        "title": f"Working an order over {settings.minutes} minutes",
        "period": f"Tested from {first:%Y-%m-%d} to {last:%Y-%m-%d}, UTC · {figures['orders']:,} orders · "
        f"{settings.seeds} seed{'s' * (settings.seeds > 1)} · {settings.teacher} teacher",
        "answer": answer,
        "headline": _HEADLINES[answer],
        "reasons": _reasons(figures),
        "saved": f"It is the student of seed {saved['seed']}, the best on the validation days. In the test its "
        f"reward was {_points(saved, 'reward')}. It is used only if you name this folder with --work.",
    }
    parts = {
        "Later days": (figures["later_days"], figures["trained_symbols"]),
        "Symbols not trained on, on the same days": (figures["other_symbols"], figures["held_out_symbols"]),
    }
    tables = "".join(_table(title, *part) for title, part in parts.items() if part[0])
    return page(Path(__file__).with_suffix(".html"), texts, tables=tables, **charts)


def _answer(lead: dict[str, Any]) -> str:
    low, high = lead["reward_interval"]
    return "yes" if low > 0 else "no" if high < 0 else "unproven"


def _reasons(figures: dict[str, Any]) -> str:
    advantage, reward = (_points(figures["over_twap"], name) for name in ("price_advantage", "reward"))
    sentences = [f"Its price advantage is {advantage}; counting impact, its reward less TWAP's is {reward}."]
    if added := figures["distillation"]:
        sentences.append(f"Distillation added {_points(added, 'reward')} to the same student without a teacher.")
    if (share := figures["teacher_share_of_bound"]) is not None:
        sentences.append(f"The teacher, which sees the future, earned {share:.0%} of the exact bound.")
    return " ".join(sentences)


def _points(figures: dict[str, Any], name: str) -> str:
    value, low, high = (number * BASIS_POINTS for number in (figures[name], *figures[f"{name}_interval"]))
    return f"{value:+z.2f} bp ({low:+z.2f} to {high:+z.2f})"


def _table(title: str, figures: dict[str, Any], symbols: list[str]) -> str:
    lines: dict[str, dict[str, Any]] = {NAMES[method]: {} for method in figures["reward"]}
    for name in _COLUMNS:
        scale = 1 if name == "gain_loss_ratio" else BASIS_POINTS
        for method, value in figures[name].items():
            spread = [end * scale for end in figures[f"{name}_interval"][method] or (0, 0)]
            lines[NAMES[method]] |= {name: value and value * scale, f"{name}_interval": spread}
    head = "".join(f"<th>{column}</th>" for column in ("", *_COLUMNS.values()))
    body = rows(lines, dict.fromkeys(_COLUMNS, "+z.2f") | {"gain_loss_ratio": ".2f"})
    return (
        f"<h2>{title}</h2><p>{escape(', '.join(symbols))}</p>"
        f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )
