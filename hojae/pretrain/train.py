"""From a corpus to a stock transformers encoder."""

import math
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hojae.corpus.shards import check_corpus
from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, PathLike, as_path, check_replaceable, digest, new_folder, read_json
from hojae.data.terminal import say
from hojae.encoder.checkpoints import save
from hojae.encoder.forward import can_pack
from hojae.encoder.heads import MaskedWords
from hojae.encoder.packing import Batch
from hojae.hub.cards import Provenance, describe
from hojae.hub.publish import check_can_publish, push_trained
from hojae.pretrain.batches import Batches
from hojae.pretrain.rows import Rows
from hojae.pretrain.settings import PretrainSettings
from hojae.pretrain.start import Start
from hojae.pretrain.vocabulary import Vocabulary
from hojae.training.loop import Loop, Report
from hojae.training.tracking import METRICS, History, check_trackers, tracking
from hojae.training.unfinished import CHECKPOINT, unfinished_of, unfinished_run

_HELD_OUT_MASK_RATE = 0.15  # whatever the run's own, so that losses compare
_STEPS_PER_HELD_OUT_BATCH = 3  # which costs a third of a step, so that reports take a tenth of the time at most


def pretrain_encoder(
    corpus: PathLike, out: PathLike, *, restart: bool = False, push_to_hub: str | None = None, **options: Any
) -> dict[str, Any]:
    """Train an encoder on a corpus, save it to `out`, and return the figures. A run that was stopped goes on.

    `options` are the fields of `PretrainSettings`: arch, size, steps and so on.
    """
    settings, corpus, out = PretrainSettings(**options), as_path(corpus), as_path(out)
    check_trackers(settings.track)
    check_replaceable(out, "encoder")
    check_corpus(corpus)
    if not any(corpus.glob("validation-*.parquet")):
        raise InputError(f"{corpus} has no document to hold out; build it from two or more")
    loop = Loop(settings)
    if push_to_hub and loop.is_main:
        check_can_publish(push_to_hub)
    torch.manual_seed(settings.seed)
    start, base = Start(settings), settings.base
    settings = replace(start.settings, precision=loop.precision, compile=loop.compiles)
    identity = loop.identity(settings) | {"the corpus's hash": digest(corpus / MANIFEST)[:12]}

    with unfinished_run(out, identity, restart) if loop.is_main else nullcontext():
        work = unfinished_of(out)
        if loop.is_main and not (work / "rows").exists():
            with new_folder(work / "rows", "rows") as folder:
                start.write_rows(corpus, folder)
        loop.accelerator.wait_for_everyone()
        if not (work / "rows").exists():
            raise InputError(f"this machine cannot see {work}; put --out on storage that all share")
        tokenizer = start.tokenizer(work / "rows")
        vocabulary = Vocabulary.of(tokenizer)
        train, validation = (Rows(work / "rows" / split, start.length) for split in ("train", "validation"))
        model, notes = start.model(tokenizer, np.where(vocabulary.is_ordinary, train.counts, -1))
        if not can_pack(model.config):
            notes.append(
                "This variant ran through transformers' own forward pass, where texts in a row see each other."
            )
        for note in notes if loop.is_main else ():
            say(note)
        with tracking(loop.accelerator, settings.track, out, asdict(settings)):
            figures = _train(loop, start, MaskedWords(model), vocabulary, train, validation, work)
        loop.accelerator.wait_for_everyone()
        if loop.is_main:
            with new_folder(out, "encoder") as folder:
                shutil.copy(work / METRICS, folder)
                save(folder, model, tokenizer)
                summary, provenance = " ".join([start.summary, *notes]), Provenance.of(corpus) | start.provenance
                data = {"corpus": corpus.resolve().name, **_size_of(corpus)}
                describe(folder, "encoder", summary, provenance, asdict(settings), figures, data=data, base_model=base)
    return figures | push_trained(out, push_to_hub) if push_to_hub and loop.is_main else figures


def _size_of(corpus: Path) -> dict[str, Any]:
    report = read_json(corpus / "report.json") if (corpus / "report.json").exists() else {}
    return {name: report[name] for name in ("documents", "characters", "crypto_share") if name in report}


def _train(
    loop: Loop, start: Start, network: MaskedWords, vocabulary: Vocabulary, train: Rows, validation: Rows, work: Path
) -> dict[str, Any]:
    settings, history = start.settings, History(work, loop.accelerator)
    batches = Batches(train, vocabulary, start.batch_size, settings.mask_rate, settings.seed)
    held_out = Batches(validation, vocabulary, start.batch_size, _HELD_OUT_MASK_RATE, 0).once(
        math.ceil(settings.held_out_tokens / start.length)
    )
    counts = train.counts * vocabulary.is_ordinary
    ordinary_share = float(counts.sum() / (train.counts.sum() - train.counts[vocabulary.pad]))
    if not (work / CHECKPOINT).exists():
        history.add(0, {"held_out_loss": loop.mean_loss(network, held_out)})

    least = _STEPS_PER_HELD_OUT_BATCH * len(held_out) // (settings.accumulate * loop.processes)
    every = settings.save_every or min(max(settings.steps // 10, 10, least), 1_000)
    for report in loop.train(network, batches, settings.steps, start.learning_rate, every, work / CHECKPOINT):
        line = _line(report, loop.mean_loss(network, held_out), ordinary_share, settings.steps)
        history.add(report.step, line)
        if loop.is_main:
            say(
                f"step {report.step}: loss {report.loss:.3f}, held-out {line['held_out_loss']:.3f} "
                f"(perplexity {line['perplexity']:,.1f}), {line['tokens_per_second']:,.0f} tokens/s, "
                f"{timedelta(seconds=round(line['seconds_left']))} left"
            )
    return {
        **{name: line[name] for name in ("held_out_loss", "perplexity", "tokens", "tokens_per_second", "masked_share")},
        "untrained_loss": history.lines[0]["held_out_loss"],
        "unigram_loss": _unigram_loss(counts, held_out),
        "epochs": report.tokens * ordinary_share / int(counts.sum()),
        "vocab_size": len(vocabulary),
        "parameters": network.model.num_parameters(),
        "precision": loop.precision,
        "processes": loop.processes,
        "threads": torch.get_num_threads(),
    }


def _line(report: Report, held_out_loss: float, ordinary_share: float, steps: int) -> dict[str, float]:
    return {
        "loss": report.loss,
        "held_out_loss": held_out_loss,
        "perplexity": math.exp(min(held_out_loss, 100)),
        "learning_rate": report.learning_rate,
        "masked_share": report.targets / (report.tokens * ordinary_share),
        "tokens": report.tokens,
        "seconds": report.seconds,
        "tokens_per_second": report.tokens / report.seconds,
        "seconds_left": report.seconds * (steps / report.step - 1),
    }


def _unigram_loss(counts: np.ndarray, held_out: Sequence[Batch]) -> float:
    """The baseline: the loss of guessing each piece by its frequency, without a look at the context."""
    targets = torch.cat([batch.targets for batch in held_out]).numpy()
    return float(-np.log((counts + 1) / (counts + 1).sum())[targets].sum() / max(len(targets), 1))
