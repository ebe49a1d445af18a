"""`hojae corpus build`: normalise, drop repeats and evaluation text, and hold a little out."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from hojae.corpus.documents import expand, read_documents, read_items
from hojae.corpus.shards import SCHEMA, ShardWriter
from hojae.corpus.sieve import Sieve
from hojae.data.errors import InputError, NothingToReadError
from hojae.data.formats import Source, as_list
from hojae.data.storage import PathLike, as_path, new_folder, write_json, write_manifest
from hojae.data.terminal import progress
from hojae.hub.cards import Provenance


def build_corpus(
    inputs: Source | Sequence[Source],
    out: PathLike,
    *,
    exclude: Source | Sequence[Source] = (),
    tz: str | None = None,
) -> dict[str, Any]:
    """Write the inputs' distinct documents to `out` as Parquet shards, and return the report.

    A document is left out if it repeats or quotes a title or a body of an `exclude` file.
    """
    sources = list(expand(as_list(inputs)))
    sieve = Sieve({item for source in expand(as_list(exclude)) for item in read_items(source)})
    provenance, characters, skipped = Provenance(), 0, []

    with new_folder(as_path(out), "corpus") as folder, progress("Reading", len(sources)) as advance:
        train, validation = ShardWriter(folder, "train"), ShardWriter(folder, "validation")
        spare = None  # a corpus too small to hold anything out by chance gives up its first document
        for source in sources:
            advance(1)
            try:
                documents = read_documents(source, tz)
            except NothingToReadError as error:
                skipped.append(str(error))
                continue
            kept, held_out = sieve.sort(documents.text.tolist(), documents.title.tolist())
            documents, held_out = documents[kept], held_out[kept]
            provenance |= Provenance.of_times(documents.time)
            characters += int(documents.text.str.len().sum())
            table = pa.Table.from_pandas(documents, SCHEMA, preserve_index=False).replace_schema_metadata()
            if spare is None and len(table):
                spare, table, held_out = table[:1], table[1:], held_out[1:]
            train.add(table.filter(pa.array(~held_out)))
            validation.add(table.filter(pa.array(held_out)))
        if spare is None:
            raise InputError(f"the inputs hold no text to keep; {skipped[0] if skipped else 'give some that do'}")
        (validation if train.documents and not validation.documents else train).add(spare)
        train.flush()
        validation.flush()

        report = {
            "documents": train.documents + validation.documents,
            "held_out": validation.documents,
            "characters": characters,
            "dropped": sieve.dropped,
            "last_date": provenance.trained_until,
            "skipped_files": skipped,
        }
        write_json(folder / "report.json", report)
        write_manifest(folder, "corpus", provenance=asdict(provenance))
    return report
