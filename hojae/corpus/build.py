"""`hojae corpus build`: normalise, drop repeats and evaluation text, and hold a little out."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hojae.corpus.documents import PLAIN_FORMATS, expand, is_readable, read_documents, read_items
from hojae.corpus.shards import SCHEMA, ShardWriter
from hojae.data.errors import InputError
from hojae.data.formats import TABLE_FORMATS, Source, as_list
from hojae.data.storage import PathLike, new_folder, write_json, write_manifest
from hojae.data.terminal import progress
from hojae.hub.cards import Provenance

_HELD_OUT_ONE_IN = 50


def build_corpus(
    inputs: Source | Sequence[Source],
    out: PathLike,
    *,
    exclude: Source | Sequence[Source] = (),
    tz: str | None = None,
) -> dict[str, Any]:
    """Write the inputs' distinct documents to `out` as Parquet shards, and return the report.

    A document is left out if its title, its body or one of its lines is a title or a body in an `exclude` file.
    """
    files = list(expand(as_list(inputs)))
    sources = [file for file in files if is_readable(file)]
    sieve = _Sieve(as_list(exclude))
    provenance, characters = Provenance(), 0

    with new_folder(Path(out), "corpus") as folder, progress("Reading", len(sources)) as advance:
        train, validation = ShardWriter(folder, "train"), ShardWriter(folder, "validation")
        spare = None  # a corpus too small to hold anything out by chance gives up its first document
        for source in sources:
            documents = read_documents(source, tz)
            kept, held_out = sieve.sort(documents.text.tolist(), documents.title.tolist())
            documents, held_out = documents[kept], held_out[kept]
            provenance |= Provenance.of_times(documents.time)
            characters += int(documents.text.str.len().sum())
            table = pa.Table.from_pandas(documents, SCHEMA, preserve_index=False).replace_schema_metadata()
            if spare is None and len(table):
                spare, table, held_out = table[:1], table[1:], held_out[1:]
            train.add(table.filter(pa.array(~held_out)))
            validation.add(table.filter(pa.array(held_out)))
            advance(1)
        if spare is None:
            formats = ", ".join((*TABLE_FORMATS, *PLAIN_FORMATS))
            raise InputError(f"the inputs hold no text to keep; give files of text in one of {formats}")
        (validation if train.documents and not validation.documents else train).add(spare)
        train.flush()
        validation.flush()

        report = {
            "documents": train.documents + validation.documents,
            "held_out": validation.documents,
            "characters": characters,
            "dropped": {reason: sieve.dropped[reason] for reason in ("empty", "duplicate", "excluded")},
            "last_date": provenance.trained_until,
            "skipped_files": [str(file) for file in files if not is_readable(file)],
        }
        write_json(folder / "report.json", report)
        write_manifest(folder, "corpus", provenance=asdict(provenance))
    return report


class _Sieve:
    """Decides each document's fate from its text alone, and counts the drops."""

    def __init__(self, exclude: list[Source]) -> None:
        self.dropped: Counter[str] = Counter()
        self._seen: set[bytes] = set()
        self._excluded = {item for source in expand(exclude) for item in read_items(source)}

    def sort(self, texts: list[str], titles: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Which of the texts to keep, and which to hold out."""
        kept, held_out = np.zeros(len(texts), bool), np.zeros(len(texts), bool)
        for place, (text, title) in enumerate(zip(texts, titles, strict=True)):
            key = hashlib.sha256(text.replace("\n", " ").encode()).digest()[:16]
            if not text:
                self.dropped["empty"] += 1
            elif self._excluded and self._is_excluded(text, title):
                self.dropped["excluded"] += 1
            elif key in self._seen:
                self.dropped["duplicate"] += 1
            else:
                self._seen.add(key)
                kept[place], held_out[place] = True, int.from_bytes(key) % _HELD_OUT_ONE_IN == 0
        return kept, held_out

    def _is_excluded(self, text: str, title: str) -> bool:
        body = text.replace("\n", " ").removeprefix(title).strip()
        return not self._excluded.isdisjoint((title, body, *text.splitlines()))
