"""Contrastive tuning of an embedder: a title is to find its own body among those of its batch.

A text with no partner is paired with itself, and dropout makes the two differ, as in "SimCSE: Simple Contrastive
Learning of Sentence Embeddings".
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

from hojae.data.errors import InputError
from hojae.data.formats import Source, as_list, open_table
from hojae.data.limits import SEARCHED_CHARACTERS
from hojae.data.readers import TEXT, read_news, read_texts
from hojae.data.storage import PathLike, as_path
from hojae.data.text import one_line
from hojae.data.times import parse_moment, time_cells
from hojae.encoder.packing import Batch
from hojae.finetune.batches import shuffled_batches
from hojae.hub.cards import Provenance, describe, public_name
from hojae.hub.chatter import quietly
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish, push_trained
from hojae.retrieval.contrast import Contrast, to_batch
from hojae.retrieval.settings import DEFAULT_EMBEDDER, TuningSettings
from hojae.retrieval.stock import load_model, prompt_for
from hojae.retrieval.vectors import unit
from hojae.training.loop import Loop

_FEWEST_PAIRS, _MOST_TESTED = 8, 1_000


def tune_embedder(
    news: Source | Sequence[Source],
    out: PathLike,
    *,
    base: PathLike = DEFAULT_EMBEDDER,
    tz: str | None = None,
    push_to_hub: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Tune `base`, an embedder or a plain encoder, on unlabelled news; save it to `out` and return the figures.

    `options` are the fields of `TuningSettings`: epochs and so on. News from `until` on is kept for a test.
    `push_to_hub` names a private hub repository for the result.
    """
    settings = TuningSettings(**options)
    until = None if settings.until is None else parse_moment("until", settings.until)
    if not (files := as_list(news)):
        raise InputError("no news was given; name a file")
    items = pd.concat([_read(file, tz, needs_times=until is not None) for file in files], ignore_index=True)
    if until is None:
        pairs, held_out = title_body_pairs(items), items[:0]
    else:
        pairs = title_body_pairs(items.sort_values("known_at", kind="stable"))
        pairs, held_out = pairs[pairs.known_at < until], pairs[(pairs.known_at >= until) & (pairs.title != pairs.body)]
    if len(pairs) < _FEWEST_PAIRS:
        raise InputError(f"there are {len(pairs)} distinct texts to learn from; give {_FEWEST_PAIRS} or more")
    if push_to_hub is not None:
        check_can_publish(push_to_hub)
    loop = Loop(settings)

    with loop.output(as_path(out), "embedder") as folder:
        source = model_folder(base)
        torch.manual_seed(settings.seed)
        model = load_model(source)
        encoder = model.transformers_model
        # The vocabulary is most of a multilingual model. Left alone it costs nothing, and its languages stay aligned.
        encoder.get_input_embeddings().requires_grad_(False)
        if getattr(encoder, "pooler", None):  # no embedding passes through it
            encoder.pooler.requires_grad_(False)
        rate = settings.learning_rate or 1e-4 * (384 / max(encoder.config.hidden_size, 128)) ** 1.5
        settings = replace(settings, learning_rate=rate, precision=loop.precision)
        per_epoch = math.ceil(len(pairs) / settings.batch_size / loop.processes / settings.accumulate)
        network, batches = Contrast(model, settings.temperature), _batches(model, pairs, settings)
        *_, last = loop.train(network, batches, settings.epochs * per_epoch, rate, per_epoch)

        figures = {
            "title_body_pairs": int((pairs.title != pairs.body).sum()),
            "lone_texts": int((pairs.title == pairs.body).sum()),
            "steps": last.step,
            "training_loss": last.loss,
            "seconds": last.seconds,
        }
        if loop.is_main:
            with quietly():
                model.save(str(folder), create_model_card=False)
            if len(tested := held_out[:_MOST_TESTED]) >= _FEWEST_PAIRS:
                figures |= {"held_out_pairs": len(tested), "recall_before": _recall(load_model(source), tested, loop)}
                figures |= {"recall_after": _recall(model, tested, loop)}
            summary = f"`{public_name(base)}`, tuned so that a news title lies close to its own body."
            provenance = Provenance.of_times(pairs.time) | Provenance.of(source)
            data = f"{len(pairs):,} distinct news items."
            describe(folder, "embedder", summary, provenance, asdict(settings), figures, data=data, base_model=base)
    if push_to_hub is not None and loop.is_main:
        figures |= push_trained(out, push_to_hub)
    return figures


def title_body_pairs(news: pd.DataFrame) -> pd.DataFrame:
    """The items with no title or body twice, and no body that quotes its title. A lone text fills both columns."""
    titles = [one_line(title[:SEARCHED_CHARACTERS]) for title in news.title]
    bodies = [one_line(body[:SEARCHED_CHARACTERS]) for body in news.body]
    bodies = [body.replace(title, "").strip() for title, body in zip(titles, bodies, strict=True)]
    pairs = news.assign(
        title=[title or body for title, body in zip(titles, bodies, strict=True)],
        body=[body or title for title, body in zip(titles, bodies, strict=True)],
    )
    return pairs[pairs.title != ""].drop_duplicates("title").drop_duplicates("body").reset_index(drop=True)


def _batches(model: SentenceTransformer, pairs: pd.DataFrame, settings: TuningSettings) -> Callable[[int], Batch]:
    places = shuffled_batches(len(pairs), settings.batch_size, settings.seed)

    def batch(number: int) -> Batch:
        chosen = pairs.iloc[places(number)]
        return to_batch(model, chosen.title.tolist(), chosen.body.tolist(), settings.token_limit)

    return batch


def _recall(model: SentenceTransformer, pairs: pd.DataFrame, loop: Loop) -> float:
    """How often a title's nearest body is its own."""
    with torch.autocast(loop.device.type, torch.bfloat16, enabled=loop.precision == "bf16"):
        titles, bodies = (
            model.encode(texts.tolist(), prompt=prompt_for(model, role).text, device=loop.device)
            for role, texts in (("query", pairs.title), ("document", pairs.body))
        )
    return float(((titles @ unit(bodies).T).argmax(1) == np.arange(len(pairs))).mean())


def _read(file: Source, tz: str | None, needs_times: bool) -> pd.DataFrame:
    """The card records times wherever they are given."""
    table = open_table(file, [TEXT])
    if needs_times or time_cells(table) is not None:
        return read_news(file, tz)
    return read_texts(table).assign(time=pd.Series(dtype="datetime64[us, UTC]"))
