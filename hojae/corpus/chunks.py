"""A build's documents between stages: Arrow files of a few megabytes, numbered through in the order of the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
from xxhash import xxh3_64_intdigest


def hashes_of(texts: pa.Array) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, texts.cast(pa.large_binary()).to_pylist()), np.uint64, len(texts))


def write_chunk(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table.combine_chunks())


def read_chunk(path: Path) -> pa.Table:
    """Mapped, so only the pages that are used are read."""
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


@dataclass(frozen=True)
class Chunks:
    paths: tuple[Path, ...]
    starts: tuple[int, ...]  # each chunk's first document, and then the number of documents

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Chunks":
        return cls(tuple(paths), tuple(np.cumsum([0, *(len(read_chunk(path)) for path in paths)]).tolist()))

    def __iter__(self) -> Iterator[tuple[Path, slice]]:
        return zip(self.paths, (slice(*span) for span in pairwise(self.starts)), strict=True)

    def column(self, name: str) -> np.ndarray:
        return np.concatenate([read_chunk(path)[name].to_numpy().copy() for path in self.paths])

    def parts(self, documents: np.ndarray, columns: list[str]) -> Iterator[pa.Table]:
        """The columns of some documents, given in ascending order, a chunk at a time."""
        cuts = documents.searchsorted(self.starts)
        for number in np.flatnonzero(np.diff(cuts)):
            rows = documents[cuts[number] : cuts[number + 1]] - self.starts[number]
            yield read_chunk(self.paths[number]).select(columns).take(rows)

    def take(self, documents: np.ndarray, columns: list[str]) -> pa.Table:
        """The columns of one or more documents, in any order."""
        distinct, places = np.unique(documents, return_inverse=True)
        return pa.concat_tables(self.parts(distinct, columns)).take(places)
