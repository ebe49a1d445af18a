"""The last stage: holding documents out, and writing the shards and the list of copies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from hojae.corpus.chunks import Chunks
from hojae.corpus.ledger import Ledger
from hojae.corpus.shards import ROWS_AT_ONCE, SCHEMA
from hojae.corpus.work import Work

SHARD_CHARACTERS = 2**25
_HELD_OUT_ONE_IN = 50
_LISTED_AT_ONCE = 100_000


def hold_out(ledger: Ledger) -> np.ndarray:
    """By a hash of a document's own text, so that it stays on its side as the corpus grows."""
    kept = ledger.kept
    held_out = kept & (ledger.ids % _HELD_OUT_ONE_IN == 0)
    if held_out.sum() in (0, kept.sum()):  # too few for chance to leave a document on each side
        held_out[:] = False
        held_out[np.flatnonzero(kept)[ledger.ids[kept].argmin()]] = kept.sum() > 1
    return held_out


def write_shards(ledger: Ledger, held_out: np.ndarray, work: Work) -> dict[str, Path]:
    """Each shard's name, and the file in which it waits."""
    tasks = {}
    for split, chosen in (("train", ledger.kept & ~held_out), ("validation", held_out)):
        if len(documents := np.flatnonzero(chosen)):
            cuts = np.flatnonzero(np.diff(ledger.characters[documents].cumsum() // SHARD_CHARACTERS)) + 1
            for number, some in enumerate(np.split(documents, cuts)):
                tasks[f"{split}-{number:05}.parquet"] = (ledger.chunks, some)
    return dict(zip(tasks, work.write("Writing", _write_shard, tasks.values(), len(tasks)), strict=True))


def write_copies(path: Path, ledger: Ledger) -> None:
    """A line for each dropped copy, with the earlier document that it matched."""
    copies = np.flatnonzero(ledger.matches >= 0)
    with path.open("wb") as file:
        for start in range(0, len(copies), _LISTED_AT_ONCE):
            some = copies[start : start + _LISTED_AT_ONCE]
            sides = {"copy": some, "match": ledger.matches[some]}
            lines = pd.DataFrame(
                {side: ledger.chunks.take(rows, ["origin"])[0].to_pandas() for side, rows in sides.items()}
            )
            lines["similarity"] = ledger.similarities[some]
            lines.to_json(file, orient="records", lines=True, force_ascii=False, double_precision=3)


def _write_shard(path: Path, chunks: Chunks, documents: np.ndarray) -> None:
    options = {"compression": "zstd", "use_dictionary": ["source"], "write_statistics": ["time"]}
    with pq.ParquetWriter(path, SCHEMA, **options) as writer:
        for part in chunks.parts(documents, SCHEMA.names):
            writer.write_table(part.cast(SCHEMA), ROWS_AT_ONCE)
