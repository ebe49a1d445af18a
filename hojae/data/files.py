"""From a file, perhaps compressed, to its text."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from hojae.data.errors import InputError

LARGEST_TEXT = 2**26  # one line, row or page: characters of text, or bytes of a file


def suffix_of(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|zst)$", "", path.name.lower())).suffix


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(str(path))  # unpacks by suffix


def read_text(path: Path) -> str:
    return str(_decoded(path, open_bytes(path).read())).removeprefix("\ufeff")


def text_blocks(path: Path, size: int | None) -> Iterator[str]:
    """The text in blocks of whole lines and about `size` characters; with no size, in one block."""
    if size is None or len(head := open_bytes(path).read(size)) < size:
        yield read_text(path)
        return
    with io.TextIOWrapper(open_bytes(path), _decoded(path, head.rpartition(b"\n")[0]).encoding, newline="") as file:
        try:
            while block := file.read(size):
                if len(rest := file.readline(LARGEST_TEXT)) == LARGEST_TEXT:
                    raise InputError(f"{path} has a line of over {LARGEST_TEXT:,} characters; split it")
                yield block.removeprefix("\ufeff") + rest
        except UnicodeError:
            raise InputError(f"{path} stops being {file.encoding} part of the way in; save it as UTF-8") from None


def _decoded(path: Path, raw: bytes) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp949", "cp1252"]).best()
    if match is None:
        raise InputError(f"{path} is not readable text; save it as UTF-8")
    return match
