"""The unlabelled text on which a student copies its teacher."""

import random
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from hojae.corpus.shards import read_split
from hojae.data.errors import InputError
from hojae.data.files import read_text
from hojae.data.formats import Source, open_table
from hojae.data.readers import TEXT, read_texts
from hojae.data.storage import as_path, check_intact
from hojae.data.text import tidy
from hojae.data.times import read_times, time_cells
from hojae.finetune.overlap import stories
from hojae.finetune.starter import read_starter
from hojae.hub.cards import Provenance
from hojae.inference.texts import Pair, sentences

_MOST_DOCUMENTS = 200_000  # of a corpus
_WORDS = 4, 12  # in a piece of a sentence, which is made to be like a headline


def read_sources(sources: list[Source], exclude: list[Source], tz: str | None) -> tuple[pd.DataFrame, Provenance]:
    """One row for each story of the sources and of the starter set, which keeps a student's English and rarer news."""
    if not sources:
        raise InputError("there is no text to distil on; give a file of news like that which you will score")
    tables, provenance = [], Provenance(undated=True, hindsight=True)
    for source in sources:
        table, dates = _read(source, tz)
        tables.append(table)
        provenance |= dates
    rows = pd.concat([*tables, read_starter()[["title", "body"]]], ignore_index=True)
    story = stories(rows)
    unwanted = story.duplicated() | (story == "")
    for source in exclude:
        unwanted |= story.isin(stories(read_texts(open_table(source, [TEXT]))))
    return rows[~unwanted], provenance


def transfer_set(rows: pd.DataFrame, size: int, seed: int) -> list[Pair]:
    """The titles, some with their bodies; then pieces of the bodies and spliced titles, up to `size`."""
    draw = random.Random(seed)
    pairs = list(zip(rows.title, rows.body, strict=True))
    draw.shuffle(pairs)
    texts = [pair for pair in pairs if pair[1]][: size // 16] + [(title, "") for title, _ in pairs if title]
    titles = [title.split() for title, _ in pairs if title]
    prose = [sentence.split() for _, body in pairs[:size] for sentence in sentences(body)]
    return (texts + list(islice(_made_up(titles, prose, draw), size)))[:size]


def _made_up(titles: list[list[str]], prose: list[list[str]], draw: random.Random) -> Iterator[Pair]:
    while True:
        if prose:
            words, length = draw.choice(prose), draw.randint(*_WORDS)
            start = draw.randrange(max(1, len(words) - length + 1))
            yield " ".join(words[start : start + length]), ""
        one, other = draw.choice(titles), draw.choice(titles)
        yield " ".join(one[: draw.randint(1, len(one))][: _WORDS[1]] + other[-draw.randint(1, _WORDS[0]) :]), ""


def _read(source: Source, tz: str | None) -> tuple[pd.DataFrame, Provenance]:
    if not isinstance(source, pd.DataFrame):
        if (path := as_path(source)).is_dir():
            check_intact(path, "corpus", "*.parquet")
            documents = islice((text for texts in read_split(path, "train") for text in texts), _MOST_DOCUMENTS)
            parts = [text.partition("\n")[::2] for text in documents]
            return pd.DataFrame(parts, columns=["title", "body"], dtype="str"), Provenance.of(path)
        if path.suffix.lower() == ".txt":
            return pd.DataFrame({"title": tidy(read_text(path)).splitlines(), "body": ""}), Provenance()
    table = open_table(source, [TEXT])
    cells = time_cells(table)
    return read_texts(table), Provenance() if cells is None else Provenance.of_times(read_times(table, cells, tz).start)
