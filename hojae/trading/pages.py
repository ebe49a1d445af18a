"""What the reports share: the page around them, their tables and their lists. All text is escaped here."""

from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from typing import Any


def page(template: Path, texts: dict[str, str], **markup: str) -> str:
    """Fill in a report's template. `texts` holds its title among the rest."""
    escaped = {name: escape(text) for name, text in texts.items()}
    body, frame = (Template(path.read_text("utf-8")) for path in (template, Path(__file__).with_suffix(".html")))
    return frame.substitute(escaped, body=body.substitute(escaped, **markup))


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
