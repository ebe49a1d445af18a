"""The command-line flags of `TrainingSettings`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from hojae.data.errors import InputError


def _read_config(context: Context, path: Path | None) -> None:
    """Make a YAML file's values the flags' defaults, so that they are checked alike and a flag overrides them."""
    if path is None:
        return
    import yaml

    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML ({error}); mend that line") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} names no settings; write a line for each, such as steps: 1000")
    flags = {key: flag for flag in context.command.params for key in (flag.name, flag.opts[0].lstrip("-"))}
    context.default_map = {}
    for key, value in values.items():
        if (flag := flags.get(key)) is None or key == "config":
            raise InputError(f"{path}: {key} is no setting; see --help for their names")
        if value is not None:
            texts = list(map(str, value if isinstance(value, list) else [value]))
            context.default_map[flag.name] = texts if flag.multiple else str(value)


Config = Annotated[
    Path | None, Option(callback=_read_config, is_eager=True, help="A YAML file of settings, which flags override.")
]
LearningRate = Annotated[float | None, Option(help="The peak rate.  [default: by the model's width]")]
BatchSize = Annotated[int | None, Option(help="Rows in a batch, on each process.")]
Precision = Annotated[str, Option(help="bf16, fp32, or auto for bf16 where the hardware has it.")]
Threads = Annotated[int | None, Option(help="CPU threads on each process.  [default: its share of the cores]")]
Seed = Annotated[int, Option(help="Decides the first weights, the order and the masks.")]
Accumulate = Annotated[int, Option(help="Batches in a step, on each process.")]
Restart = Annotated[bool, Option("--restart", help="Discard the checkpoint of a run that was stopped.")]
