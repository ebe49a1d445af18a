"""A corpus on disk: train-00000.parquet, validation-00000.parquet and so on, named as `datasets` expects."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = pa.schema([("text", pa.string()), ("source", pa.string()), ("time", pa.timestamp("us", "UTC"))])
SHARD_BYTES = 128 * 2**20  # of text, before compression
_ROWS_AT_ONCE = 2_000


class ShardWriter:
    def __init__(self, folder: Path, split: str) -> None:
        self.documents = 0
        self._folder, self._split = folder, split
        self._shards = 0
        self._pending: list[pa.Table] = []
        self._pending_bytes = 0

    def add(self, documents: pa.Table) -> None:
        self.documents += len(documents)
        for start in range(0, len(documents), _ROWS_AT_ONCE):
            self._pending.append(documents.slice(start, _ROWS_AT_ONCE))
            self._pending_bytes += self._pending[-1].nbytes
            if self._pending_bytes >= SHARD_BYTES:
                self.flush()

    def flush(self) -> None:
        if self._pending:
            path = self._folder / f"{self._split}-{self._shards:05}.parquet"
            pq.write_table(pa.concat_tables(self._pending), path, _ROWS_AT_ONCE, compression="zstd")
            self._shards, self._pending, self._pending_bytes = self._shards + 1, [], 0


def read_split(corpus: Path, split: str) -> Iterator[list[str]]:
    """The texts of a split, a few thousand at a time."""
    for path in sorted(corpus.glob(f"{split}-*.parquet")):
        for batch in pq.ParquetFile(path).iter_batches(_ROWS_AT_ONCE, columns=["text"]):
            yield batch["text"].to_pylist()
