"""A split of the corpus, tokenised once to disk and memory-mapped."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from hojae.pretrain.tokenizer.encoding import encode
from hojae.pretrain.tokenizer.settings import CLS, SEP

_COUNTED_AT_ONCE = 2**24


class Passages:
    """Documents as token ids between [CLS] and [SEP]. A long document is several passages; nothing is dropped."""

    def __init__(self, path: Path) -> None:
        self.lengths = np.fromfile(path.with_suffix(".lengths"), np.int32)
        self._ends = self.lengths.cumsum(dtype=np.int64)
        self._ids = np.asarray(np.memmap(path.with_suffix(".ids"), np.int32, "r"))

    @staticmethod
    def write(path: Path, texts: Iterable[list[str]], tokenizer: Tokenizer, length: int) -> None:
        room = length - 2
        with (
            path.with_suffix(".ids").open("wb") as ids_file,
            path.with_suffix(".lengths").open("wb") as lengths_file,
        ):
            for ids, sizes in encode(texts, tokenizer):
                lengths = np.array([min(room, left) for size in sizes.tolist() for left in range(size, 0, -room)], int)
                ends = lengths.cumsum()
                edges = np.column_stack([ends - lengths, ends]).ravel()
                np.insert(ids, edges, np.tile([CLS, SEP], len(lengths))).tofile(ids_file)
                (lengths + 2).astype(np.int32).tofile(lengths_file)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> np.ndarray:
        return self._ids[self._ends[index] - self.lengths[index] : self._ends[index]]

    def counts(self, vocab_size: int) -> np.ndarray:
        """How often each piece occurs."""
        counts = np.zeros(vocab_size, np.int64)
        for start in range(0, len(self._ids), _COUNTED_AT_ONCE):
            counts += np.bincount(self._ids[start : start + _COUNTED_AT_ONCE], minlength=vocab_size)
        return counts
