"""A BPE vocabulary over whole Hangul syllables. Rare characters fall back to their bytes, so none is unknown."""

import json
from collections.abc import Iterable

import numpy as np
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
from transformers import PreTrainedTokenizerFast

SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
PAD, UNK, CLS, SEP, MASK = range(len(SPECIAL_TOKENS))

_SPACE = "▁"
_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
# A piece never mixes scripts, so BTC가 and BTC는 share BTC; digits go in threes, as they do between commas.
_RUNS = rf"{_SPACE}?(?:\p{{Hangul}}+|\p{{Latin}}+|\d{{1,3}}|\p{{L}}|\.+|[^{_SPACE}])|{_SPACE}"


def train_tokenizer(texts: Iterable[list[str]], vocab_size: int, length: int) -> PreTrainedTokenizerFast:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Replace(Regex(r"\s{2,}|[^\S ]"), " ")])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Metaspace(_SPACE, "first", split=False),
            pre_tokenizers.Split(Regex(_RUNS), "isolated"),
        ]
    )
    reserved = [*SPECIAL_TOKENS.values(), *_BYTES]
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        limit_alphabet=vocab_size - len(reserved),
        special_tokens=reserved,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)

    # The trainer reserves ids only for special tokens, which the bytes are not: keep its model and drop the rest.
    learned = json.loads(tokenizer.to_str())["model"]
    merges = [tuple(merge) for merge in learned["merges"]]
    final = Tokenizer(models.BPE(learned["vocab"], merges, unk_token="[UNK]", byte_fallback=True))
    final.normalizer, final.pre_tokenizer = tokenizer.normalizer, tokenizer.pre_tokenizer
    final.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", CLS), ("[SEP]", SEP)]
    )
    final.decoder = decoders.Sequence(
        [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    )
    # The mask stands for a piece together with the space before it.
    special = SPECIAL_TOKENS | {"mask_token": AddedToken("[MASK]", lstrip=True, special=True)}
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    return PreTrainedTokenizerFast(tokenizer_object=final, model_max_length=length, model_input_names=inputs, **special)


def word_starts(tokenizer: Tokenizer) -> np.ndarray:
    """For each id, whether its piece begins a word. A word runs from space to space, particle included."""
    vocabulary = tokenizer.get_vocab()
    return np.array([piece.startswith(_SPACE) for piece in sorted(vocabulary, key=vocabulary.__getitem__)])
