"""The jobs that `interfaces` times. Each module's `CASES` are functions from a scratch folder and a scale to a `Case`.

At scale 1 an input is of the usual size, and at scale 10 it is ten times that.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    """Python for a fresh process. `out` is a path that does not exist yet, and a new one at each call."""

    setup: str  # imports and loading, which count in the cold time alone
    call: str


@dataclass(frozen=True)
class Case:
    size: str  # in words, such as "100,000 bars"
    ours: Code
    rival: Code
    rival_name: str
    is_floor: bool = False  # no peer does the job, so the rival does only the part that nothing could avoid
    command: str | None = None  # what follows `hojae`, with OUT for the path of its output
