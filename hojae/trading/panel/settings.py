"""What a panel study is told."""

from dataclasses import dataclass

from hojae.data.errors import check_range
from hojae.trading.options import parse_names, parse_period

MODELS = ("multinomial", "ordinal", "lstm", "ordinal_lstm")
CLASSES = 11


@dataclass(frozen=True, kw_only=True)
class PanelSettings:
    models: tuple[str, ...] = MODELS  # or text, with commas
    start: str | None = None  # of the test; by default its last 2/13, as 600 days are of 3,900
    period: str | None = None  # to merge the bars into; by default they are taken as they are
    cost: float = 0.0005  # of the value traded, each way
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", parse_names("models", self.models, MODELS))
        if self.period is not None:
            parse_period(self.period)
        check_range("cost", self.cost, 0, below=0.02)
        check_range("seed", self.seed, 0, below=2**31)
