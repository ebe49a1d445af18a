"""The one error that means "your input is wrong" rather than "hojae is wrong"."""

from collections.abc import Collection
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the file, row and value where there is one, and the remedy."""


class NothingToReadError(InputError):
    """A file of an unknown format, with no rows, or without a column that is needed."""


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(choices)}")


def check_range(name: str, value: float | None, least: float, below: float = float("inf")) -> None:
    """Refuse a setting outside [least, below). None stands for a default and passes."""
    if value is not None and not least <= value < below:
        limit = "" if below == float("inf") else f" and below {below:g}"
        raise InputError(f"{name} is {value!r}; it must be at least {least:g}{limit}")


def check_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f'this needs {module}; to install it, run: pip install "hojae[{extra}]"')
