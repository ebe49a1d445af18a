"""What an order-book study is told."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hojae.data.errors import InputError, check_choice, check_range
from hojae.trading.networks.shape import NETWORKS
from hojae.trading.options import parse_names

TASKS = ("both", "movement", "difference", "price")
LABELS = ("paper", "forward")
INPUTS = ("all", "relative", "raw")
_MOST_CLASSIFIED = 8  # horizons; each adds a column to every tick
_FARTHEST = 5_000


@dataclass(frozen=True, kw_only=True)
class BookSettings:
    """A run saves these with every default filled in. Lists may be given as text, with commas."""

    model: tuple[str, ...] = ("tick-mlp",)  # or "all"; the headline figures are the first's
    task: str = "both"  # movement and difference, from one network
    horizons: tuple[int, ...] = ()  # in ticks; by default the paper's for the task
    label: str = "paper"
    known_half: bool = True  # whether the networks are told what the no-learning rule says
    inputs: str = ""  # by default all, and raw for the price task
    window: int = 100
    width: int = 32  # 0 for each network's published size
    steps: int | None = None  # by default, two epochs, within 300 and 50,000
    batch_size: int | None = None  # by default 64, and 256 for tick-mlp
    learning_rate: float | None = None  # by default, set from the width
    precision: str = "auto"
    validation: float = 0.1  # shares of the ticks, which follow those for training
    test: float = 0.3
    max_pause: float = 60  # seconds between ticks, beyond which no window or label reaches
    delay: int = 5  # ticks from a forecast to its fill
    fees: tuple[float, ...] = (0, 2e-5, 1e-4, 4e-4, 1e-3)  # of a round trip
    similar_news: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        usual = (96, 192, 336, 720) if self.task == "price" else (20, 30, 50, 100)
        settled = {
            "model": parse_names("model", NETWORKS if self.model == "all" else self.model, NETWORKS),
            "horizons": _horizons(self.horizons) or usual,
            "inputs": self.inputs or ("raw" if self.task == "price" else "all"),
            "fees": _fees(self.fees),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        for name, choices in (("task", TASKS), ("label", LABELS), ("inputs", INPUTS)):
            check_choice(name, getattr(self, name), choices)
        check_choice("precision", self.precision, ("auto", "bf16", "fp32"))
        for name in ("window", "width", "steps", "batch_size", "delay", "seed"):
            if not isinstance(getattr(self, name), int | None):
                raise InputError(f"{name} is {getattr(self, name)!r}; give a whole number")
        check_range("window", self.window, max(NETWORKS[name].shortest_window for name in self.model), below=2_001)
        check_range("steps", self.steps, 1)
        check_range("batch_size", self.batch_size, 2)
        check_range("learning_rate", self.learning_rate, 1e-9, below=1)
        check_range("validation", self.validation, 0.01, below=0.9)
        check_range("test", self.test, 0.01, below=0.95 - self.validation)
        check_range("max_pause", self.max_pause, 0.001, below=1e9)
        check_range("delay", self.delay, 0, below=_FARTHEST)
        check_range("seed", self.seed, 0, below=2**31)
        if self.width % 8 or not 0 <= self.width <= 2_048:
            raise InputError(f"width is {self.width!r}; give a multiple of 8 up to 2048, or 0 for the published sizes")
        if self.classifies and len(self.horizons) > _MOST_CLASSIFIED:
            raise InputError(f"movement takes {_MOST_CLASSIFIED} horizons at most; for more, use --task difference")
        if self.inputs == "raw" and self.precision == "bf16":
            raise InputError("in bf16 a raw price would lose its last ticks; leave --precision out")
        if self.task == "price" and self.inputs != "raw":
            raise InputError("only the raw inputs hold the price; leave --inputs out, or use --task difference")

    @property
    def classifies(self) -> bool:
        return self.task in ("both", "movement")

    @property
    def regresses(self) -> bool:
        return self.task != "movement"

    @property
    def defers_to_rule(self) -> bool:
        return self.classifies and self.known_half and self.label == "paper"

    @property
    def reach(self) -> int:
        """How many later ticks a label or a fill reads."""
        return max(*self.horizons, self.delay)


def _words(given: str | float | Iterable[float]) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return str(given).replace(",", " ").split()
    return list(map(str, given))


def _horizons(given: str | int | Iterable[int]) -> tuple[int, ...]:
    horizons: list[int] = []
    for word in _words(given):
        found = re.fullmatch(r"([1-9]\d*)(?:-([1-9]\d*))?", word)
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= _FARTHEST:
            raise InputError(f"the horizon {word!r} is no number of ticks up to {_FARTHEST}; write 20,50 or 1-100")
        horizons += range(int(found[1]), int(found[2] or found[1]) + 1)
    return tuple(sorted(set(horizons)))


def _fees(given: str | float | Iterable[float]) -> tuple[float, ...]:
    try:
        fees = {float(word) for word in _words(given)}
    except ValueError:
        raise InputError(f"fees is {given!r}; write fractions, as in 0.00002,0.001") from None
    for fee in fees:
        check_range("fee", fee, 0, below=0.02)
    return tuple(sorted(fees | {0.0}))
