"""Where hojae keeps what it can make again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from hojae.data.storage import remove_leftovers
from hojae.data.terminal import say


def cache_folder() -> Path:
    home = os.environ.get("HOJAE_HOME")
    return Path(home).expanduser() / "cache" if home else user_cache_path("hojae")


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other processes from building `folder`. The system frees the lock if its holder is killed."""
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        say(f"Waiting for another process to finish {folder}")
        lock.acquire()
    try:
        remove_leftovers(folder)
        yield
    finally:
        lock.release()
