"""What a model's first use leaves in the cache, and when that is out of date."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from hojae import __version__
from hojae.data.cache import cache_folder
from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, digest, new_folder, read_manifest, write_manifest
from hojae.data.terminal import say
from hojae.inference.compiled import describe_machine

_KIND, _LAYOUT = "export", 1


def place_of(source: Path, device: str) -> Path:
    return cache_folder() / "exports" / f"{hashlib.sha256(bytes(source)).hexdigest()[:16]}-{device}"


def prepared_before(source: Path, folder: Path) -> dict[str, Any] | None:
    """The export's facts, unless the model, hojae or the machine has changed since."""
    with suppress(InputError):
        facts = read_manifest(folder, _KIND)
        if facts["stamp"] == _stamp(source) and all((folder / name).exists() for name in facts["files"]):
            return facts
    return None


def prepare(source: Path, name: str, folder: Path, device: str) -> dict[str, Any]:
    say(f"Preparing {name} for fast scoring; this happens once")
    from hojae.inference.export import export

    shutil.rmtree(folder, ignore_errors=True)
    for other in folder.parent.glob(f"[!.]*/{MANIFEST}"):  # an export is as large as its model, so it goes with it
        with suppress(OSError, InputError):
            if not Path(read_manifest(other.parent, _KIND)["source"]).exists():
                shutil.rmtree(other.parent)
    identity = {"source": source, "stamp": _stamp(source), "content_hash": digest(*_files(source))}
    with new_folder(folder, _KIND) as scratch:
        write_manifest(scratch, _KIND, **identity, **export(source, name, scratch, device))
    return read_manifest(folder, _KIND)


def _files(source: Path) -> list[Path]:
    files = (path for path in source.iterdir() if path.suffix in (".json", ".safetensors", ".txt", ".model"))
    return sorted(path for path in files if path.name != MANIFEST)


def _stamp(source: Path) -> str:
    states = [
        (path.name, (state := path.stat()).st_size, state.st_ctime_ns, state.st_mtime_ns) for path in _files(source)
    ]
    return json.dumps([__version__, _LAYOUT, describe_machine(), states])
