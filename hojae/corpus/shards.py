"""A corpus on disk: train-00000.parquet, validation-00000.parquet and so on, named as `datasets` expects."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TIME = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "source": pa.string(),
        "time": TIME,
        "known_at": TIME,
        "crypto": pa.bool_(),
        "origin": pa.string(),
    }
)
ROWS_AT_ONCE = 2_000


def read_split(corpus: Path, split: str) -> Iterator[list[str]]:
    """The texts of a split, a few thousand at a time."""
    for path in sorted(corpus.glob(f"{split}-*.parquet")):
        for batch in pq.ParquetFile(path).iter_batches(ROWS_AT_ONCE, columns=["text"]):
            yield batch["text"].to_pylist()
