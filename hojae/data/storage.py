"""Folders that appear whole or not at all, carry a format version, and never replace a user's work."""

import fnmatch
import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hojae.data.errors import InputError

MANIFEST = "hojae.json"
FORMAT = 1
_LITTER = {".DS_Store", "Thumbs.db"}

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    return Path(path).expanduser()


def digest(*paths: Path) -> str:
    """A SHA-256 of the files' contents; for one file, that file's own."""
    hasher = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: hasher)
    return hasher.hexdigest()


def write_json(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False, default=str) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); restore it or make it again") from None


def write_manifest(folder: Path, kind: str, **facts: Any) -> None:
    """Record what a finished folder is, and the hash of each file in it."""
    files = {name: digest(folder / name) for name in _files_in(folder)}
    write_json(folder / MANIFEST, {"kind": kind, "format": FORMAT, **facts, "files": files})


def _files_in(folder: Path) -> list[str]:
    """Subfolders too, in which an embedder keeps its pooling."""
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted({path.relative_to(folder).as_posix() for path in paths} - {MANIFEST})


def read_manifest(folder: Path, *kinds: str) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a hojae {kinds[0]}: it has no {MANIFEST}; check the path")
    manifest = read_json(folder / MANIFEST)
    if not isinstance(manifest, dict) or "kind" not in manifest or not isinstance(manifest.get("format"), int):
        raise InputError(f"{folder / MANIFEST} is damaged; restore it or make the folder again")
    if manifest["kind"] not in kinds:
        raise InputError(f"{folder} holds a {manifest['kind']}, not a {kinds[0]}; name another folder")
    if manifest["format"] > FORMAT:
        raise InputError(f"{folder} has format {manifest['format']}, from a later hojae; upgrade to open it")
    return manifest


def check_intact(folder: Path, kind: str, pattern: str) -> dict[str, Any]:
    """The manifest, once the files that match `pattern` prove to be the ones that it lists."""
    manifest = read_manifest(folder, kind)
    for name in fnmatch.filter(manifest["files"], pattern):
        if not (folder / name).is_file() or digest(folder / name) != manifest["files"][name]:
            raise InputError(f"{folder / name} is missing or has changed; restore it or make the {kind} again")
    return manifest


def check_untouched(paths: Iterable[Path], hashes: dict[str, str], root: Path | None = None) -> None:
    """Refuse to go on if any of these files is not exactly as hojae wrote it. `hashes` names them from `root`."""
    for path in paths:
        if path.name in _LITTER or path.name == MANIFEST or not path.exists():
            continue
        name = path.relative_to(root or path.parent).as_posix()
        if name not in hashes or not path.is_file() or digest(path) != hashes[name]:
            raise InputError(f"{path} was added or changed outside hojae and would be lost; move it first")


def check_replaceable(folder: Path, kind: str) -> None:
    """Refuse an output folder unless it is new, empty, or an untouched earlier result of the same kind."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder for the output")
    if folder.resolve() == Path.cwd().resolve():
        raise InputError("the output folder is replaced whole, so it cannot be the working one; name another")
    contents = [path for path in folder.iterdir() if path.name not in _LITTER]
    if contents and not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} holds files that hojae did not write; name a new or empty folder")
    if contents:
        check_untouched(
            (folder / name for name in _files_in(folder)), read_manifest(folder, kind).get("files", {}), folder
        )


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}-{os.urandom(4).hex()}")


@contextmanager
def new_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Yield a scratch folder that takes `folder`'s place when the block succeeds."""
    check_replaceable(folder, kind)
    target = folder.resolve()
    scratch = _beside(target, "partial")
    scratch.mkdir(parents=True)
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    try:
        check_replaceable(folder, kind)  # hours may have passed since the first look
    except InputError as error:
        raise InputError(f"{error}. The new {kind} is in {scratch}") from None
    previous = _beside(target, "previous")
    if target.exists():
        target.rename(previous)
    scratch.rename(target)
    shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _beside(path, "partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def add_files(folder: Path, kind: str, contents: dict[str, bytes], **facts: Any) -> None:
    """Add files to a finished folder, or replace the ones that an earlier call added."""
    manifest = read_manifest(folder, kind)
    check_untouched((folder / name for name in contents), manifest["files"])
    # Old files go, then the manifest changes, then new files come: a kill never leaves a file unaccounted for.
    for name, content in contents.items():
        (folder / name).unlink(missing_ok=True)
        manifest["files"][name] = hashlib.sha256(content).hexdigest()
    with new_file(folder / MANIFEST) as scratch:
        write_json(scratch, manifest | facts)
    for name, content in contents.items():
        with new_file(folder / name) as scratch:
            scratch.write_bytes(content)


def remove_leftovers(folder: Path) -> None:
    """Delete what killed writers of `folder` left. Only safe while no other process is writing it."""
    for role in ("partial", "previous"):
        for leftover in folder.parent.glob(f".{glob.escape(folder.name)}.{role}-*"):
            shutil.rmtree(leftover, ignore_errors=True) if leftover.is_dir() else leftover.unlink()
