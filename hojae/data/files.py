"""From a file, perhaps compressed, to its bytes or its text."""

import codecs
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from hojae.data.errors import InputError
from hojae.data.limits import ALWAYS_UNPACKED, LARGEST_EXPANSION, LARGEST_TEXT
from hojae.data.strings import is_utf8

ZIP_MARK, OLD_EXCEL_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_STREAMS = (*_CODECS, ".xz")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_KOREAN = re.compile("[가-힣]{2}")
_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")


def suffix_of(path: Path) -> str:
    """The suffix under any compression: `.csv` for `a.csv.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _STREAMS else suffix


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in (*_STREAMS, ".zip")


def sole_member(path: Path) -> str:
    """The name of the one file in a zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and not _HIDDEN.search(name)]
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} cannot be read as .zip ({error}); download or save it again") from None
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files ({', '.join(names[:3])}); unpack it and name one")
    return names[0]


def check_expansion(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, LARGEST_EXPANSION * packed):
        raise InputError(
            f"{path} unpacks to over {LARGEST_EXPANSION} times its size, which real data does not; "
            "if you trust it, unpack it or save it as plain CSV"
        )


class _Unpacking(io.RawIOBase):
    """Weighs what comes out against what has gone in, since the sizes that an archive declares may be false."""

    def __init__(self, path: Path) -> None:
        self._path, self._unpacked, self._opened = path, 0, ExitStack()
        self._file = self._opened.enter_context(path.open("rb"))
        self._stream = self._opened.enter_context(_unpacker(path, self._file))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(memoryview(buffer)[: 2**22])
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
            raise OSError(error) from None
        self._unpacked += count
        check_expansion(self._path, self._file.tell(), self._unpacked)
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(2**20), b""))

    def close(self) -> None:
        self._opened.close()
        super().close()


def _unpacker(path: Path, file: IO[bytes]) -> Any:
    if (suffix := path.suffix.lower()) != ".zip":
        return lzma.LZMAFile(file) if suffix == ".xz" else pa.input_stream(file, _CODECS[suffix])
    try:
        return zipfile.ZipFile(file).open(sole_member(path))
    except (zipfile.BadZipFile, RuntimeError) as error:  # a password, or an unknown method
        raise OSError(error) from None


def open_bytes(path: Path) -> IO[bytes]:
    return io.BufferedReader(_Unpacking(path), 2**16) if is_packed(path) else path.open("rb")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    with open_bytes(path) as file:
        return file.read() if most is None else file.read(most)


def read_text(path: Path) -> str:
    return str(read_utf8(path), "utf-8")


def read_utf8(path: Path) -> memoryview:
    """Text as Arrow takes it: UTF-8 with no byte-order mark."""
    if is_packed(path):
        return _as_utf8(path, memoryview(read_bytes(path)))
    with pa.OSFile(os.fsencode(path)) as file:  # Arrow's memory is reused, where Python's would be mapped anew
        return _as_utf8(path, memoryview(file.read_buffer()).cast("B"))


def _as_utf8(path: Path, content: memoryview, first_line: int = 1) -> memoryview:
    if first_line == 1 and bytes(content[:4]) in (ZIP_MARK, OLD_EXCEL_MARK):
        raise InputError(f"{path} is a workbook or an archive under another name; end its name in .xlsx, .xls or .zip")
    if not is_utf8(content):
        from charset_normalizer import from_bytes

        raw = bytes(content)
        # No threshold, or a post full of ★ and ㅋㅋ is refused as too messy.
        readings = from_bytes(raw, cp_isolation=["utf_16", "cp949", "cp1252"], threshold=99)
        # In a file of a few words, 돌파 can score worse than µ¹ÆÄ.
        if (match := next((one for one in readings if _KOREAN.search(str(one))), readings.best())) is None:
            line = first_line + raw.decode(korean_encoding(raw), "replace").partition("\ufffd")[0].count("\n")
            raise InputError(f"{path}, line {line}: not readable text; mend that line, or save the file as UTF-8")
        content = memoryview(str(match).encode())
    return content[3:] if content[:3] == codecs.BOM_UTF8 else content


def korean_encoding(content: bytes) -> str:
    """Korean web text is often mislabelled and cut inside a character, so the reading that loses least wins."""
    if content.startswith(_UTF16_MARKS):
        return "utf-16"
    return min(("utf-8-sig", "cp949"), key=lambda name: content.decode(name, "replace").count("\ufffd"))


def text_blocks(path: Path, size: int) -> Iterator[str]:
    """A corpus's input in blocks of whole lines and about `size` characters. A stray byte costs only itself."""
    return _blocks(path, size, korean_encoding(read_bytes(path, size)), "replace")


def utf8_blocks(path: Path, size: int) -> Iterator[memoryview]:
    """As `text_blocks`, but a stray byte is refused."""
    if read_bytes(path, 2) in _UTF16_MARKS:
        yield from (memoryview(text.encode()) for text in _blocks(path, size, "utf-16", "strict"))
        return
    line = 1
    for block in _blocks(path, size, "latin-1", "strict"):  # which finds the lines and leaves the bytes as they are
        yield _as_utf8(path, memoryview(block.encode("latin-1")), line)
        line += block.count("\n")


def _blocks(path: Path, size: int, encoding: str, errors: str) -> Iterator[str]:
    with io.TextIOWrapper(open_bytes(path), encoding, errors, newline="") as file:
        while True:
            block, rest = file.read(size), file.readline(LARGEST_TEXT)
            if len(rest) == LARGEST_TEXT:
                raise InputError(f"{path} has a line of over {LARGEST_TEXT:,} characters; split it")
            yield block + rest
            if not rest:
                return
