"""News, labelled text and bars: any supported file in, fixed columns and UTC times out."""

import pandas as pd

from hojae.data.formats import Source, open_table
from hojae.data.labels import EXAMPLE_MAP, LabelMap, label_key, spellings
from hojae.data.numbers import read_numbers
from hojae.data.table import Table, as_text, is_nested
from hojae.data.text import MAY_BE_UNTIDY, tidy
from hojae.data.times import Times, read_times, time_cells

# Feeds deliver a flash some tens of seconds after its stamp, and a stamp cut to the minute hides up to 59 more.
NEWS_LAG = pd.Timedelta(minutes=2)

TEXT = "title|body"
OHLCV = ("open", "high", "low", "close", "volume")


def read_news(path: Source, tz: str | None = None) -> pd.DataFrame:
    """News as time, title, body, source and known_at, oldest first.

    `known_at` is the file's own where it has one; otherwise the time plus two minutes, or the end of a bare date.
    """
    table = open_table(path, ["time", TEXT])
    times = _required_times(table, tz)
    known_at = times.end.where(times.is_date, times.end + NEWS_LAG)
    if (recorded := table.find("known_at")) is not None:
        received = read_times(table, recorded, tz).end
        table.refuse(recorded, received < times.start - NEWS_LAG, "is before the item's time; check both zones")
        known_at = received.fillna(known_at)
    sources = table.find("source")
    news = read_texts(table).assign(source="" if sources is None else as_text(sources), known_at=known_at)
    news.insert(0, "time", times.start)
    return _by_time(news)


def read_labelled(path: Source, tz: str | None = None, labels: LabelMap | None = None) -> pd.DataFrame:
    """Labelled text as title, body and label (bullish, bearish or neutral), and time where the file has one.

    `labels` says what the file's own labels mean, if they are numbers: {0: "neutral", 1: "bullish", 2: "bearish"}.
    """
    table = open_table(path, [TEXT, "label"])
    labelled = read_texts(table)
    table.refuse(labelled.title, (labelled.title == "") & (labelled.body == ""), "is empty; remove the row")
    spelled = table.get("label")
    labelled["label"] = as_text(spelled).map(label_key).map(spellings(labels))
    remedy = f"write bullish, bearish or neutral (호재, 악재, 중립), or map them, like --labels {EXAMPLE_MAP}"
    table.refuse(spelled, labelled.label.isna(), f"is no label; {remedy}")
    if (cells := time_cells(table)) is None:
        return labelled.reset_index(drop=True)
    return _by_time(labelled.assign(time=read_times(table, cells, tz).start))


def read_bars(path: Source, tz: str | None = None) -> pd.DataFrame:
    """Bars as time (the open), open, high, low, close, volume, and symbol where given, oldest first."""
    table = open_table(path, ["time", *OHLCV])
    cells = {name: table.get(name) for name in OHLCV}
    bars = read_numbers(table, cells)
    bars.insert(0, "time", _required_times(table, tz).start)
    if (symbols := table.find("symbol")) is not None:
        bars["symbol"] = as_text(symbols)

    swapped = "; check that the columns are not swapped"
    table.refuse(cells["low"], bars.low <= 0, "is not a price above zero; mend the cell or remove the row")
    table.refuse(cells["volume"], bars.volume < 0, "is negative" + swapped)
    table.refuse(
        cells["high"],
        (bars.high < bars.open) | (bars.high < bars.close),
        "is below the open or close" + swapped,
    )
    table.refuse(cells["low"], (bars.low > bars.open) | (bars.low > bars.close), "is above the open or close" + swapped)

    key = ["time"] if symbols is None else ["time", "symbol"]
    if bars.duplicated(key).any():  # overlapping downloads repeat bars, which is harmless while they agree
        bars = bars.drop_duplicates()
        table.refuse(bars.time, bars.duplicated(key), "repeats an earlier bar with other values; keep one")
    return _by_time(bars)


def read_texts(table: Table) -> pd.DataFrame:
    """The title and body of each row, in the file's order. A lone text column is the title."""
    title, body = table.find("title"), table.find("body")
    if title is None and body is None:
        table.get("title")
    if title is not None and body is not None and title.name == body.name:
        body = None
    return pd.DataFrame({"title": _text_column(title, table).str.replace("\n", " "), "body": _text_column(body, table)})


def _text_column(cells: pd.Series | None, table: Table) -> pd.Series:
    if cells is None:
        return pd.Series("", table.cells.index, dtype="str")
    table.refuse(cells, is_nested(cells), "is a structure; put plain text there")
    texts = as_text(cells)
    untidy = texts.str.contains(MAY_BE_UNTIDY)
    texts[untidy] = [tidy(text) for text in texts[untidy].tolist()]
    return texts


def _required_times(table: Table, tz: str | None) -> Times:
    cells = time_cells(table)
    cells = table.get("time") if cells is None else cells
    times = read_times(table, cells, tz)
    table.refuse(cells, times.start.isna(), "is empty; fill it in or remove the row")
    return times


def _by_time(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sort_values("time", kind="stable", ignore_index=True)
