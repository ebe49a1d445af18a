"""What an execution study is told."""

from dataclasses import dataclass

from hojae.data.errors import InputError, check_choice, check_range
from hojae.trading.options import parse_names

STEPS = 8  # decisions in an order
PARTS = 4  # an action trades a whole number of quarters
DAY = 1440  # minutes
BASIS_POINTS = 10_000
TWAP, OFF, TWAP_MINUTES = "twap", "off", 30  # what `--work` takes besides a study's folder
RIVALS = ("opds", "ppo", "ddqn")
VIEWS = ("steps", "minutes")
TEACHERS = ("learned", "oracle")


@dataclass(frozen=True, kw_only=True)
class ExecutionSettings:
    minutes: int = 240  # in which an order must be done
    impact: float = 0.01  # of the price, paid by an order traded whole in one minute; the paper's 100 bp
    start: str | None = None  # of the test; by default its last quarter
    hold_out: tuple[str, ...] | None = None  # symbols not trained on, or text with commas; by default every third
    sees: str = "steps"  # a bar for each finished step, or all of their minutes, as in the paper
    teacher: str = "learned"  # or the exact best schedule
    distillation: float = 0.01  # the weight of the teacher's actions in the student's loss
    rivals: tuple[str, ...] = RIVALS  # the learners trained beside OPD, or text with commas
    updates: int = 40  # of each learner, each on fresh orders
    seeds: int = 5

    def __post_init__(self) -> None:
        for name in ("minutes", "updates", "seeds"):
            if not isinstance(getattr(self, name), int):
                raise InputError(f"{name} is {getattr(self, name)!r}; give a whole number")
        check_range("minutes", self.minutes, STEPS, below=DAY + 1)
        if self.minutes % STEPS:
            raise InputError(f"minutes is {self.minutes}; an order has {STEPS} equal steps, so give a multiple of that")
        check_range("impact", self.impact, 0, below=1)
        check_choice("sees", self.sees, VIEWS)
        check_choice("teacher", self.teacher, TEACHERS)
        check_range("distillation", self.distillation, 0, below=100)
        check_range("updates", self.updates, 1)
        check_range("seeds", self.seeds, 1, below=101)
        no_rivals = not self.rivals or self.rivals == "none"
        object.__setattr__(self, "rivals", () if no_rivals else parse_names("rivals", self.rivals, RIVALS))
        if isinstance(self.hold_out, str):
            names = [] if self.hold_out == "none" else self.hold_out.split(",")
            object.__setattr__(self, "hold_out", tuple(name.strip() for name in names))
