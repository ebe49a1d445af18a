"""Commands that make and measure classifiers: finetune, distill and evaluate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.cli.score import Device, Model, ModelLabels
from hojae.data.command import AsJson, Zone, show
from hojae.data.labels import EXAMPLE_MAP
from hojae.finetune.settings import DEFAULT_BASE
from hojae.finetune.settings import DistillSettings as Student
from hojae.finetune.settings import FinetuneSettings as Defaults
from hojae.hub.flags import PushToHub
from hojae.training.flags import Accumulate, Config, LearningRate, Precision, Restart, Seed, Threads

Labels = Annotated[str | None, Option(help=f"What the file's labels mean, if they are numbers: {EXAMPLE_MAP}.")]
TextsInBatch = Annotated[int, Option(help="Texts in a batch, on each process.")]


def finetune(
    files: Annotated[list[Path], Argument(help="Tables with a title and a label.")],
    out: Annotated[Path, Option(help="The folder for the classifier.")],
    base: Annotated[str, Option(help="An encoder's folder or hub id, or `default` for that model.")] = DEFAULT_BASE,
    labels: Labels = None,
    config: Config = None,
    epochs: Annotated[int | None, Option(help="The most passes.  [default: 4, or more for few rows]")] = None,
    validation: Annotated[float, Option(help="The share held out, to stop on and to calibrate.")] = Defaults.validation,
    frozen_layers: Annotated[int, Option(help="Lowest layers to leave as they are.")] = Defaults.frozen_layers,
    label_smoothing: Annotated[float, Option(help="Makes the model less sure.")] = Defaults.label_smoothing,
    neutral_bias: Annotated[float, Option(help="Added to neutral's logit at the end.")] = Defaults.neutral_bias,
    learning_rate: LearningRate = None,
    batch_size: TextsInBatch = Defaults.batch_size,
    accumulate: Accumulate = Defaults.accumulate,
    precision: Precision = Defaults.precision,
    threads: Threads = None,
    seed: Seed = Defaults.seed,
    restart: Restart = False,
    tz: Zone = None,
    push_to_hub: PushToHub = None,
    as_json: AsJson = False,
) -> None:
    """Train a bullish/bearish/neutral classifier. Run it again to resume.

    \b
    Example: hojae finetune labelled.xlsx --out classifier
    Example: accelerate launch -m hojae finetune labelled.xlsx --base encoder --out classifier
    """
    options = {name: value for name, value in locals().items() if name not in ("config", "as_json")}
    show(hojae.finetune_classifier(**options), as_json)


def distill(
    model: Annotated[str, Argument(help="The teacher: a classifier's folder or hub id, or `default`.")],
    texts: Annotated[list[Path], Argument(help="Tables, text files or corpora like what you will score; no labels.")],
    out: Annotated[Path, Option(help="The folder for the student.")],
    exclude: Annotated[list[Path] | None, Option(help="A table of test text to keep out.")] = None,
    base: Annotated[str | None, Option(help="What to cut the student from.  [default: a narrow teacher]")] = None,
    model_labels: ModelLabels = None,
    layers: Annotated[int, Option(help="Layers to keep.")] = Student.layers,
    vocab_size: Annotated[int, Option(help="The most pieces to keep.")] = Student.vocab_size,
    steps: Annotated[int, Option(help="Optimiser steps.")] = Student.steps,
    learning_rate: Annotated[float, Option(help="The peak rate.")] = Student.learning_rate,
    batch_size: TextsInBatch = Student.batch_size,
    precision: Precision = Student.precision,
    threads: Threads = None,
    seed: Seed = Student.seed,
    tz: Zone = None,
    push_to_hub: PushToHub = None,
    as_json: AsJson = False,
) -> None:
    """Make a small, fast copy of a classifier.

    \b
    Example: hojae distill classifier news.csv --exclude test.csv --out student
    """
    exclude = exclude or []
    options = {name: value for name, value in locals().items() if name != "as_json"}
    show(hojae.distill(**options), as_json)


def evaluate(
    file: Annotated[Path, Argument(help="A table with a title and a label.")],
    model: Model = None,
    labels: Labels = None,
    model_labels: ModelLabels = None,
    device: Device = "auto",
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Measure a classifier on labelled text.

    In the confusion matrix, each line is a true label.

    \b
    Example: hojae evaluate test.csv --model classifier
    """
    show(hojae.evaluate(file, model, labels=labels, tz=tz, model_labels=model_labels, device=device), as_json)
