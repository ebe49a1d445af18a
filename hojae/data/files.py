"""From a file, perhaps compressed, to its text."""

import codecs
import io
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import charset_normalizer
import pyarrow as pa

from hojae.data.errors import InputError
from hojae.data.limits import LARGEST_TEXT as LARGEST_TEXT

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def suffix_of(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|zst|xz)$", "", path.name.lower())).suffix


def open_bytes(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".xz":
        return lzma.open(path)
    return pa.input_stream(path.open("rb"), _CODECS.get(path.suffix.lower()))


def read_bytes(path: Path, most: int | None = None) -> bytes:
    with open_bytes(path) as file:
        return file.read() if most is None else file.read(most)


def read_text(path: Path) -> str:
    # No threshold, or a post full of ★ and ㅋㅋ is refused as too messy.
    encodings = ["utf_8", "utf_16", "cp949", "cp1252"]
    if (match := charset_normalizer.from_bytes(read_bytes(path), cp_isolation=encodings, threshold=99).best()) is None:
        raise InputError(f"{path} is not readable text; save it as UTF-8")
    return str(match).removeprefix("\ufeff")


def korean_encoding(content: bytes) -> str:
    """Korean web text is often mislabelled and cut inside a character, so the reading that loses least wins."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return min(("utf-8-sig", "cp949"), key=lambda name: content.decode(name, "replace").count("\ufffd"))


def text_blocks(path: Path, size: int) -> Iterator[str]:
    """A corpus's input in blocks of whole lines and about `size` characters. A stray byte costs only itself."""
    encoding = korean_encoding(read_bytes(path, size))
    with io.TextIOWrapper(open_bytes(path), encoding, "replace", newline="") as file:
        while True:
            block, rest = file.read(size), file.readline(LARGEST_TEXT)
            if len(rest) == LARGEST_TEXT:
                raise InputError(f"{path} has a line of over {LARGEST_TEXT:,} characters; split it")
            yield block + rest
            if not rest:
                return
