"""From labelled examples to a stock transformers classifier."""

import hashlib
import math
import shutil
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hojae.data.labels import LABELS
from hojae.data.storage import PathLike, new_folder
from hojae.encoder.checkpoints import Checkpoint, save
from hojae.encoder.heads import Classes
from hojae.finetune.base import freeze, known_order, load_base
from hojae.finetune.batches import Texts
from hojae.finetune.calibration import favour_neutral
from hojae.finetune.examples import Examples, class_weights, held_out
from hojae.finetune.overlap import record, text_hashes, trained_on
from hojae.finetune.settings import FinetuneSettings
from hojae.finetune.stopping import Validation
from hojae.hub.cards import Provenance, describe, public_name
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish, push_trained
from hojae.inference.texts import Reader
from hojae.training.loop import Loop
from hojae.training.tracking import METRICS
from hojae.training.unfinished import CHECKPOINT, unfinished_of, unfinished_run

_EPOCHS, _FEWEST_STEPS, _MOST_EPOCHS = 4, 100, 20
_STEPS_BETWEEN_LOOKS = 25, 1_000  # an epoch, within these bounds
_RATE_BY_WIDTH = (128, 256, 384, 768, 1024), (5e-4, 2e-4, 1e-4, 5e-5, 2e-5)  # wider encoders diverge sooner
_LEAST_LIMIT = 64  # tokens


def train_classifier(
    examples: Examples,
    out: Path,
    base: PathLike,
    settings: FinetuneSettings,
    restart: bool = False,
    push_to_hub: str | None = None,
) -> dict[str, Any]:
    is_held_out = held_out(examples.rows, settings.validation, settings.seed)
    loop = Loop(settings)
    if push_to_hub is not None and loop.is_main:
        check_can_publish(push_to_hub)
    identity = loop.identity(settings) | {"base": base, "the text's hash": _hash(examples.rows)}

    with unfinished_run(out, identity, restart) if loop.is_main else nullcontext():
        source, work = model_folder(base), unfinished_of(out)
        torch.manual_seed(settings.seed)
        checkpoint = load_base(source, str(base))
        freeze(checkpoint, settings.frozen_layers)
        if known_order(source):  # the further epochs that a new head needs on a small file would make it overconfident
            settings = replace(settings, epochs=settings.epochs or _EPOCHS)
        loop.accelerator.wait_for_everyone()
        settings, figures = _train(loop, settings, checkpoint, examples.rows, is_held_out, work)
        if loop.is_main:
            with new_folder(out, "classifier") as folder:
                favour_neutral(checkpoint.model, settings.neutral_bias)
                shutil.copy(work / METRICS, folder)
                save(folder, checkpoint.model, checkpoint.tokenizer)
                record(folder, trained_on(source) | set(text_hashes(examples.rows)))
                provenance = examples.provenance | Provenance.of(source)
                facts = _summary(base, provenance), provenance, asdict(settings), figures
                describe(folder, "classifier", *facts, data=examples.counts, base_model=base)
    loop.accelerator.wait_for_everyone()
    return figures | push_trained(out, push_to_hub) if push_to_hub is not None and loop.is_main else figures


def _train(
    loop: Loop,
    settings: FinetuneSettings,
    checkpoint: Checkpoint,
    rows: pd.DataFrame,
    is_held_out: np.ndarray,
    work: Path,
) -> tuple[FinetuneSettings, dict[str, Any]]:
    """The settings as they were worked out, and the figures."""
    pairs = list(zip(rows.title, rows.body, strict=True))
    tokenizer = checkpoint.plain_tokenizer(copy=False)
    texts = [text.encoding for text in Reader(tokenizer).read(pairs)]
    tokenizer.no_truncation()  # or the saved one would cut every text
    labels = rows.label.map(LABELS.index).to_numpy(np.int64)
    training, validating = (
        Texts(checkpoint, [texts[place] for place in np.flatnonzero(side)], labels[side], settings.batch_size)
        for side in (~is_held_out, is_held_out)
    )
    # On input unlike any it has seen a classifier goes blind: one that knows headlines calls every article neutral.
    checkpoint.tokenizer.model_max_length = max(_LEAST_LIMIT, *map(len, texts))
    checkpoint.model.config.reads_bodies = any(title and body for title, body in pairs)

    per_epoch = math.ceil((~is_held_out).sum() / settings.batch_size / loop.processes / settings.accumulate)
    epochs = settings.epochs or min(max(_EPOCHS, math.ceil(_FEWEST_STEPS / per_epoch)), _MOST_EPOCHS)
    rate = settings.learning_rate or float(np.interp(checkpoint.model.config.hidden_size, *_RATE_BY_WIDTH))
    network = Classes(checkpoint.model, class_weights(labels[~is_held_out]).tolist(), settings.label_smoothing)
    validation, every = Validation(loop, network, validating, work), int(np.clip(per_epoch, *_STEPS_BETWEEN_LOOKS))
    reports = loop.train(network, training.endless(settings.seed), epochs * per_epoch, rate, every, work / CHECKPOINT)
    with closing(reports):
        for last in reports:
            if validation.should_stop(last):
                break
    return replace(settings, epochs=epochs, learning_rate=rate, precision=loop.precision), {
        "texts": len(rows),
        "held_out_texts": int(is_held_out.sum()),
        "steps": last.step,
        "training_loss": last.loss,
        **validation.restore_best(),
        "token_limit": checkpoint.tokenizer.model_max_length,
        "reads_bodies": checkpoint.model.config.reads_bodies,
        "processes": loop.processes,
        "seconds": last.seconds,
    }


def _summary(base: PathLike, provenance: Provenance) -> str:
    summary = f"`{public_name(base)}`, fine-tuned to tell crypto news as bullish, bearish or neutral."
    if provenance.hindsight:
        summary += " It learned from hojae's starter set: invented news, model-written and model-labelled."
    return summary


def _hash(rows: pd.DataFrame) -> str:
    return hashlib.sha256(pd.util.hash_pandas_object(rows).to_numpy().tobytes()).hexdigest()[:12]
