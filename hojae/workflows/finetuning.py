"""`hojae finetune`: from labelled files to a classifier."""

from collections.abc import Sequence
from typing import Any

from hojae.data.formats import Source, as_list
from hojae.data.labels import LabelMap
from hojae.data.storage import PathLike, as_path, check_replaceable
from hojae.data.terminal import say
from hojae.finetune.examples import Examples
from hojae.finetune.settings import DEFAULT_BASE, FinetuneSettings
from hojae.workflows.default_model import or_default

_FEW = 3_000  # texts; on 2,261 real headlines the plain encoder still ends well behind the default model


def finetune_classifier(
    files: Source | Sequence[Source],
    out: PathLike,
    *,
    base: PathLike = DEFAULT_BASE,
    labels: LabelMap | None = None,
    tz: str | None = None,
    restart: bool = False,
    push_to_hub: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train `base` on the files; save it to `out` and return the figures. A stopped run goes on.

    `base` is a folder, a hub id, or "default" for the default model, which suits a small file.
    `options` are the fields of `FinetuneSettings`: epochs, learning_rate and so on.
    `labels` says what the files' own labels mean, if they are numbers: {0: "neutral", 1: "bullish", 2: "bearish"}.
    `push_to_hub` names a private hub repository for the result.
    """
    settings, examples = FinetuneSettings(**options), Examples.read(as_list(files), tz, labels)
    check_replaceable(as_path(out), "classifier")
    if base == DEFAULT_BASE and len(examples.rows) < _FEW:
        say("For crypto news, so few texts go much further with --base default, which starts from the default model")
    from hojae.finetune.train import train_classifier  # slow to import, so mistakes are refused first

    return train_classifier(examples, as_path(out), or_default(base), settings, restart, push_to_hub)
