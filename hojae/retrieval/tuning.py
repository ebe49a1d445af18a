"""Contrastive tuning of an embedder: a title is to find its own body among those of its batch.

A text with no partner is paired with itself, and dropout makes the two differ, as in "SimCSE: Simple Contrastive
Learning of Sentence Embeddings".
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer
from torch.nn import functional

from hojae.data.errors import InputError
from hojae.data.formats import Source, as_list, open_table
from hojae.data.readers import TEXT, read_news, read_texts
from hojae.data.storage import PathLike, as_path
from hojae.data.text import one_line
from hojae.data.times import parse_moment, time_cells
from hojae.encoder.checkpoints import _quietly
from hojae.encoder.forward import can_pack, encode
from hojae.encoder.packing import Batch, fill_rows, pack
from hojae.hub.cards import Provenance, describe, public_name
from hojae.hub.download import model_folder
from hojae.hub.publish import check_can_publish, push_trained
from hojae.retrieval.embedder import Embedder, load_model, prompt_for
from hojae.retrieval.settings import DEFAULT_EMBEDDER, TuningSettings
from hojae.training.loop import Loop

_FEWEST_PAIRS, _MOST_TESTED = 8, 1_000
_LONGEST = 4_000  # characters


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
    items = pd.concat([_read(file, tz, needs_times=until is not None) for file in as_list(news)], ignore_index=True)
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
            with _quietly():
                model.save(str(folder), create_model_card=False)
            if len(tested := held_out[:_MOST_TESTED]) >= _FEWEST_PAIRS:
                figures |= {"held_out_pairs": len(tested), "recall_before": _recall(source, tested)}
                figures |= {"recall_after": _recall(folder, tested)}
            summary = f"`{public_name(base)}`, tuned so that a news title lies close to its own body."
            provenance = Provenance.of_times(pairs.time) | Provenance.of(source)
            data = f"{len(pairs):,} distinct news items."
            describe(folder, "embedder", summary, provenance, asdict(settings), figures, data=data, base_model=base)
    if push_to_hub is not None and loop.is_main:
        figures |= push_trained(out, push_to_hub)
    return figures


def title_body_pairs(news: pd.DataFrame) -> pd.DataFrame:
    """The items with no title or body twice, and no body that quotes its title. A lone text fills both columns."""
    titles = [one_line(title) for title in news.title]
    bodies = [
        one_line(body[:_LONGEST]).replace(title, "").strip() for title, body in zip(titles, news.body, strict=True)
    ]
    pairs = news.assign(
        title=[title or body for title, body in zip(titles, bodies, strict=True)],
        body=[body or title for title, body in zip(titles, bodies, strict=True)],
    )
    return pairs[pairs.title != ""].drop_duplicates("title").drop_duplicates("body").reset_index(drop=True)


class Contrast(torch.nn.Module):
    """The summed loss of a batch whose picks list, text by text, the places of the titles and then of the bodies."""

    def __init__(self, model: SentenceTransformer, temperature: float) -> None:
        super().__init__()
        self.model, self.temperature = model, temperature

    def embed(self, batch: Batch) -> torch.Tensor:
        encoder, inputs = self.model.transformers_model, batch.inputs
        if can_pack(encoder.config):
            states = encode(encoder, inputs, torch.arange(inputs.ids.numel(), device=inputs.ids.device))
        else:
            states = encoder(input_ids=inputs.ids, attention_mask=inputs.texts >= 0).last_hidden_state.flatten(0, 1)
        by_text = states.index_select(0, batch.picks.clamp(min=0).flatten()).unflatten(0, batch.picks.shape)
        features = {"token_embeddings": by_text.float(), "attention_mask": (batch.picks >= 0).long()}
        for module in list(self.model)[1:]:
            features = module(features)
        return functional.normalize(features["sentence_embedding"].float())

    def forward(self, batch: Batch) -> torch.Tensor:
        titles, bodies = self.embed(batch).chunk(2)
        with torch.autocast(titles.device.type, enabled=False):
            logits = titles @ bodies.T / self.temperature
        return functional.cross_entropy(torch.cat([logits, logits.T]), batch.targets.repeat(2), reduction="sum") / 2


def to_batch(model: SentenceTransformer, titles: list[str], bodies: list[str], token_limit: int) -> Batch:
    texts = [
        prompt_for(model, role) + text for role, side in (("query", titles), ("document", bodies)) for text in side
    ]
    limit = min(token_limit, model.max_seq_length)
    ids = [np.array(row) for row in model.tokenizer(texts, truncation=True, max_length=limit)["input_ids"]]
    lengths = np.array([len(row) for row in ids])
    width = -(-lengths.max() // 16) * 16
    packs = can_pack(model.transformers_model.config)
    rows = fill_rows(lengths.tolist(), width) if packs else [[text] for text in range(len(ids))]
    inputs = pack([[ids[text] for text in row] for row in rows], width, model.tokenizer.pad_token_id or 0)
    firsts = np.empty(len(ids), np.int64)
    firsts[np.concatenate(rows)] = np.flatnonzero((inputs.positions == 0) & (inputs.texts >= 0))
    steps = np.arange(lengths.max())
    picks = np.where(steps < lengths[:, None], firsts[:, None] + steps, -1)
    return Batch(inputs, torch.from_numpy(picks), torch.arange(len(titles)), int(lengths.sum()))


def _batches(model: SentenceTransformer, pairs: pd.DataFrame, settings: TuningSettings) -> Callable[[int], Batch]:
    per_epoch = math.ceil(len(pairs) / settings.batch_size)

    @lru_cache(1)
    def epoch(number: int) -> list[np.ndarray]:
        return np.array_split(np.random.default_rng([settings.seed, number]).permutation(len(pairs)), per_epoch)

    def batch(number: int) -> Batch:
        chosen = pairs.iloc[epoch(number // per_epoch)[number % per_epoch]]
        return to_batch(model, chosen.title.tolist(), chosen.body.tolist(), settings.token_limit)

    return batch


def _recall(model: PathLike, pairs: pd.DataFrame) -> float:
    """How often a title's nearest body is its own."""
    embedder = Embedder(model)
    similarities = embedder.embed(pairs.title, role="query") @ embedder.embed(pairs.body).T
    return float((similarities.argmax(1) == np.arange(len(pairs))).mean())


def _read(file: Source, tz: str | None, needs_times: bool) -> pd.DataFrame:
    """The card records times wherever they are given."""
    table = open_table(file, [TEXT])
    if needs_times or time_cells(table) is not None:
        return read_news(file, tz)
    return read_texts(table).assign(time=pd.Series(dtype="datetime64[us, UTC]"))
