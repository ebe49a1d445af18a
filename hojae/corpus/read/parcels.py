"""Raw documents in parcels of about equal work. The cuts depend on the inputs alone."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.read.inputs import ARCHIVE, Unreadable
from hojae.corpus.read.pieces import Piece, Rows, Whole, is_hub, read_pieces
from hojae.corpus.shards import TIME
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.storage import as_path
from hojae.data.table import Table, as_text, is_nested
from hojae.data.times import read_times, time_cells

RAW = pa.schema(
    {
        "content": pa.large_binary(),
        "kind": pa.string(),  # text, wiki, html, pdf, or unreadable, in which case the content says why
        "is_file": pa.bool_(),  # a whole file, rather than a row
        "source": pa.string(),
        "origin": pa.string(),
        "time": TIME,
        "known_at": TIME,
        "input": pa.int32(),
    }
)
PARCEL_BYTES = 2**22
_ROW_BYTES = 100  # what a document costs apart from its length
_PAGE_COST = 8  # a byte of HTML or PDF, against one of text
_FILES_AT_ONCE = 16
_ROW_FILES_AT_ONCE = 500  # files of one row each, such as an article saved as JSON


def read_parcels(inputs: Sequence[Source], tz: str | None, until: datetime | None) -> Iterator[pa.Table]:
    pending, filled = [], 0
    for number, source in enumerate(inputs):
        for table in _raw_tables(read_pieces(source, until), number, _folder_name(source), tz):
            is_page = pc.is_in(table["kind"], pa.array(["html", "pdf"])).to_numpy()
            costs = pc.binary_length(table["content"]).to_numpy() * np.where(is_page, _PAGE_COST, 1) + _ROW_BYTES
            totals = np.concatenate([[0], costs.cumsum()])
            start = 0
            while start < len(table):
                stop = min(len(table), int(totals.searchsorted(totals[start] + PARCEL_BYTES - filled)))
                pending.append(table.take(np.arange(start, stop)))  # a copy: a slice would carry all of `table`
                filled, start = filled + totals[stop] - totals[start], stop
                if filled >= PARCEL_BYTES:
                    yield pa.concat_tables(pending)
                    pending, filled = [], 0
    if pending:
        yield pa.concat_tables(pending)


def _folder_name(source: Source) -> str:
    """The source of files that are one document each: the folder or archive that they came in."""
    if isinstance(source, pd.DataFrame) or is_hub(source):
        return ""
    path = as_path(source).resolve()
    return path.name if path.is_dir() or ARCHIVE.search(path.name) else path.parent.name


def _raw_tables(pieces: Iterable[Piece], number: int, folder: str, tz: str | None) -> Iterator[pa.Table]:
    for (at_once, _), alike in groupby(pieces, _likeness):
        while taken := list(islice(alike, at_once)):
            if rows := [piece for piece in taken if isinstance(piece, Rows)]:
                yield from _from_many_rows(rows, number, tz)
            else:
                files = [_from_file(piece) | {"source": _printable(folder), "input": number} for piece in taken]
                yield pa.Table.from_pylist(files, RAW)


def _likeness(piece: Piece) -> tuple[int, object]:
    """How many such pieces make one table, and what they must share. A table costs about the same at any size."""
    if not isinstance(piece, Rows):
        return _FILES_AT_ONCE, None
    cells = piece.table.cells
    return (_ROW_FILES_AT_ONCE, (piece.kind, *cells.columns)) if len(cells) == 1 else (1, None)


def _from_many_rows(pieces: list[Rows], number: int, tz: str | None) -> list[pa.Table]:
    try:
        return [_from_rows(pieces, number, tz)]
    except InputError:
        if len(pieces) == 1:
            raise
    return [_from_rows([piece], number, tz) for piece in pieces]  # so that the error names its own file


def _from_file(piece: Piece) -> dict[str, object]:
    if isinstance(piece, Whole):
        return {"content": piece.content, "kind": piece.kind, "is_file": True, "origin": _printable(piece.name)}
    assert isinstance(piece, Unreadable)
    problem = _printable(piece.problem).encode()
    return {"content": problem, "kind": "unreadable", "is_file": piece.whole, "origin": _printable(piece.name)}


def _printable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="replace").decode()


def _from_rows(pieces: list[Rows], number: int, tz: str | None) -> pa.Table:
    table, frames = pieces[0].table, [piece.table.cells for piece in pieces]
    if len(pieces) > 1:
        table = Table(table.name, pd.concat(frames, ignore_index=True))
    names, sizes = [_printable(piece.table.name).removeprefix("the ") for piece in pieces], list(map(len, frames))

    def by_row(values: list[str]) -> pd.Series:
        return pd.Series(values, dtype="str").repeat(sizes).set_axis(table.cells.index)

    texts, nested = _texts(table)
    row_numbers = pd.Series(np.concatenate([frame.index for frame in frames]), table.cells.index)
    origins = by_row(names) + ", row " + row_numbers.astype("str")
    documents = pd.DataFrame(
        {"content": texts, "kind": pieces[0].kind, "is_file": False, "origin": origins, "input": number}
    )
    if nested.any():
        documents.loc[nested, "content"] = origins[nested] + ": the text is a structure; put plain text there"
        documents.loc[nested, "kind"] = "unreadable"
    documents["source"] = by_row([name if is_hub(name) else name.rpartition("/")[2] for name in names])
    for column in ("source", "origin"):
        if (cells := table.find(column)) is not None:
            documents[column] = as_text(cells).mask(lambda text: text == "", documents[column])
    documents["time"], documents["known_at"] = _dates(table, tz)
    return pa.table([pa.array(documents[column.name]).cast(column.type) for column in RAW], RAW)


def _texts(table: Table) -> tuple[pd.Series, np.ndarray]:
    """Each row's title over its longest body, whichever names that row has them under; and the rows that have none
    but a structure.
    """
    columns = {"body": table.find_all("body"), "title": table.find_all("title")}
    columns["title"] = [cells for cells in columns["title"] if all(cells.name != b.name for b in columns["body"])]
    found, nested = {}, np.zeros(len(table.cells), bool)
    for role, candidates in columns.items():
        best = pd.Series("", table.cells.index, dtype="str")
        for cells in candidates:
            nested |= (own := is_nested(cells))
            text = as_text(cells.mask(own) if own.any() else cells)
            best = best.mask(text.str.len() > best.str.len() if role == "body" else best == "", text)
        found[role] = best
    title, body = found["title"], found["body"]
    texts = (
        title.mask(body != "", title.str.replace(r"[\r\n]", " ", regex=True) + "\n" + body)
        if columns["title"]
        else body
    )
    return texts, nested & (body == "").to_numpy()


def _dates(table: Table, tz: str | None) -> tuple[pd.Series, pd.Series]:
    """`time` and `known_at`. Rows of JSON may differ in the name that they have their time under."""
    time = known_at = pd.Series(index=table.cells.index, dtype="datetime64[us, UTC]")
    rest = table
    while len(rest.cells) and (cells := time_cells(rest)) is not None:
        times = read_times(rest, cells, tz)
        time, known_at = time.fillna(times.start), known_at.fillna(times.end)
        if (used := rest.get("time").name) not in rest.cells:  # an index that was saved without a name
            break
        rest = Table(table.name, rest.cells[times.start.isna()].drop(columns=[used]))
    if (cells := table.find("known_at")) is not None:
        recorded = read_times(table, cells, tz).end
        known_at = known_at.where(recorded.isna() | (known_at > recorded), recorded)
    return time, known_at
