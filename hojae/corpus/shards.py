"""A corpus on disk: train-00000.parquet, validation-00000.parquet and so on, named as `datasets` expects."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, check_intact, read_manifest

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


def check_corpus(folder: Path) -> None:
    is_raw = read_manifest(folder, "corpus", "crawl")["kind"] == "crawl" if (folder / MANIFEST).is_file() else True
    if is_raw and folder.exists():
        raise InputError(f"{folder} is not a corpus yet; make one with: hojae corpus build {folder} --out corpus")
    check_intact(folder, "corpus", "*.parquet")


def read_split(corpus: Path, split: str) -> Iterator[list[str]]:
    """The texts of a split, a few thousand at a time."""
    for path in sorted(corpus.glob(f"{split}-*.parquet")):
        for batch in pq.ParquetFile(path).iter_batches(ROWS_AT_ONCE, columns=["text"]):
            yield batch["text"].to_pylist()
