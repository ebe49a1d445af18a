"""The command-line flags of `TrainingSettings`."""

from typing import Annotated

from typer import Option

LearningRate = Annotated[float | None, Option(help="The peak rate.  [default: by the model's width]")]
BatchSize = Annotated[int | None, Option(help="Rows in a step, on each process.")]
Precision = Annotated[str, Option(help="bf16, fp32, or auto for bf16 where the hardware has it.")]
Threads = Annotated[int | None, Option(help="CPU threads on each process.  [default: its share of the cores]")]
Seed = Annotated[int, Option(help="Decides the first weights, the order and the masks.")]
