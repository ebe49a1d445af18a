"""Commands on text: finetune, evaluate and score."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, Zone, show
from hojae.data.errors import InputError
from hojae.data.text import one_line
from hojae.finetune.settings import DEFAULT_BASE, FinetuneSettings
from hojae.hub.flags import PushToHub
from hojae.training.flags import LearningRate, Precision, Seed, Threads

Model = Annotated[str | None, Option(help="A classifier's folder or hub id.  [default: the default model]")]


def finetune(
    files: Annotated[list[Path], Argument(help="Tables with a title and a label.")],
    out: Annotated[Path, Option(help="The folder for the classifier.")],
    base: Annotated[str, Option(help="An encoder's folder or hub id.")] = DEFAULT_BASE,
    epochs: Annotated[int | None, Option(help="Passes over the text.  [default: 4, or more for few rows]")] = None,
    label_smoothing: Annotated[float, Option(help="Makes the model less sure.")] = FinetuneSettings.label_smoothing,
    learning_rate: LearningRate = None,
    batch_size: Annotated[int, Option(help="Texts in a step.")] = FinetuneSettings.batch_size,
    precision: Precision = FinetuneSettings.precision,
    threads: Threads = None,
    seed: Seed = FinetuneSettings.seed,
    tz: Zone = None,
    push_to_hub: PushToHub = None,
    as_json: AsJson = False,
) -> None:
    """Train a bullish/bearish/neutral classifier.

    \b
    Example: hojae finetune labelled.xlsx --out classifier
    """
    figures = hojae.finetune_classifier(
        files,
        out,
        base=base,
        tz=tz,
        push_to_hub=push_to_hub,
        epochs=epochs,
        label_smoothing=label_smoothing,
        learning_rate=learning_rate,
        batch_size=batch_size,
        precision=precision,
        threads=threads,
        seed=seed,
    )
    show(figures, as_json)


def evaluate(
    file: Annotated[Path, Argument(help="A table with a title and a label.")],
    model: Model = None,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Measure a classifier on labelled text.

    In the confusion matrix, each line is a true label.

    \b
    Example: hojae evaluate test.csv --model classifier
    """
    show(hojae.evaluate(file, model, tz=tz), as_json)


def score(
    texts: Annotated[list[str] | None, Argument(help="Headlines; put -- before one that starts with a dash.")] = None,
    file: Annotated[Path | None, Option(help="A table with a title column, and perhaps a body.")] = None,
    model: Model = None,
    out: Annotated[Path | None, Option(help="Write the rows here, in the format that the name ends in.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score texts, or each row of a file.

    \b
    Example: hojae score "비트코인, 저항선 뚫고 급등"
    Example: hojae score --file news.csv --out scored.xlsx
    """
    if bool(texts) == bool(file):
        raise InputError("give either texts or --file")
    if texts and not out:  # without a table, pandas need not be imported
        sentiment = hojae.Sentiment.load(model)
        show_scores([{"title": text, **sentiment(text)._asdict()} for text in texts], as_json)
        return

    import pandas as pd

    from hojae.data.writers import to_records

    scored = hojae.score_file(file or pd.DataFrame({"title": texts}), out, model=model)
    if out:
        show({"rows": len(scored), "out": str(out)}, as_json)
    else:
        show_scores(to_records(scored), as_json)


def show_scores(rows: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        show({"scores": rows}, as_json)
        return
    for row in rows:
        verdict = f"{row['label']}  {row['score']:+.2f}" if row["label"] else "(no text)"
        print(f"{verdict}  {one_line(str(row['title'] or ''))}")
