"""Where journals live, and who may write them."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from hojae.data.errors import InputError
from hojae.trading.live.journal import JOURNAL, Journal

LOCK = "lock"


def state_folder() -> Path:
    home = os.environ.get("HOJAE_HOME")
    return (Path(home).expanduser() / "state" if home else user_state_path("hojae")) / "trade"


def find(mode: str | None, symbol: str | None) -> Path:
    """The one loop's folder that fits. Where several do, none is guessed: one of them may hold real money.

    Only journals that fit are opened, so a damaged one keeps no other loop from being flattened.
    """
    folders = sorted(path.parent for path in state_folder().glob(f"*/*/{JOURNAL}"))
    wanted = symbol and symbol.upper().split(":")[0].replace("/", "")
    named = [folder for folder in folders if mode in (None, folder.parent.name) and wanted in (None, folder.name)]
    if len(fitting := list(filter(_has_started, named))) == 1:
        return fitting[0]
    if not (listed := fitting or [folder for folder in folders if folder not in named]):
        raise InputError(f"nothing has been traded under {state_folder()}; check HOJAE_HOME, or run `hojae trade`")
    choices = " or ".join(f"--mode {folder.parent.name} --symbol {folder.name}" for folder in listed)
    raise InputError(f"{'several loops fit' if fitting else 'there is no such loop'}; give {choices}")


@contextmanager
def sole(path: Path, patience: float = 1, remedy: str = "stop it") -> Iterator[None]:
    """Hold a lock, which the system frees if its holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path).acquire(timeout=patience)
    except Timeout:
        raise InputError(f"another process is trading this account and symbol, and holds {path}; {remedy}") from None
    with lock:
        yield


def is_running(folder: Path) -> bool:
    try:
        with sole(folder / LOCK, 0):
            return False
    except InputError:
        return True


def _has_started(folder: Path) -> bool:
    with closing(Journal(folder)) as journal:
        return journal.get("start") is not None
