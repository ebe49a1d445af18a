"""From labelled files to a stock transformers classifier."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hojae.data.errors import InputError
from hojae.data.formats import Source, as_list
from hojae.data.readers import read_labelled
from hojae.data.storage import PathLike, as_path, read_json
from hojae.data.text import LABEL_SPELLINGS, LABELS
from hojae.encoder.checkpoints import Checkpoint, load_classifier, save
from hojae.encoder.heads import Classes
from hojae.finetune.batches import endless
from hojae.finetune.overlap import record, text_hashes, trained_on
from hojae.finetune.settings import DEFAULT_BASE, FinetuneSettings
from hojae.finetune.starter import STARTER_FILES
from hojae.hub.cards import Provenance, describe, public_name
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish, push_trained
from hojae.inference.texts import encode_texts
from hojae.training.loop import Loop

_EPOCHS, _FEWEST_STEPS, _MOST_EPOCHS = 4, 100, 20
_LEAST_LIMIT = 64  # tokens


def finetune_classifier(
    files: Source | Sequence[Source],
    out: PathLike,
    *,
    base: PathLike = DEFAULT_BASE,
    tz: str | None = None,
    push_to_hub: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train `base`, a folder or a hub id, on every row of the files; save it to `out` and return the figures.

    `options` are the fields of `FinetuneSettings`: epochs, learning_rate and so on.
    `push_to_hub` names a private hub repository for the result.
    """
    settings = FinetuneSettings(**options)
    labelled, provenance, data = _read(as_list(files), tz)
    if push_to_hub is not None:
        check_can_publish(push_to_hub)
    labels = labelled.label.map(LABELS.index).to_numpy(np.int64)
    loop = Loop(settings)

    with loop.output(as_path(out), "classifier") as folder:
        source = model_folder(base)
        torch.manual_seed(settings.seed)
        checkpoint = _load_base(source, str(base))
        steps_per_epoch = math.ceil(len(labelled) / settings.batch_size / loop.processes / settings.accumulate)
        epochs = settings.epochs or min(max(_EPOCHS, math.ceil(_FEWEST_STEPS / steps_per_epoch)), _MOST_EPOCHS)
        # 1e-4 at width 384, 3.5e-5 at 768 and 2.3e-5 at 1024: wider encoders diverge sooner.
        rate = settings.learning_rate or 1e-4 * (384 / max(checkpoint.model.config.hidden_size, 128)) ** 1.5
        settings = replace(settings, epochs=epochs, learning_rate=rate, precision=loop.precision)

        pairs = zip(labelled.title, labelled.body, strict=True)
        texts = list(filter(None, encode_texts(checkpoint.plain_tokenizer(), pairs)))  # the reader lets no empty row by
        batches = endless(checkpoint, texts, labels, settings.batch_size, settings.seed)
        # On input unlike any it has seen a classifier goes blind: one that knows headlines calls every article neutral.
        checkpoint.tokenizer.model_max_length = max(_LEAST_LIMIT, *map(len, texts))
        checkpoint.model.config.reads_bodies = bool(((labelled.title != "") & (labelled.body != "")).any())
        network = Classes(checkpoint.model, settings.label_smoothing)
        *_, last = loop.train(network, batches, epochs * steps_per_epoch, rate, steps_per_epoch)

        figures = {
            "texts": len(labelled),
            "steps": last.step,
            "token_limit": checkpoint.tokenizer.model_max_length,
            "reads_bodies": checkpoint.model.config.reads_bodies,
            "training_loss": last.loss,
            "seconds": last.seconds,
        }
        if loop.is_main:
            save(folder, checkpoint.model, checkpoint.tokenizer)
            record(folder, trained_on(source) | set(text_hashes(labelled)))
            summary = f"`{public_name(base)}`, fine-tuned to tell crypto news as bullish, bearish or neutral."
            if provenance.hindsight:
                summary += " It learned from hojae's starter set: invented news, model-written and model-labelled."
            provenance |= Provenance.of(source)
            describe(folder, "classifier", summary, provenance, asdict(settings), figures, data=data, base_model=base)
    if push_to_hub is not None and loop.is_main:
        figures |= push_trained(out, push_to_hub)
    return figures


def _read(files: list[Source], tz: str | None) -> tuple[pd.DataFrame, Provenance, dict[str, Any]]:
    """The rows, their dates, and for the card how many of each label came from each file."""
    if not files:
        raise InputError("there is nothing to train on; give a file of labelled text")
    tables = [read_labelled(file, tz) for file in files]
    labelled = pd.concat(tables, ignore_index=True)
    if missing := [label for label in LABELS if label not in set(labelled.label)]:
        raise InputError(f"no text is labelled {' or '.join(missing)}; a classifier needs examples of all three labels")
    starter = pd.concat(map(read_labelled, STARTER_FILES))
    # A real headline may equal a short starter item by chance, so a few matches prove nothing.
    hindsight = len(set(text_hashes(labelled)) & set(text_hashes(starter))) > 20
    dates = Provenance.of_times(labelled.time) if "time" in labelled else Provenance(undated=True)
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file, table in zip(files, tables, strict=True):
        counts["a DataFrame" if isinstance(file, pd.DataFrame) else as_path(file).name].update(table.label)
    data = {name: {label: rows[label] for label in LABELS} for name, rows in counts.items()}
    return labelled, replace(dates, hindsight=hindsight), data


def _load_base(source: Path, name: str) -> Checkpoint:
    checkpoint = load_classifier(
        source,
        id2label=dict(enumerate(LABELS)),
        label2id={label: number for number, label in enumerate(LABELS)},
        problem_type="single_label_classification",
    )
    model = checkpoint.model
    checkpoint.check_encoder(name)
    _reorder_head(model, read_json(source / "config.json").get("id2label", {}))
    # The vocabulary is most of a multilingual model. Left alone it costs nothing, and its languages stay aligned.
    model.get_input_embeddings().requires_grad_(False)
    return checkpoint


def _reorder_head(model: torch.nn.Module, names: dict[str, str]) -> None:
    """A base that already tells these three classes apart keeps what it knows, whatever its order."""
    ids = {LABEL_SPELLINGS.get(name.lower()): int(number) for number, name in names.items()}
    if len(names) == len(LABELS) and ids.keys() == set(LABELS):
        *_, output = (module for module in model.modules() if isinstance(module, torch.nn.Linear))
        for parameter in output.parameters():
            parameter.data = parameter.data[[ids[label] for label in LABELS]]
