"""From a corpus to a stock transformers encoder."""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from hojae.corpus.shards import read_split
from hojae.data.errors import InputError
from hojae.data.storage import PathLike, as_path, check_intact
from hojae.data.terminal import say
from hojae.encoder.checkpoints import save
from hojae.encoder.heads import MaskedWords
from hojae.encoder.packing import Batch
from hojae.hub.cards import Provenance, describe
from hojae.pretrain.batches import Batcher
from hojae.pretrain.models import new_model
from hojae.pretrain.settings import SIZES, USUAL_TOKENIZERS, PretrainSettings
from hojae.pretrain.tokenizer.rules import word_starts
from hojae.pretrain.tokenizer.run import learn_tokenizer, open_tokenizer, save_tokenizer
from hojae.pretrain.tokenizer.settings import CLS, KINDS, SEP, TokenizerSettings
from hojae.pretrain.tokens import Passages
from hojae.training.loop import Loop

_HELD_OUT_ROWS = 512


def pretrain_encoder(corpus: PathLike, out: PathLike, **options: Any) -> dict[str, Any]:
    """Train a tokenizer and an encoder on a corpus, save them to `out`, and return the figures.

    `options` are the fields of `PretrainSettings`: arch, size, steps and so on.
    """
    settings, corpus = PretrainSettings(**options), as_path(corpus)
    name = settings.tokenizer or USUAL_TOKENIZERS[settings.arch]
    given, inherited = _given_tokenizer(name)
    check_intact(corpus, "corpus", "*.parquet")
    if not any(corpus.glob("validation-*.parquet")):
        raise InputError(f"{corpus} has no document to hold out; build it from two or more")
    size, loop = SIZES[settings.size], Loop(settings)
    rate, batch_size = settings.learning_rate or size.learning_rate, settings.batch_size or size.batch_size
    settings = replace(settings, tokenizer=name, learning_rate=rate, batch_size=batch_size, precision=loop.precision)

    with loop.output(as_path(out), "encoder") as folder:
        scratch = folder / "tokens"
        if loop.is_main:
            chosen = given or learn_tokenizer(corpus, TokenizerSettings(kind=str(name), vocab_size=settings.vocab_size))
            _write_tokens(corpus, scratch, chosen, size.length)
        loop.accelerator.wait_for_everyone()
        tokenizer = PreTrainedTokenizerFast.from_pretrained(scratch, model_max_length=size.length)
        train = Passages(scratch / "train")
        batcher = Batcher(size.length, batch_size, settings.mask_rate, word_starts(tokenizer.backend_tokenizer))
        held_out = list(islice(batcher.once(Passages(scratch / "validation")), math.ceil(_HELD_OUT_ROWS / batch_size)))

        torch.manual_seed(settings.seed)
        network = MaskedWords(new_model(settings, len(tokenizer)))
        history = [{"step": 0, "held_out_loss": loop.mean_loss(network, held_out)}]
        report_every = min(max(settings.steps // 10, 10), 1_000)
        for report in loop.train(network, batcher.endless(train, settings.seed), settings.steps, rate, report_every):
            loss = loop.mean_loss(network, held_out)
            history.append(asdict(report) | {"held_out_loss": loss})
            if loop.is_main:
                say(f"step {report.step}: loss {report.loss:.3f}, held-out {loss:.3f}")

        figures = {
            "held_out_loss": loss,
            "untrained_loss": history[0]["held_out_loss"],
            "unigram_loss": _unigram_loss(train.counts(len(tokenizer)), held_out),
            "tokens": report.tokens,
            "tokens_per_second": report.tokens / report.seconds,
            "vocab_size": len(tokenizer),
            "parameters": network.model.num_parameters(),
            "precision": loop.precision,
            "processes": loop.processes,
            "threads": torch.get_num_threads(),
        }
        loop.accelerator.wait_for_everyone()
        if loop.is_main:
            shutil.rmtree(scratch)
            (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in history))
            save(folder, network.model, tokenizer)
            summary = f"A {settings.size} {settings.arch} encoder, pretrained by masking whole words."
            describe(folder, "encoder", summary, Provenance.of(corpus) | inherited, asdict(settings), figures)
    return figures


def _given_tokenizer(name: PathLike) -> tuple[Tokenizer | None, Provenance]:
    """The tokenizer in a folder. A kind has none yet, and adds no text to the corpus's."""
    if name in KINDS:
        return None, Provenance()
    if not as_path(name).is_dir():
        raise InputError(
            f"tokenizer is {str(name)!r}; choose one of {', '.join(KINDS)}, or a folder from `hojae corpus tokenizer`"
        )
    return open_tokenizer(as_path(name))


def _write_tokens(corpus: Path, folder: Path, tokenizer: Tokenizer, length: int) -> None:
    say("Tokenising the corpus")
    folder.mkdir()
    save_tokenizer(folder, tokenizer)
    for split in ("train", "validation"):
        Passages.write(folder / split, read_split(corpus, split), tokenizer, length)


def _unigram_loss(counts: np.ndarray, held_out: Sequence[Batch]) -> float:
    """The baseline: the loss of guessing each piece by its frequency, without a look at the context."""
    counts[[CLS, SEP]] = 0
    targets = torch.cat([batch.targets for batch in held_out]).numpy()
    return float(-np.log((counts + 1) / (counts + 1).sum())[targets[targets >= 0]].mean())
