"""What fine-tuning and distillation are told."""

from dataclasses import dataclass

from hojae.data.errors import check_range
from hojae.training.settings import TrainingSettings

DEFAULT_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(TrainingSettings):
    batch_size: int = 32  # texts
    epochs: int | None = None  # at most; by default four, or for a new head as many as make 100 steps
    validation: float = 0.1  # the share held out, to stop on and to calibrate
    frozen_layers: int = 0  # from the bottom
    label_smoothing: float = 0.0  # makes a model less sure, which suits text unlike that it will score
    neutral_bias: float = 0.0  # added to that logit at the end, where more of the real text is neutral than of this

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("epochs", self.epochs, 1)
        check_range("validation", self.validation, 0, below=0.51)
        check_range("frozen_layers", self.frozen_layers, 0)
        check_range("neutral_bias", self.neutral_bias, -10, below=10)
        check_range("label_smoothing", self.label_smoothing, 0, below=1)


@dataclass(frozen=True, kw_only=True)
class DistillSettings(TrainingSettings):
    learning_rate: float = 3e-4
    batch_size: int = 64  # texts
    steps: int = 1_500
    layers: int = 4
    vocab_size: int = 28_000  # at most; with four layers of width 384, the folder is under 40 MB

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("steps", self.steps, 1)
        check_range("layers", self.layers, 1)
        check_range("vocab_size", self.vocab_size, 1_000)
