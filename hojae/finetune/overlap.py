"""Hashes of the texts that a classifier was trained on, so that a test on the same texts is noticed."""

import hashlib
from pathlib import Path

import pandas as pd

from hojae.data.storage import read_json, write_json

_FILE = "trained_on.json"


def text_hashes(labelled: pd.DataFrame) -> list[str]:
    """One for each row, made from its title, or from its body if it has none."""
    texts = labelled.title.mask(labelled.title == "", labelled.body)
    return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]


def trained_on(folder: Path) -> set[str]:
    return set(read_json(folder / _FILE)) if (folder / _FILE).exists() else set()


def record(folder: Path, hashes: set[str]) -> None:
    write_json(folder / _FILE, sorted(hashes))
