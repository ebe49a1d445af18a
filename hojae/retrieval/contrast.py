"""The loss by which a title finds its own body among those of its batch, and the packed batches that it reads."""

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch.nn import functional

from hojae.encoder.forward import can_pack, encode
from hojae.encoder.packing import Batch, fill_rows, pack
from hojae.retrieval.stock import prompt_for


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
    query, document = prompt_for(model, "query").text, prompt_for(model, "document").text
    texts = [query + title for title in titles] + [document + body for body in bodies]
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
