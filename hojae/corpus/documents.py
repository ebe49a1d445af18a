"""Finding the input files and reading each as documents."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source, open_table, read_text, suffix_of
from hojae.data.readers import TEXT, read_texts
from hojae.data.storage import MANIFEST, as_path, check_intact
from hojae.data.table import as_text
from hojae.data.text import tidy
from hojae.data.times import read_times, time_cells

PLAIN_FORMATS = (".txt", ".md")


def expand(inputs: Iterable[Source]) -> Iterator[Source]:
    """Each input, or for a folder the files below it in name order, without hidden ones and hojae's own results."""
    for source in inputs:
        if isinstance(source, pd.DataFrame):
            yield source
        elif ((path := as_path(source)) / MANIFEST).exists():
            check_intact(path, "corpus", "*.parquet")
            yield from sorted(path.glob("*.parquet"))
        elif path.is_dir():
            children = (child for child in sorted(path.iterdir()) if not child.name.startswith((".", "~$")))
            yield from expand(child for child in children if not (child / MANIFEST).exists())
        elif path.exists():
            yield path
        else:
            raise InputError(f"{path} does not exist; check the path")


def read_documents(source: Source, tz: str | None) -> pd.DataFrame:
    """A file as text, source, time and title: a row of a table is one document, and so is a whole text file."""
    name = "DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
    defaults: dict[str, Any] = {"source": name, "time": pd.Series(dtype="datetime64[us, UTC]"), "title": ""}
    if (text := _plain_text(source)) is not None:
        return pd.DataFrame({"text": [text]}).assign(**defaults)

    table = open_table(source, [TEXT])
    texts = read_texts(table, keep_lines=True)
    documents = (texts.title + "\n" + texts.body).str.strip().to_frame("text").assign(**defaults)
    documents["title"] = texts.title.str.replace("\n", " ")
    if (sources := table.find("source")) is not None:
        documents["source"] = as_text(sources).replace("", name)
    if (cells := time_cells(table)) is not None:
        documents["time"] = read_times(table, cells, tz).start
    return documents


def read_items(source: Source) -> set[str]:
    """A table's titles and bodies, or a text file's lines, each on one line."""
    if (text := _plain_text(source)) is not None:
        return set(text.splitlines())
    texts = read_texts(open_table(source, [TEXT]))
    return {*texts.title, *texts.body.str.replace("\n", " ")} - {""}


def _plain_text(source: Source) -> str | None:
    if isinstance(source, pd.DataFrame) or suffix_of(Path(source)) not in PLAIN_FORMATS:
        return None
    return tidy(read_text(Path(source)))
