"""Progress and notes, on stderr so that stdout holds results alone."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: int | None, show: bool = True, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. A log file gets a line now and then in place of the animation."""
    if not show:
        yield lambda count: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    last_line = time.monotonic()
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(task, count)
            if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                console.print(bar.get_renderable())
                last_line = time.monotonic()

        yield advance
