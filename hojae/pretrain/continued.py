"""Taking up an encoder that is trained already, with its own vocabulary or moved to a new one."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForMaskedLM, PreTrainedModel

from hojae.data.errors import InputError
from hojae.data.storage import read_json
from hojae.encoder.checkpoints import Checkpoint, load
from hojae.encoder.forward import first_position
from hojae.pretrain.models import with_dropout
from hojae.pretrain.tokenizer.rules import word_starts

_FAMILIES = ("bert", "roberta", "xlm-roberta", "deberta", "deberta-v2")
_MARKERS = "▁Ġ"


def load_base(folder: Path, name: str, dropout: float) -> Checkpoint:
    family = read_json(folder / "config.json").get("model_type")
    if family not in _FAMILIES:
        raise InputError(f"{name} is a {family} model; choose one of {', '.join(_FAMILIES)}")
    # DeBERTa's older head is the one that the stock class saves and loads whole.
    checkpoint = load(folder, AutoModelForMaskedLM, **({"legacy": True} if family.startswith("deberta") else {}))
    checkpoint.check_encoder(name)
    with_dropout(checkpoint.model, dropout)
    return checkpoint


@torch.no_grad()
def move_vocabulary(model: PreTrainedModel, old: Any, new: Any) -> float:
    """Give each new piece the mean embedding of the old pieces that spell it. Return the share that could be spelt."""
    spellings = _spellings(old, new)
    known = torch.tensor([bool(spelling) for spelling in spellings])
    flat = torch.tensor([piece for spelling in spellings for piece in spelling], dtype=torch.int64)
    offsets = torch.tensor([0, *map(len, spellings[:-1])]).cumsum(0)

    def moved(table: torch.Tensor) -> torch.Tensor:
        means = torch.nn.functional.embedding_bag(flat, table, offsets, mode="mean")
        means[~known] = table.mean(0) + 0.1 * table.std(0) * torch.randn_like(means[~known])
        return means

    inputs, outputs = (moved(side.weight) for side in (model.get_input_embeddings(), model.get_output_embeddings()))
    model.resize_token_embeddings(len(new), mean_resizing=False)
    model.get_output_embeddings().weight.copy_(outputs)
    model.get_input_embeddings().weight.copy_(inputs)
    _move_padding(model, new.pad_token_id)
    model.config.bos_token_id, model.config.eos_token_id = new.cls_token_id, new.sep_token_id
    return known.float().mean().item()


def _spellings(old: Any, new: Any) -> list[list[int]]:
    """For each new id, the old ids of its text; none if the old tokenizer does not know that text."""
    texts = new.backend_tokenizer.decode_batch([[number] for number in range(len(new))])
    pieces, opens = old.get_vocab(), word_starts(new.backend_tokenizer)
    # After another word, so that each tokenizer puts its own mark of a word's start.
    lead = len(old("a", add_special_tokens=False)["input_ids"])
    encoded = old([f"a {text.strip()}" for text in texts], add_special_tokens=False, split_special_tokens=True)
    spellings = []
    for text, opens_word, ids in zip(texts, opens, encoded["input_ids"], strict=True):
        ids = [] if "\ufffd" in text or old.unk_token_id in ids else ids[lead:]
        if ids and not opens_word:
            bare = old.convert_ids_to_tokens(ids[0]).lstrip(_MARKERS)
            ids = [pieces.get(f"##{bare}", pieces.get(bare, ids[0])), *ids[1:]] if bare else ids[1:]
        spellings.append(ids)
    for role in ("pad", "unk", "cls", "sep", "mask"):
        if (number := getattr(old, f"{role}_token_id")) is not None:
            spellings[getattr(new, f"{role}_token_id")] = [number]
    return spellings


def _move_padding(model: PreTrainedModel, pad: int) -> None:
    """RoBERTa counts positions from its padding id, so their table has to move with it."""
    embeddings = model.base_model.embeddings
    if first := first_position(model.base_model):
        table = embeddings.position_embeddings.weight[first - pad - 1 :].clone()
        embeddings.position_embeddings = torch.nn.Embedding.from_pretrained(table, freeze=False, padding_idx=pad)
        embeddings.padding_idx, model.config.max_position_embeddings = pad, len(table)
    embeddings.word_embeddings.padding_idx = model.config.pad_token_id = pad
