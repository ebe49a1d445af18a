"""What a forecast is told."""

from dataclasses import dataclass
from datetime import timedelta

from hojae.data.errors import check_choice, check_range
from hojae.data.labels import LabelMap
from hojae.retrieval.settings import RANKERS
from hojae.trading.networks.shape import ON_BARS
from hojae.trading.options import parse_names, parse_period

MODELS = ("xgboost", "linear", "lstm", "tabnet", "fusion", "ensemble", *ON_BARS)
OWN = "own"  # stands for a user's model
CHART_SETS = ("volatility", "seasonality", "returns", "finer", "indicators", "cbits", "birp")
AUDIT_CUTS = 6


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    """A run saves these with every default filled in. Lists of names may be given as text, with commas."""

    model: str = "xgboost"
    start: str | None = None  # the first forecast; by default, after 200 bars, or 100 of a short file
    period: str | None = None  # of a decision bar; by default 4h, or the bars' own if that is longer
    barrier: float | None = None  # the move that makes a bar long or short; 0.75% at 4h, times the root of the period
    refit_days: int = 180
    symbol: str | None = None  # needed when the bars hold several
    chart: tuple[str, ...] = CHART_SETS[:5]
    silence_days: float = 3  # after so long without a row, the news feed is down and an extra series stale
    model_labels: LabelMap | None = None  # what the classifier's labels mean, if it does not say
    top_sentences: int = 0  # of a body, those most like the title, to be scored beside it
    votes: str | None = None  # the ranker of similar past charts
    similar_news: bool = False
    ablate: bool = False
    ablate_models: tuple[str, ...] = ("xgboost", "lstm", "tabnet")  # beside the run's own
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS + (OWN,) * (self.model == OWN))
        for field, choices in (("chart", CHART_SETS), ("ablate_models", MODELS)):
            object.__setattr__(self, field, parse_names(field, getattr(self, field), choices))
        if self.period is not None:
            parse_period(self.period)
        if self.votes is not None:
            check_choice("votes", self.votes, RANKERS)
        check_range("barrier", self.barrier, 1e-5, below=0.5)
        check_range("refit_days", self.refit_days, 1, below=50_000)
        check_range("silence_days", self.silence_days, 0.01, below=50_000)
        check_range("top_sentences", self.top_sentences, 0, below=1_000)
        check_range("seed", self.seed, 0, below=2**31)

    @property
    def silence(self) -> timedelta:
        """Of settled settings: `silence_days`, but never less than two periods."""
        return max(timedelta(days=self.silence_days), 2 * parse_period(str(self.period)))
