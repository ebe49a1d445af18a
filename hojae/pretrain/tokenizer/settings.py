"""The kinds of tokenizer, and what training one is told."""

from dataclasses import dataclass

from hojae.data.errors import check_choice, check_range

# Each kind is the module of that name, with a `learn(material) -> Tokenizer`.
KINDS = {"wordpiece": "WordPiece", "bpe": "byte-level BPE", "unigram": "Unigram"}

SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
PAD, UNK, CLS, SEP, MASK = range(len(SPECIAL_TOKENS))


@dataclass(frozen=True, kw_only=True)
class TokenizerSettings:
    kind: str = "wordpiece"
    vocab_size: int = 32_000  # or as many pieces as the corpus supports

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)
        check_range("vocab_size", self.vocab_size, 500)
