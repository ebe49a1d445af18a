"""The sizes, and what a pretraining run is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hojae.data.errors import InputError, check_choice, check_range
from hojae.data.storage import PathLike, as_path
from hojae.pretrain.tokenizer.settings import KINDS, TokenizerSettings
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
    arch: str | None = None  # bert, unless there is a base
    size: str | None = None  # tiny, unless there is a base
    base: PathLike | None = None  # an encoder to continue: a folder or a hub id
    tokenizer: PathLike | None = None  # a kind, or a folder from `train_tokenizer`; by default the arch's or the base's
    vocab_size: int = TokenizerSettings.vocab_size  # of a tokenizer that is trained here
    length: int | None = None  # tokens to a row; by default the size's or the base's
    steps: int = 1_000
    mask_rate: float = 0.15
    dropout: float = 0.0
    compile: bool | None = None
    save_every: int | None = None  # steps between held-out losses and checkpoints; by default about a tenth
    held_out_tokens: int = 65_536  # the most on which the held-out loss is taken
    track: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "track", (self.track,) if isinstance(self.track, str) else tuple(self.track))
        if self.base is not None and (self.arch or self.size):
            raise InputError("an encoder that is continued keeps its architecture and size; leave out arch and size")
        check_choice("arch", self.arch or "bert", MODEL_TYPES)
        check_choice("size", self.size or "tiny", SIZES)
        if self.tokenizer is not None and not as_path(self.tokenizer).is_dir():
            check_choice("tokenizer", self.tokenizer, [*KINDS, "a folder from `hojae corpus tokenizer`"])
        TokenizerSettings(vocab_size=self.vocab_size)  # which checks it
        check_range("length", self.length, 8, below=8_193)
        check_range("steps", self.steps, 1)
        check_range("mask_rate", self.mask_rate, 0.01, below=0.51)
        check_range("dropout", self.dropout, 0, below=1)
        check_range("held_out_tokens", self.held_out_tokens, 1)
        check_range("save_every", self.save_every, 1)
