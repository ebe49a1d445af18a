"""News and labelled text: any supported file in, fixed columns and UTC times out."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hojae.data.formats import Source, open_table
from hojae.data.frames import result_of
from hojae.data.labels import EXAMPLE_MAP, LabelMap, label_key, spellings
from hojae.data.limits import LARGEST_TEXT
from hojae.data.ordering import oldest_first
from hojae.data.strings import STRING, from_bytes, strings_of, to_numpy, to_pandas
from hojae.data.table import Table, is_nested
from hojae.data.tidying import tidy_all
from hojae.data.times import read_times, required_time_cells, time_cells

# Feeds deliver a flash some tens of seconds after its stamp, and a stamp cut to the minute hides up to 59 more.
NEWS_LAG = pd.Timedelta(minutes=2)

TEXT = "title|body"


def read_news(path: Source, tz: str | None = None) -> pd.DataFrame:
    """News as time, title, body, source and known_at, oldest first.

    `known_at` is the file's own where it has one; otherwise the time plus two minutes, or the end of a bare date.
    """
    table = open_table(path, ["time", TEXT], optional=["source", "known_at"])
    cells, texts, lag = required_time_cells(table), _texts(table), NEWS_LAG.to_timedelta64()
    times = read_times(table, cells, tz)
    table.refuse(cells, np.isnat(times.starts), "is empty; fill it in or remove the row")
    known_at = np.where(times.are_dates, times.ends, times.ends + lag)
    if (recorded := table.find("known_at")) is not None:
        received = read_times(table, recorded, tz).ends
        table.refuse(recorded, received < times.starts - lag, "is before the item's time; check both zones")
        known_at = np.where(np.isnat(received), known_at, received)
    elif times.assumed_dates:
        warnings.warn(
            f"{table.name}: {times.assumed_dates:,} items are stamped at midnight, which is how dates are stored, so "
            "each is known at the end of its day; if they did appear at midnight, add a known_at column",
            stacklevel=2,
        )
    news = {"time": times.starts, **texts, "source": _sources(table), "known_at": known_at.astype("M8[us]", copy=False)}
    return result_of(news, oldest_first(times.starts))


def read_labelled(path: Source, tz: str | None = None, labels: LabelMap | None = None) -> pd.DataFrame:
    """Labelled text as title, body and label (bullish, bearish or neutral), and time where the file has one.

    `labels` says what the file's own labels mean, if they are numbers: {0: "neutral", 1: "bullish", 2: "bearish"}.
    """
    table = open_table(path, [TEXT, "label"], optional=["time"])
    texts, spelled, meanings = _texts(table), table.get("label"), spellings(labels)
    is_empty = np.logical_and(*(to_numpy(pc.binary_length(text)) == 0 for text in texts.values()))
    table.refuse((table.find_all("title") or table.find_all("body"))[0], is_empty, "is empty; remove the row")

    distinct = strings_of(spelled).dictionary_encode().combine_chunks()
    meant = [meanings.get(label_key(spelling)) for spelling in distinct.dictionary.to_pylist()]
    labelled = texts | {"label": pa.array(meant, STRING).take(distinct.indices)}
    if None in meant:
        remedy = f"write bullish, bearish or neutral (호재, 악재, 중립), or map them, like --labels {EXAMPLE_MAP}"
        table.refuse(spelled, to_numpy(labelled["label"].is_null()), f"is no label; {remedy}")
    _warn_of_two_labels(table, labelled)
    if (cells := time_cells(table)) is None:
        return result_of(labelled, slice(None))
    times = read_times(table, cells, tz).starts
    return result_of(labelled | {"time": times}, oldest_first(times))


def _warn_of_two_labels(table: Table, labelled: dict[str, Any]) -> None:
    """No error, since labellers do disagree, and published data sets hold such rows."""
    titles = labelled["title"].dictionary_encode().combine_chunks()
    if len(titles.dictionary) == len(titles):
        return
    codes = to_numpy(titles.indices)
    repeated = np.flatnonzero(np.bincount(codes)[codes] > 1)
    firsts: dict[tuple[str, str], tuple[int, str]] = {}
    conflicts = []
    columns = (column.take(repeated).to_pylist() for column in labelled.values())
    for row, title, body, label in zip(table.cells.index[repeated], *columns, strict=True):
        first_row, first_label = firsts.setdefault((title, body), (row, label))
        if label != first_label:
            conflicts.append(f"row {row}: {(title or body)[:60]!r} is {label}, but {first_label} in row {first_row}")
    if conflicts:
        others = f" ({len(conflicts) - 1} more like it)" if conflicts[1:] else ""
        warnings.warn(f"{table.name}, {conflicts[0]}{others}; all are kept, so remove any that are wrong", stacklevel=3)


def read_texts(table: Table) -> pd.DataFrame:
    """The title and body of each row, in the file's order. A lone text column is the title."""
    return pd.DataFrame({name: to_pandas(text) for name, text in _texts(table).items()}, table.cells.index)


def _texts(table: Table) -> dict[str, Any]:
    title, body = table.find("title"), table.find("body")
    if title is None and body is None:
        table.get("title")
    if title is not None and body is not None and title.name == body.name:
        body = None
    return {"title": _tidied(table, title, keep_lines=False), "body": _tidied(table, body, keep_lines=True)}


def _tidied(table: Table, cells: pd.Series | None, keep_lines: bool) -> Any:
    if cells is None:
        return _blank(table)
    table.refuse(cells, is_nested(cells), "is a structure; put plain text there")
    strings = strings_of(cells)
    if strings.nbytes > LARGEST_TEXT:
        too_long = to_numpy(pc.binary_length(strings)) > LARGEST_TEXT
        table.refuse(cells, too_long, f"is over {LARGEST_TEXT // 2**20} MB long; split it")
    return tidy_all(strings, keep_lines)


def _sources(table: Table) -> Any:
    if (cells := table.find("source")) is None:
        return _blank(table)
    if is_nested(cells).any():  # news APIs give an object
        cells = cells.map(lambda cell: cell.get("name", cell.get("title")) if isinstance(cell, dict) else cell)
    return tidy_all(strings_of(cells), keep_lines=False)


def _blank(table: Table) -> pa.Array:
    return from_bytes(np.zeros(0, np.uint8), np.zeros(len(table.cells) + 1, np.int64))
