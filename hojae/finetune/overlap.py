"""Which texts are one story, and hashes of those a classifier was trained on, so that a test on them is noticed."""

import hashlib
from pathlib import Path

import pandas as pd

from hojae.data.storage import read_json, write_json

_FILE = "trained_on.json"
# Desks retag and repunctuate a headline. Signs and arrows stay, since they turn it round.
_DRESSING = r"""^\[[^\]]{1,12}\]|\((?:종합|상보|속보|\d보)[^)]{0,3}\)$|[\s"'`‘’“”.,·…!]"""


def stories(texts: pd.DataFrame) -> pd.Series:
    """What the copies of a row have in common: its bare title, or its body if it has none."""
    return texts.title.mask(texts.title == "", texts.body).str.replace(_DRESSING, "", regex=True).str.lower()


def text_hashes(texts: pd.DataFrame) -> list[str]:
    return [hashlib.sha256(story.encode()).hexdigest()[:16] for story in stories(texts)]


def trained_on(folder: Path) -> set[str]:
    return set(read_json(folder / _FILE)) if (folder / _FILE).exists() else set()


def record(folder: Path, hashes: set[str]) -> None:
    write_json(folder / _FILE, sorted(hashes))
