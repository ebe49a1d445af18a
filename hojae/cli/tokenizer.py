"""`hojae corpus tokenizer`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, show
from hojae.pretrain.tokenizer.settings import KINDS, TokenizerSettings


def tokenizer(
    corpus: Annotated[Path, Argument(help="A folder from `hojae corpus build`.")],
    out: Annotated[Path, Option(help="The folder for the tokenizer.")],
    kind: Annotated[str, Option(help=", ".join(KINDS))] = TokenizerSettings.kind,
    vocab_size: Annotated[int, Option(help="The most pieces to learn.")] = TokenizerSettings.vocab_size,
    as_json: AsJson = False,
) -> None:
    """Train a tokenizer on a corpus, and measure it on the held-out split.

    \b
    Example: hojae corpus tokenizer corpus --kind unigram --out tokenizer
    """
    show(hojae.train_tokenizer(corpus, out, kind=kind, vocab_size=vocab_size), as_json)
