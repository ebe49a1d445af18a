"""What embedder tuning, TS2Vec and chart retrieval are told."""

from dataclasses import dataclass

from hojae.data.errors import check_choice, check_range
from hojae.training.settings import TrainingSettings

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RANKERS = ("random", "euclidean", "ts2vec", "multimodal", "fused")
NEWS_RANKERS = ("multimodal", "fused")
FITTED_RANKERS = ("ts2vec", *NEWS_RANKERS)
SEARCH_MODES = ("hybrid", "dense", "lexical")


@dataclass(frozen=True, kw_only=True)
class TuningSettings(TrainingSettings):
    batch_size: int = 64  # pairs; each is a wrong answer for all the others
    epochs: int = 2
    temperature: float = 0.05
    token_limit: int = 96  # of a text, while tuning
    until: str | None = None  # learn only from news known before this

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("batch_size", self.batch_size, 2)
        check_range("epochs", self.epochs, 1)
        check_range("temperature", self.temperature, 1e-3, below=10)
        check_range("token_limit", self.token_limit, 8)


@dataclass(frozen=True, kw_only=True)
class TS2VecSettings:
    """The defaults are those of "TS2Vec: Towards Universal Representation of Time Series"."""

    width: int = 320  # of an embedding
    hidden: int = 64
    depth: int = 10
    batch_size: int = 16
    learning_rate: float = 1e-3
    steps: int | None = None  # by default 200, or 600 for more than 100,000 numbers
    longest: int = 3_000  # a longer series is trained on in stretches of this length
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("width", "hidden", "batch_size", "steps"):
            check_range(name, getattr(self, name), 1)
        check_range("depth", self.depth, 1, below=30)
        check_range("longest", self.longest, 2)


@dataclass(frozen=True, kw_only=True)
class RetrievalSettings:
    ranker: str = "euclidean"
    window: int = 6  # bars in a chart
    epochs: int | None = None  # of TS2Vec; by default, as many as make 1,000 steps
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("ranker", self.ranker, RANKERS)
        check_range("window", self.window, 2, below=513)
        check_range("epochs", self.epochs, 1)
        check_range("seed", self.seed, 0, below=2**32)
