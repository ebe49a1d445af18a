"""`hojae.index_news`, `hojae.search` and `hojae.match`."""

from collections.abc import Hashable, Sequence
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import pandas as pd

from hojae.data.cache import sole_writer
from hojae.data.errors import InputError
from hojae.data.formats import Source, as_list
from hojae.data.readers import read_news
from hojae.data.storage import MANIFEST, PathLike, as_path, check_replaceable, new_folder, read_manifest
from hojae.data.terminal import say
from hojae.data.times import parse_moment
from hojae.retrieval.stories import KIND, Stories


def index_news(
    news: Source | Sequence[Source],
    out: PathLike,
    *,
    embedder: PathLike | None = None,
    replace: bool = False,
    tz: str | None = None,
) -> dict[str, Any]:
    """Embed news into the index at `out`. One that is there already gains the items it lacks, unless `replace`.

    `embedder` is a folder or a hub id; by default the index's own, or for a new index a multilingual MiniLM.
    """
    folder, files = as_path(out), as_list(news)
    check_replaceable(folder, KIND)
    if not files:
        raise InputError("no news was given; name a file")
    items = pd.concat([read_news(file, tz) for file in files], ignore_index=True)
    with sole_writer(folder.resolve()):  # or of two additions at once, one would be lost
        old = Stories.load(folder, embedder) if (folder / MANIFEST).exists() and not replace else None
        stories = old.extended(items) if old else Stories.of(items, embedder)
        if stories is not old:
            with new_folder(folder, KIND) as scratch:
                stories.save(scratch)
    span, added = stories.span(), len(stories.index) - (len(old.index) if old else 0)
    counts = {"items": span.pop("count"), "added": added, "skipped": len(items) - added}
    return counts | span | {"embedder": stories.made_by["name"]}


def search(
    query: str,
    index: PathLike,
    *,
    as_of: str | None = None,
    k: int = 10,
    mode: str = "hybrid",
    embedder: PathLike | None = None,
) -> pd.DataFrame:
    """The k distinct stories most like `query`, best first, among those known by `as_of`.

    The columns are those of `read_news`, then relevance and similarity. The index stays loaded for the next call.
    """
    moment, folder = None if as_of is None else parse_moment("as_of", as_of), as_path(index)
    stories = _loaded(folder, cast(Hashable, embedder), str(read_manifest(folder, KIND)))
    found = stories.search(query, moment, k, mode)
    for note in stories.notes(moment):
        say(note)
    return found


def match(
    bars: Source, *, at: str | None = None, k: int = 10, index: PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """The k past charts most like the last one that had ended by `at`, what followed them, and their vote.

    `options` are ranker, window, period, barrier, symbol, tz, epochs, seed, and `charts`: a folder that keeps the
    fitted ranker and its charts for the next call. `index` holds the news for the rankers that read it.
    """
    from hojae.workflows.market import Market  # which a search need not import

    moment = None if at is None else parse_moment("at", at)
    options.setdefault("fit_until", str(moment or date.max))
    return Market(bars, None if index is None else Stories.load(index), **options).match(moment, k)


@lru_cache(1)
def _loaded(folder: Path, embedder: PathLike | None, manifest: str) -> Stories:
    """The manifest is part of the key, so that an index that has been added to is read again."""
    return Stories.load(folder, embedder)
