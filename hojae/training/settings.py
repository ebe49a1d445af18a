"""What every training run is told."""

from dataclasses import dataclass

from hojae.data.errors import check_choice, check_range


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    learning_rate: float | None = None  # at its peak; by default, set from the model's width
    warmup: float = 0.1  # the share of the steps over which the rate rises; over the rest it falls
    batch_size: int | None = None  # on each process
    accumulate: int = 1  # batches in a step, on each process
    precision: str = "auto"  # bf16 where the hardware has it
    compile: bool | None = False  # None: on a GPU that can
    threads: int | None = None  # on each process; by default, its share of the cores
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("learning_rate", self.learning_rate, 1e-9, below=1)
        check_range("warmup", self.warmup, 0, below=1)
        check_range("batch_size", self.batch_size, 1)
        check_range("accumulate", self.accumulate, 1)
        check_choice("precision", self.precision, ("auto", "bf16", "fp32"))
        check_range("threads", self.threads, 1)
        check_range("seed", self.seed, 0, below=2**32)
