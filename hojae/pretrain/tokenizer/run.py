"""From a corpus to a stock transformers tokenizer, with neither transformers nor torch imported."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from hojae.corpus.shards import check_corpus, read_split
from hojae.data.storage import PathLike, as_path, check_intact, new_folder, write_json, write_manifest
from hojae.data.terminal import say
from hojae.hub.cards import Provenance
from hojae.pretrain.tokenizer.encoding import encode
from hojae.pretrain.tokenizer.material import gather, sample
from hojae.pretrain.tokenizer.rules import word_starts
from hojae.pretrain.tokenizer.settings import KINDS, SPECIAL_TOKENS, UNK, TokenizerSettings

_HELD_OUT_CHARACTERS = 2_000_000
_CONFIG = {
    # The generic class takes tokenizer.json as it is; a model's own class would rebuild it to that model's recipe.
    "tokenizer_class": "PreTrainedTokenizerFast",
    "model_input_names": ["input_ids", "token_type_ids", "attention_mask"],
    "clean_up_tokenization_spaces": False,
    **SPECIAL_TOKENS,
}


def train_tokenizer(corpus: PathLike, out: PathLike, **options: Any) -> dict[str, Any]:
    """Train a tokenizer on a corpus's training split, save it to `out`, and return its held-out figures.

    `options` are the fields of `TokenizerSettings`: kind and vocab_size.
    """
    settings, corpus = TokenizerSettings(**options), as_path(corpus)
    check_corpus(corpus)
    with new_folder(as_path(out), "tokenizer") as folder:
        tokenizer = learn_tokenizer(corpus, settings)
        save_tokenizer(folder, tokenizer)
        figures = {"kind": settings.kind, "vocab_size": tokenizer.get_vocab_size()} | _held_out(corpus, tokenizer)
        provenance = asdict(Provenance.of(corpus))
        write_manifest(folder, "tokenizer", provenance=provenance, settings=asdict(settings), figures=figures)
    return figures


def learn_tokenizer(corpus: Path, settings: TokenizerSettings) -> Tokenizer:
    say(f"Training a {KINDS[settings.kind]} tokenizer")
    material = gather(sample(read_split(corpus, "train")), settings.vocab_size)
    return import_module(f"hojae.pretrain.tokenizer.{settings.kind}").learn(material)


def save_tokenizer(folder: Path, tokenizer: Tokenizer) -> None:
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", _CONFIG)


def open_tokenizer(folder: Path) -> tuple[Tokenizer, Provenance]:
    """What `train_tokenizer` saved, and how late its text runs."""
    manifest = check_intact(folder, "tokenizer", "tokenizer.json")
    return Tokenizer.from_file(str(folder / "tokenizer.json")), Provenance(**manifest["provenance"])


def _held_out(corpus: Path, tokenizer: Tokenizer) -> dict[str, Any]:
    texts = sample(read_split(corpus, "validation"), _HELD_OUT_CHARACTERS)
    if not texts:
        return {"held_out_tokens": 0}
    [(ids, _)] = encode([texts], tokenizer)
    alone = tokenizer.decode_batch([[piece] for piece in range(tokenizer.get_vocab_size())])
    return {
        "held_out_tokens": len(ids),
        "characters_per_token": sum(map(len, texts)) / len(ids),
        "tokens_per_word": float(1 / word_starts(tokenizer)[ids].mean()),
        "byte_share": float(np.array(["\ufffd" in text for text in alone])[ids].mean()),
        "unknown_tokens": int((ids == UNK).sum()),
    }
