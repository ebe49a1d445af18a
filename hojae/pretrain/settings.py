"""The sizes, and what a pretraining run is told."""

from dataclasses import dataclass
from typing import NamedTuple

from hojae.data.errors import check_choice, check_range
from hojae.data.storage import PathLike
from hojae.pretrain.tokenizer.settings import TokenizerSettings
from hojae.training.settings import TrainingSettings


class Size(NamedTuple):
    layers: int
    width: int
    length: int  # tokens to a row
    learning_rate: float
    batch_size: int  # rows


SIZES = {
    "tiny": Size(4, 256, 128, 1e-3, 32),
    "small": Size(6, 512, 512, 5e-4, 16),
    "base": Size(12, 768, 512, 2e-4, 16),
    "large": Size(24, 1024, 512, 1e-4, 8),
}
MODEL_TYPES = {"bert": "bert", "roberta": "roberta", "deberta": "deberta-v2"}  # our names, and transformers'
USUAL_TOKENIZERS = {"bert": "wordpiece", "roberta": "bpe", "deberta": "unigram"}


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(TrainingSettings):
    arch: str = "bert"
    size: str = "tiny"
    steps: int = 1_000
    tokenizer: PathLike | None = None  # a kind, or a folder from `train_tokenizer`; by default, the usual kind
    vocab_size: int = TokenizerSettings.vocab_size  # a folder brings its own
    mask_rate: float = 0.15
    dropout: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("arch", self.arch, MODEL_TYPES)
        check_choice("size", self.size, SIZES)
        check_range("steps", self.steps, 1)
        TokenizerSettings(vocab_size=self.vocab_size)  # which checks it
        check_range("mask_rate", self.mask_rate, 0.01, below=1)
        check_range("dropout", self.dropout, 0, below=1)
