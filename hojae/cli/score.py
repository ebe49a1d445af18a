"""`hojae score`."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, show
from hojae.data.errors import InputError
from hojae.data.labels import EXAMPLE_MAP
from hojae.data.text import one_line

Model = Annotated[str | None, Option(help="A classifier's folder or hub id.  [default: the default model]")]
ModelLabels = Annotated[str | None, Option(help=f"What the model's labels mean, if it does not say: {EXAMPLE_MAP}.")]
Device = Annotated[str, Option(help="cpu, cuda, or auto for CUDA when there is one.")]


def score(
    texts: Annotated[list[str] | None, Argument(help="Headlines; put -- before one that starts with a dash.")] = None,
    file: Annotated[Path | None, Option(help="A table with a title column, and perhaps a body.")] = None,
    model: Model = None,
    out: Annotated[Path | None, Option(help="Write the rows here, in the format that the name ends in.")] = None,
    explain: Annotated[bool, Option("--explain", help="Show the words that drove each score.")] = False,
    model_labels: ModelLabels = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score texts, or each row of a file.

    \b
    Example: hojae score "비트코인, 저항선 뚫고 급등" --explain
    Example: hojae score --file news.csv --out scored.xlsx
    """
    if bool(texts) == bool(file):
        raise InputError("give either texts or --file")
    if texts and (named := next(filter(_names_a_file, texts), None)):
        raise InputError(f"{named} is a file, and its name is no headline; write --file {named}")
    if texts and not out:  # neither pandas nor a GPU is worth waking for a few texts
        from hojae.inference.explain import strongest

        sentiment = hojae.Sentiment.load(model, labels=model_labels, device="cpu" if device == "auto" else device)
        rows = [{"title": text, **sentiment(text)._asdict()} for text in texts]
        for row in rows if explain else ():
            row["words"] = strongest(sentiment.explain(row["title"]))
        show_scores(rows, as_json)
        return

    import pandas as pd

    from hojae.data.rendering import to_records
    from hojae.workflows.scoring import ScoredRows

    source = file or pd.DataFrame({"title": texts})
    options: dict[str, Any] = {"model": model, "explain": explain, "model_labels": model_labels, "device": device}
    if out:
        show(hojae.score_file(source, out, **options), as_json)
    else:
        show_scores((row for block in ScoredRows(source, **options) for row in to_records(block)), as_json)


def _names_a_file(text: str) -> bool:
    return bool(Path(text).suffix) and os.path.isfile(text)  # noqa: PTH113 (Path's raises on a long text)


def show_scores(rows: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    """Row by row, so that a file of any length can be piped."""
    for piece in _as_json(iter(rows)) if as_json else map(_as_lines, rows):
        print(piece, end="")


def _as_json(rows: Iterator[Mapping[str, Any]]) -> Iterator[str]:
    yield '{"scores": ['
    yield from (", " * bool(number) + json.dumps(row, default=str) for number, row in enumerate(rows))
    yield "]}\n"


def _as_lines(row: Mapping[str, Any]) -> str:
    verdict = f"{row['label']}  {row['score']:+z.2f}" if row["label"] else "(no text)"
    words = f"{'':16}{row['words']}\n" if row.get("words") else ""
    return f"{verdict}  {one_line(str(row['title'] or ''))}\n{words}"
