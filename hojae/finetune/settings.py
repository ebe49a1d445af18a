"""What a fine-tuning run is told."""

from dataclasses import dataclass

from hojae.data.errors import check_range
from hojae.training.settings import TrainingSettings

DEFAULT_BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(TrainingSettings):
    batch_size: int = 32  # texts
    epochs: int | None = None  # by default four, or as many as make 100 steps of a small file
    label_smoothing: float = 0.0  # makes a model less sure, which suits text unlike that it will score

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("epochs", self.epochs, 1)
        check_range("label_smoothing", self.label_smoothing, 0, below=1)
