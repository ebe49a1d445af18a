"""Finding the input files and reading each as documents."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import TABLE_FORMATS, Source, open_table, read_text, suffix_of
from hojae.data.readers import TEXT, read_texts
from hojae.data.storage import MANIFEST
from hojae.data.table import as_text
from hojae.data.text import tidy
from hojae.data.times import read_times, time_cells

PLAIN_FORMATS = (".txt", ".md")


def expand(inputs: Iterable[Source]) -> Iterator[Source]:
    """Each input, or for a folder the files below it in name order, without hidden ones and hojae's own results."""
    for source in inputs:
        if isinstance(source, pd.DataFrame):
            yield source
        elif (path := Path(source).expanduser()).is_dir():
            children = (child for child in sorted(path.iterdir()) if not child.name.startswith((".", "~$")))
            yield from expand(child for child in children if not (child / MANIFEST).exists())
        elif path.exists():
            yield path
        else:
            raise InputError(f"{path} does not exist; check the path")


def is_readable(source: Source) -> bool:
    return isinstance(source, pd.DataFrame) or suffix_of(Path(source)) in (*TABLE_FORMATS, *PLAIN_FORMATS)


def read_documents(source: Source, tz: str | None, dated: bool = True) -> pd.DataFrame:
    """A file as text, source and time: a row of a table is one document, and so is a whole text file."""
    name = "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    undated = {"source": name, "time": pd.Series(dtype="datetime64[us, UTC]")}
    if not isinstance(source, pd.DataFrame) and suffix_of(Path(source)) in PLAIN_FORMATS:
        return pd.DataFrame({"text": [tidy(read_text(Path(source)))]}).assign(**undated)

    table = open_table(source, [TEXT])
    texts = read_texts(table, keep_lines=True)
    documents = (texts.title + "\n" + texts.body).str.strip().to_frame("text").assign(**undated)
    if (sources := table.find("source")) is not None:
        documents["source"] = as_text(sources).replace("", name)
    if dated and (cells := time_cells(table)) is not None:
        documents["time"] = read_times(table, cells, tz).start
    return documents
