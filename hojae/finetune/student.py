"""A small copy of an encoder: its lowest layers, and the pieces of its vocabulary that Korean and English need."""

import json
import re
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from hojae.encoder.checkpoints import Checkpoint
from hojae.finetune.base import layers_of

_LETTER = re.compile(r"(?:##|▁)?[ -\u017f가-힣]|<0x..>")  # byte-level alphabets lie in that Latin range
_HANGUL, _ASCII = re.compile("(?:##|▁)?[가-힣]+"), re.compile("(?:##|▁|Ġ)?[!-~]+")


def shrink(checkpoint: Checkpoint, layers: int, vocab_size: int, texts: list[str]) -> Checkpoint:
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    del layers_of(model)[layers:]
    model.config.num_hidden_layers = len(layers_of(model))

    kept = _pieces_to_keep(checkpoint, vocab_size, texts)
    table = model.get_input_embeddings()
    model.set_input_embeddings(torch.nn.Embedding.from_pretrained(table.weight[kept], False, table.padding_idx))
    model.config.vocab_size = len(kept)
    smaller = PreTrainedTokenizerFast(
        tokenizer_object=_with_only(tokenizer.backend_tokenizer, kept),
        model_input_names=tokenizer.model_input_names,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )
    return Checkpoint(model, smaller, checkpoint.new_weights)


def _pieces_to_keep(checkpoint: Checkpoint, size: int, texts: list[str]) -> list[int]:
    """Their ids, ascending. All Hangul stays, so Korean that the texts lack is still cut as the teacher cuts it."""
    tokenizer = checkpoint.tokenizer
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    encodings = checkpoint.plain_tokenizer().encode_batch_fast(texts)
    uses = np.bincount(np.concatenate([encoding.ids for encoding in encodings]), minlength=len(pieces))
    # The tokenizer and the model know these by number, so nothing before them may go.
    numbered = max(getattr(tokenizer, f"{role}_token_id") or 0 for role in ("cls", "sep", "pad", "unk"))
    special = set(tokenizer.added_tokens_decoder)

    def rank(number: int) -> tuple[int, int]:
        piece = pieces[number] or ""
        if number <= numbered or number in special:
            return 0, 0
        if _LETTER.fullmatch(piece) or _HANGUL.fullmatch(piece):
            return 1, -uses[number]
        return (2, -uses[number]) if uses[number] else (3 if _ASCII.fullmatch(piece) else 4, 0)

    return sorted(sorted(range(len(pieces)), key=rank)[: max(size, numbered + len(special))])


def _with_only(tokenizer: Tokenizer, kept: list[int]) -> Tokenizer:
    saved: dict[str, Any] = json.loads(tokenizer.to_str())
    model, new_id = saved["model"], {old: new for new, old in enumerate(kept)}
    for token in saved["added_tokens"]:
        token["id"] = new_id[token["id"]]
    if model["type"] == "Unigram":
        model["vocab"] = [entry for number, entry in enumerate(model["vocab"]) if number in new_id]
    else:
        model["vocab"] = {piece: new_id[number] for piece, number in model["vocab"].items() if number in new_id}
    if model["type"] == "BPE":
        model["merges"] = [pair for pair in model["merges"] if {*pair, "".join(pair)} <= model["vocab"].keys()]
    return Tokenizer.from_str(json.dumps(saved))
