"""OUT.unfinished: the folder in which a run keeps its checkpoint until OUT is whole."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hojae.data.errors import InputError
from hojae.data.storage import FORMAT, MANIFEST, new_file, read_manifest, remove_leftovers, write_json

CHECKPOINT = "checkpoint.safetensors"
_KIND = "unfinished run"


def unfinished_of(out: Path) -> Path:
    return (out := out.resolve()).with_name(f"{out.name}.unfinished")


@contextmanager
def unfinished_run(out: Path, identity: Mapping[str, Any], restart: bool) -> Iterator[None]:
    """Hold the folder for a run. A checkpoint stays only for the run with the same `identity`."""
    folder = unfinished_of(out)
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock_file = folder.with_name(f".{folder.name}.lock")
    try:
        lock = FileLock(lock_file, timeout=0).acquire()
    except Timeout:
        raise InputError(f"another process is training {out}; wait for it, or name another folder") from None
    with lock:
        try:
            _claim(folder, json.loads(json.dumps(identity, default=str)), restart)
            remove_leftovers(out.resolve())
            try:
                yield
            except BaseException:
                if not (folder / CHECKPOINT).exists():
                    _discard(folder)
                raise
            _discard(folder)
        finally:
            lock_file.unlink(missing_ok=True)


def _claim(folder: Path, identity: dict[str, Any], restart: bool) -> None:
    remove_leftovers(folder)
    if folder.exists() and any(path.name[0] != "." for path in folder.iterdir()):
        before = read_manifest(folder, _KIND)["identity"]
        changed = [f"{name} was {before.get(name)}" for name in identity if before.get(name) != identity[name]]
        if restart or (changed and not (folder / CHECKPOINT).exists()):
            _discard(folder)
        elif changed:
            raise InputError(
                f"{folder} holds a run in which {' and '.join(changed)}; go on with that, or discard it with --restart"
            )
    folder.mkdir(exist_ok=True)
    for torn in folder.glob(".*"):
        torn.unlink() if torn.is_file() else shutil.rmtree(torn)
    with new_file(folder / MANIFEST) as scratch:
        write_json(scratch, {"kind": _KIND, "format": FORMAT, "identity": identity})


def _discard(folder: Path) -> None:
    """Renamed first, so that a kill cannot leave a checkpoint without the files that it needs."""
    folder.rename(folder.with_name(f".{folder.name}.previous-0"))
    remove_leftovers(folder)
