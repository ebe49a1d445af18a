"""What has become of each document. It is all that a build keeps in memory: some tens of bytes for each."""

import numpy as np
import pyarrow as pa

from hojae.corpus.chunks import Chunks, read_chunk
from hojae.corpus.reasons import Reason


class Ledger:
    def __init__(self, chunks: Chunks) -> None:
        self.chunks = chunks
        self.reasons, self.ids, self.characters = map(chunks.column, ("reason", "id", "characters"))
        # Undated documents sort last, and documents of one time in the order of the inputs.
        self.by_time = chunks.column("time").argsort(kind="stable")
        self.matches = np.full(len(self.ids), -1)  # the document that each is a copy of
        self.similarities = np.zeros(len(self.ids), np.float32)

        named = pa.chunked_array(read_chunk(path)["source"].chunk(0).dictionary_encode() for path in chunks.paths)
        named = named.unify_dictionaries().combine_chunks()
        self.sources, self.source_names = named.indices.to_numpy(), named.dictionary.to_pylist()

    @property
    def kept(self) -> np.ndarray:
        return self.reasons == Reason.KEPT

    def kept_by_time(self) -> np.ndarray:
        return self.by_time[self.kept[self.by_time]]

    def drop_copies(
        self, copies: np.ndarray, originals: np.ndarray, similarities: np.ndarray | float, reason: Reason
    ) -> None:
        self.reasons[copies], self.matches[copies], self.similarities[copies] = reason, originals, similarities
        # The copies of a document that is now dropped become copies of its original.
        orphans = np.flatnonzero((self.matches >= 0) & (self.matches[self.matches] >= 0))
        self.similarities[orphans] = np.minimum(self.similarities[orphans], self.similarities[self.matches[orphans]])
        self.matches[orphans] = self.matches[self.matches[orphans]]
