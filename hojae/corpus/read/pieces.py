"""Each input as a stream of tables, whole documents, and complaints about what could not be read."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import pandas as pd

from hojae.corpus.read import hub, telegram, wiki
from hojae.corpus.read.inputs import File, Unreadable, files
from hojae.data.errors import InputError
from hojae.data.files import read_bytes, suffix_of, text_blocks
from hojae.data.formats import TABLE_FORMATS, Source, as_tables, numbered, open_tables
from hojae.data.limits import LARGEST_CHAT_EXPORT, LARGEST_PDF, LARGEST_TEXT
from hojae.data.readers import TEXT
from hojae.data.storage import as_path
from hojae.data.table import Request, Table

BLOCK = 2**22  # characters or bytes read at once
_PAGES = {".html": "html", ".htm": "html", ".xhtml": "html", ".pdf": "pdf"}
_PLAIN = (".txt", ".md", ".markdown", ".mdx")
_BLANK_LINE = re.compile(r"\n\s*\n")
_LONGEST_DOCUMENT = 200_000  # characters; a longer .txt file is a collection
_LONGEST_PARAGRAPHS = 20_000  # characters between blank lines; a longer run has a document on each line


class Rows(NamedTuple):
    table: Table
    kind: str  # text or wiki


class Whole(NamedTuple):
    """A file that is one document."""

    name: str
    kind: str  # text, html or pdf
    content: bytes


Piece = Rows | Whole | Unreadable


def is_hub(source: Source) -> bool:
    return isinstance(source, str) and source.startswith(hub.PREFIX)


def check_exists(source: Source) -> None:
    if not isinstance(source, pd.DataFrame) and not is_hub(source) and not as_path(source).exists():
        raise InputError(f"{source} does not exist; check the path, or write a hub's data set as hf:OWNER/NAME")


def read_pieces(source: Source, until: datetime | None = None) -> Iterator[Piece]:
    if isinstance(source, pd.DataFrame):
        yield from map(_rows, as_tables("the DataFrame", [numbered(source)]))
    elif is_hub(source):
        yield from map(_rows, as_tables(str(source), hub.read_dataset(str(source))))
    else:
        for file in files(as_path(source)):
            if isinstance(file, Unreadable):
                yield file
                continue
            try:
                yield from _read_file(file, until)
            except InputError as error:
                yield Unreadable(file.name, str(error).replace(str(file.path), file.name, 1))
            except Exception as error:  # each format's library has errors of its own, and one file must not end the run
                yield Unreadable(file.name, f"{file.name} cannot be read ({getattr(error, 'strerror', 0) or error})")


def _read_file(file: File, until: datetime | None) -> Iterator[Piece]:
    suffix = suffix_of(file.path)
    head = read_bytes(file.path, 2**20) if suffix.startswith((".json", ".html", ".xml")) else b""
    if telegram.is_export(suffix, head):
        content = _read_whole(file, LARGEST_CHAT_EXPORT, "export fewer chats or dates at a time")
        yield from map(_rows, as_tables(file.name, [telegram.read_export(file.name, suffix, content)]))
    elif wiki.is_dump(suffix, head):
        yield from (_rows(table, "wiki") for table in as_tables(file.name, wiki.read_dump(file.path, BLOCK, until)))
    elif suffix in _PAGES:
        most = LARGEST_PDF if suffix == ".pdf" else LARGEST_TEXT
        yield Whole(file.name, _PAGES[suffix], _read_whole(file, most, "split it"))
    elif suffix in _PLAIN:
        yield from _read_plain(file, suffix)
    elif suffix in TABLE_FORMATS:
        yield from _read_table(file)
    else:
        raise InputError(f"{file.name} is of no format that hojae reads text from")


def _read_whole(file: File, most: int, remedy: str) -> bytes:
    if file.path.stat().st_size > most or len(content := read_bytes(file.path, most + 1)) > most:
        raise InputError(f"{file.name} is over {most // 2**20:,} MB; {remedy}")
    return content


def _read_table(file: File) -> Iterator[Piece]:
    bad_rows: list[Unreadable] = []

    def note(problem: str) -> None:
        bad_rows.append(Unreadable(file.name, problem.replace(str(file.path), file.name, 1), whole=False))

    for table in open_tables(file.path, Request([TEXT], BLOCK, note)):
        yield _rows(Table(file.name, table.cells))
    yield from bad_rows


def _rows(table: Table, kind: str = "text") -> Rows:
    if not table.find_all("body"):
        table.get("title")  # which says what is missing
    return Rows(table, kind)


def _read_plain(file: File, suffix: str) -> Iterator[Piece]:
    blocks = (re.sub(r"\r\n?", "\n", block) for block in text_blocks(file.path, BLOCK))
    first = next(blocks)
    is_short = len(first) <= _LONGEST_DOCUMENT and max(map(len, _BLANK_LINE.split(first))) <= _LONGEST_PARAGRAPHS
    if is_short or (suffix != ".txt" and len(first) < BLOCK):
        yield Whole(file.name, "text", first.encode())
        return
    count, rest = 0, ""
    for block in chain([first], blocks, ["\n\n"]):
        *runs, rest = _BLANK_LINE.split(rest + block)
        if len(rest) > _LONGEST_PARAGRAPHS:
            runs, rest = [*runs, rest], ""
        parts = (run.split("\n") if len(run) > _LONGEST_PARAGRAPHS else [run] for run in runs)
        if texts := list(filter(None, chain.from_iterable(parts))):
            yield _rows(Table(file.name, pd.DataFrame({"text": texts}, range(count + 1, count + 1 + len(texts)))))
        count += len(texts)
