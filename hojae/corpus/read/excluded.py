"""The items of fine-tuning and evaluation files: every title, body and sentence, and each line of a text file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from hojae.corpus.clean.rules import tidied
from hojae.corpus.clean.stage import clean_texts
from hojae.corpus.pages.kinds import PAGE_KINDS, read_page
from hojae.corpus.read.inputs import Unreadable
from hojae.corpus.read.pieces import Piece, Whole, read_pieces
from hojae.data.errors import InputError
from hojae.data.files import suffix_of
from hojae.data.formats import Source
from hojae.data.headers import HEADERS, header_key
from hojae.data.table import as_text

_TEXT_HEADERS = {*HEADERS["title"].split(), *HEADERS["body"].split()}


def read_items(sources: Sequence[Source]) -> pa.Array:
    """Each as it stands and as cleaning leaves it, since a corpus may hold either form."""
    texts = [text for source in sources for piece in read_pieces(source) for text in _texts(piece)]
    items = pa.array(texts, pa.large_string()).unique()
    return pa.concat_arrays([tidied(items), clean_texts(items, pa.repeat("text", len(items)))]).unique()


def _texts(piece: Piece) -> Iterator[str]:
    if isinstance(piece, Unreadable):  # to pass over it would let its text into the corpus
        raise InputError(f"cannot exclude what cannot be read: {piece.problem}")
    if isinstance(piece, Whole):
        try:
            text = read_page(piece.kind, piece.content).text if piece.kind in PAGE_KINDS else piece.content.decode()
        except InputError as error:
            raise InputError(f"cannot exclude what cannot be read: {piece.name}: {error}") from None
        yield from text.splitlines()
        return
    for header, cells in piece.table.cells.items():
        if header_key(header).rstrip("12") in _TEXT_HEADERS:
            texts = as_text(cells).tolist()
            is_plain = suffix_of(Path(piece.table.name)) == ".txt"
            yield from "\n".join(texts).splitlines() if is_plain else texts
