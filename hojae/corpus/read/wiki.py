"""MediaWiki XML dumps, page by page."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.files import open_bytes

_COLUMNS = ["title", "body", "time", "source"]


def is_dump(suffix: str, head: bytes) -> bool:
    return suffix.startswith(".xml") and b"<mediawiki" in head[:1_000]  # parts are named like .xml-p1p82407.bz2


def read_dump(path: Path, block: int, until: datetime | None) -> Iterator[pd.DataFrame]:
    """Each article's latest revision, or with `until` its latest before then. Other namespaces are not prose."""
    rows: dict[int, tuple[str, str, str, str]] = {}
    site, pages, size, chosen = "", 0, 0, None
    cut = until and f"{until:%Y-%m-%dT%H:%M:%S}"  # as dumps write their times, in UTC
    events = iterparse(open_bytes(path), ("start", "end"))
    try:
        _, root = next(events)
        for event, element in events:
            tag = element.tag.rpartition("}")[2] if event == "end" else None
            if tag in ("sitename", "dbname"):
                site = element.text or site
            elif tag == "revision":
                time = element.findtext("{*}timestamp", "")
                in_time = not cut or time < cut
                revision = (in_time, time, element.findtext("{*}text", ""))
                chosen = max(chosen or revision, revision)
                element.clear()
            elif tag == "page":
                pages += 1
                if chosen and element.findtext("{*}ns", "0") == "0" and element.find("{*}redirect") is None:
                    rows[pages] = (element.findtext("{*}title", ""), chosen[2], chosen[1], site)
                    size += len(chosen[2])
                chosen = None
                root.clear()
                if size >= block:
                    yield pd.DataFrame(list(rows.values()), list(rows), _COLUMNS)
                    rows, size = {}, 0
        problem = None
    except (ParseError, OSError, ValueError) as error:
        problem = f"{path} is damaged after page {pages} ({error}); download it again"
    yield pd.DataFrame(list(rows.values()), list(rows), _COLUMNS)
    if problem:
        raise InputError(problem)
