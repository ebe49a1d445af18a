"""The files of an input: below a folder, inside archives, or listed by a corpus or a crawl."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from hojae.data.files import is_packed, open_bytes
from hojae.data.limits import ALWAYS_UNPACKED, DEEPEST_ARCHIVE, LARGEST_EXPANSION
from hojae.data.storage import MANIFEST, check_intact, read_json, read_manifest

ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX/)")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError, OSError)


class File(NamedTuple):
    name: str  # from the input's own name down, so that a published corpus tells nothing of the machine
    path: Path


class Unreadable(NamedTuple):
    name: str
    problem: str  # starts with the name
    whole: bool = True  # the file, rather than one of its rows


def files(path: Path) -> Iterator[File | Unreadable]:
    """In name order. A file from an archive exists only until the next one is asked for."""
    name = path.resolve().name if path.name in ("", "..") else path.name
    if (path / MANIFEST).exists():
        manifest = check_intact(path, read_manifest(path, "corpus", "crawl")["kind"], "*.parquet")
        yield from (File(f"{name}/{shard}", path / shard) for shard in manifest["files"] if shard.endswith(".parquet"))
    else:
        yield from _below(name, path, ())


def _below(name: str, path: Path, above: tuple[Path, ...]) -> Iterator[File | Unreadable]:
    if path.is_file():
        yield from _unpacked(File(name, path), _Allowance(path), 0) if ARCHIVE.search(name) else [File(name, path)]
    elif not path.is_dir():
        yield Unreadable(name, f"{name} is neither a file nor a folder")
    elif (path / MANIFEST).exists():  # of hojae's own results, only a crawl is new text
        if isinstance(manifest := read_json(path / MANIFEST), dict) and manifest.get("kind") == "crawl":
            yield from files(path)
    elif (real := path.resolve()) not in above:  # a link can lead back up
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            yield Unreadable(name, f"{name} cannot be opened ({error.strerror})")
            return
        for child in children:
            if not _HIDDEN.search(child.name):
                yield from _below(f"{name}/{child.name}", child, (*above, real))


class _Allowance:
    """How much more an archive, with the archives inside it, may unpack to."""

    def __init__(self, archive: Path) -> None:
        self._left = max(ALWAYS_UNPACKED, LARGEST_EXPANSION * archive.stat().st_size)

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise OverflowError(f"it unpacks to over {LARGEST_EXPANSION} times its size")

    def copy(self, member: IO[bytes], path: Path) -> None:
        with path.open("wb") as copy:
            while block := member.read(2**20):
                self.spend(len(block))
                copy.write(block)


def _unpacked(archive: File, allowance: _Allowance, depth: int) -> Iterator[File | Unreadable]:
    if depth == DEEPEST_ARCHIVE:
        yield Unreadable(archive.name, f"{archive.name} lies inside {depth} other archives; unpack those first")
        return
    is_empty = True
    try:
        with TemporaryDirectory() as scratch:
            for name, open_member in _members(archive.path, allowance):
                # Only the suffixes are taken from the member's name, so no name can lead out of the folder.
                suffixes = re.sub(r"[^\w.-]", "", "".join(PurePosixPath(name).suffixes[-2:]))[-50:]
                file, is_empty = File(f"{archive.name}/{name}", Path(scratch, f"member{suffixes}")), False
                try:
                    with open_member() as member:
                        allowance.copy(member, file.path)
                    if is_packed(file.path) and not ARCHIVE.search(name):
                        with open_bytes(file.path) as member:  # or each would have an allowance of its own
                            allowance.copy(member, plain := file.path.with_suffix(""))
                        file.path.unlink()
                        file = File(file.name, plain)
                except _DAMAGE as error:
                    yield Unreadable(file.name, f"{file.name} cannot be unpacked ({error})")
                else:
                    yield from _unpacked(file, allowance, depth + 1) if ARCHIVE.search(name) else [file]
                file.path.unlink(missing_ok=True)
    except (*_DAMAGE, OverflowError) as error:
        yield Unreadable(archive.name, f"{archive.name} cannot be unpacked to its end ({error})")
    else:
        if is_empty:
            yield Unreadable(archive.name, f"{archive.name} holds no files")


def _members(path: Path, allowance: _Allowance) -> Iterator[tuple[str, Callable[[], Any]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for entry in sorted(zipped.infolist(), key=_name_of):
                if not entry.is_dir() and not _HIDDEN.search(entry.filename):
                    yield _name_of(entry), partial(zipped.open, entry)
    else:
        with tarfile.open(path, "r|*") as tarred:
            for item in tarred:
                if item.isfile() and not _HIDDEN.search(item.name):
                    yield item.name.removeprefix("./"), partial(tarred.extractfile, item)
                else:  # a stream has to unpack even what it passes over
                    allowance.spend(item.size)


def _name_of(entry: zipfile.ZipInfo) -> str:
    """Korean Windows writes names in cp949, which zipfile shows as cp437."""
    with suppress(UnicodeError):
        return entry.filename.encode("cp437").decode("cp949")
    return entry.filename
