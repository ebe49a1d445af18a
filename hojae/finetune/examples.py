"""Labelled files as one table, and the part of it that is held out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.labels import LABELS, LabelMap
from hojae.data.readers import read_labelled
from hojae.data.storage import as_path
from hojae.finetune.overlap import stories, text_hashes
from hojae.finetune.starter import read_starter
from hojae.hub.cards import Provenance

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 5_000  # stories
_RARE = 1 / 6


@dataclass(frozen=True)
class Examples:
    rows: pd.DataFrame
    provenance: Provenance
    counts: dict[str, dict[str, int]]  # of each label in each file, for the card

    @classmethod
    def read(cls, files: Sequence[Source], tz: str | None = None, labels: LabelMap | None = None) -> Self:
        if not files:
            raise InputError("there is nothing to train on; give a file of labelled text")
        tables = [read_labelled(file, tz, labels) for file in files]
        rows = pd.concat(tables, ignore_index=True)
        if missing := _missing(rows.label):
            raise InputError(f"no text is labelled {missing}; a classifier needs examples of all three labels")
        # A real headline may equal a short starter item by chance, so a few matches prove nothing.
        hindsight = len(set(text_hashes(rows)) & set(text_hashes(read_starter()))) > 20
        dates = Provenance.of_times(rows.time) if "time" in rows else Provenance(undated=True)
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for file, table in zip(files, tables, strict=True):
            counts["a DataFrame" if isinstance(file, pd.DataFrame) else as_path(file).name].update(table.label)
        by_file = {name: {label: found[label] for label in LABELS} for name, found in counts.items()}
        return cls(rows, replace(dates, hindsight=hindsight), by_file)


def held_out(rows: pd.DataFrame, share: float, seed: int) -> np.ndarray:
    """Which rows to validate on: the latest stories where there are times, otherwise a share of each label's.

    A story's copies stay together, on the side of the first. A file too small to spare a useful share spares none.
    """
    story = stories(rows)
    firsts = rows.assign(story=story).sample(frac=1, random_state=seed)
    if "time" in rows:
        firsts = firsts.sort_values("time", kind="stable")
    firsts = firsts.drop_duplicates("story")
    dated = firsts.dropna(subset="time") if "time" in rows else firsts[:0]
    if len(dated) * share >= _FEWEST_HELD_OUT:
        chosen = dated.tail(min(round(len(dated) * share), _MOST_HELD_OUT))
    elif len(firsts) * share >= _FEWEST_HELD_OUT:
        chosen = firsts.groupby("label").sample(frac=min(share, _MOST_HELD_OUT / len(firsts)), random_state=seed)
    else:
        chosen = firsts[:0]
    is_held_out = story.isin(chosen.story).to_numpy()
    if missing := _missing(rows.label[~is_held_out]):
        raise InputError(f"all text labelled {missing} is among the latest, which is held out; add some earlier")
    return is_held_out


def class_weights(labels: np.ndarray) -> np.ndarray:
    """A rare label counts as if it had a sixth of the rows. Full balance would cost accuracy and calibration."""
    shares = np.bincount(labels, minlength=len(LABELS)) / len(labels)
    return np.maximum(1, _RARE / shares)


def _missing(labels: pd.Series) -> str:
    return " or ".join(label for label in LABELS if label not in set(labels))
