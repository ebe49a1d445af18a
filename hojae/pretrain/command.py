"""The command behind both `hojae pretrain` and `accelerate launch -m hojae.pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hojae.data.command import AsJson, show
from hojae.pretrain.settings import MODEL_TYPES, SIZES
from hojae.pretrain.settings import PretrainSettings as Defaults
from hojae.pretrain.tokenizer.settings import KINDS
from hojae.training.flags import BatchSize, LearningRate, Precision, Seed, Threads


def pretrain(
    corpus: Annotated[Path, Option(help="A folder from `hojae corpus build`.")],
    out: Annotated[Path, Option(help="The folder for the encoder.")],
    arch: Annotated[str, Option(help=", ".join(MODEL_TYPES))] = Defaults.arch,
    size: Annotated[str, Option(help=", ".join(SIZES))] = Defaults.size,
    steps: Annotated[int, Option(help="Optimiser steps.")] = Defaults.steps,
    tokenizer: Annotated[
        str | None,
        Option(
            help=f"{', '.join(KINDS)}, or a folder from `hojae corpus tokenizer`.  [default: the arch's usual kind]"
        ),
    ] = None,
    vocab_size: Annotated[int, Option(help="The most pieces to learn.")] = Defaults.vocab_size,
    mask_rate: Annotated[float, Option(help="The share of pieces to predict.")] = Defaults.mask_rate,
    dropout: Annotated[float, Option(help="Helps when a small corpus is read many times.")] = Defaults.dropout,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    precision: Precision = Defaults.precision,
    threads: Threads = None,
    seed: Seed = Defaults.seed,
    as_json: AsJson = False,
) -> None:
    """Pretrain a tokenizer and an encoder on a corpus.

    \b
    Example: accelerate launch -m hojae.pretrain --corpus corpus --arch bert --steps 1000 --out encoder
    """
    from hojae.pretrain.train import pretrain_encoder

    figures = pretrain_encoder(
        corpus,
        out,
        arch=arch,
        size=size,
        steps=steps,
        tokenizer=tokenizer,
        vocab_size=vocab_size,
        mask_rate=mask_rate,
        dropout=dropout,
        learning_rate=learning_rate,
        batch_size=batch_size,
        precision=precision,
        threads=threads,
        seed=seed,
    )
    show(figures, as_json)
