"""The command behind both `hojae pretrain` and `accelerate launch -m hojae.pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hojae.data.command import AsJson, show
from hojae.hub.flags import PushToHub
from hojae.pretrain.settings import MODEL_TYPES, SIZES
from hojae.pretrain.settings import PretrainSettings as Defaults
from hojae.pretrain.tokenizer.settings import KINDS
from hojae.training.flags import Accumulate, BatchSize, Config, LearningRate, Precision, Restart, Seed, Threads

_TOKENIZER = f"{', '.join(KINDS)}, or a folder from `hojae corpus tokenizer`.  [default: the arch's, or --from's own]"


def pretrain(
    corpus: Annotated[Path, Option(help="A folder from `hojae corpus build`.")],
    out: Annotated[Path, Option(help="The folder for the encoder.")],
    arch: Annotated[str | None, Option(help=f"{', '.join(MODEL_TYPES)}  [default: bert]")] = None,
    size: Annotated[str | None, Option(help=f"{', '.join(SIZES)}  [default: tiny]")] = None,
    base: Annotated[str | None, Option("--from", help="An encoder to continue: a folder or a hub id.")] = None,
    steps: Annotated[int, Option(help="Optimiser steps.")] = Defaults.steps,
    config: Config = None,
    tokenizer: Annotated[str | None, Option(help=_TOKENIZER)] = None,
    vocab_size: Annotated[int, Option(help="The most pieces to learn.")] = Defaults.vocab_size,
    length: Annotated[int | None, Option(help="Tokens in a row.  [default: by the model's size]")] = None,
    mask_rate: Annotated[float, Option(help="The share of pieces to predict.")] = Defaults.mask_rate,
    dropout: Annotated[float, Option(help="Helps when a small corpus is read many times.")] = Defaults.dropout,
    learning_rate: LearningRate = None,
    warmup: Annotated[float, Option(help="The share of the steps over which the rate rises.")] = Defaults.warmup,
    batch_size: BatchSize = None,
    accumulate: Accumulate = Defaults.accumulate,
    precision: Precision = Defaults.precision,
    compile: Annotated[bool | None, Option(help="Use torch.compile.  [default: on a recent GPU]")] = None,
    threads: Threads = None,
    seed: Seed = Defaults.seed,
    save_every: Annotated[int | None, Option(help="Steps between checkpoints.  [default: about a tenth]")] = None,
    held_out_tokens: Annotated[int, Option(help="The most to take the loss on.")] = Defaults.held_out_tokens,
    restart: Restart = False,
    track: Annotated[list[str] | None, Option(help="tensorboard, or another of Accelerate's trackers.")] = None,
    push_to_hub: PushToHub = None,
    as_json: AsJson = False,
) -> None:
    """Pretrain an encoder on a corpus. Run it again to resume.

    \b
    Example: accelerate launch -m hojae.pretrain --corpus corpus --arch bert --steps 1000 --out encoder
    Example: hojae pretrain --corpus corpus --from FacebookAI/xlm-roberta-base --tokenizer unigram --out encoder
    """
    track = track or []
    options = {name: value for name, value in locals().items() if name not in ("config", "as_json")}
    from hojae.pretrain.train import pretrain_encoder

    show(pretrain_encoder(**options), as_json)
