"""A split of the corpus, tokenised once to disk and memory-mapped."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from hojae.pretrain.tokenizer import CLS, SEP

_COUNTED_AT_ONCE = 2**24


class Passages:
    """Documents as token ids between [CLS] and [SEP]. A long document is several passages; nothing is dropped."""

    def __init__(self, path: Path) -> None:
        self.lengths = np.fromfile(path.with_suffix(".lengths"), np.int32)
        self._ends = self.lengths.cumsum(dtype=np.int64)
        self._ids = np.asarray(np.memmap(path.with_suffix(".ids"), np.int32, "r"))

    @staticmethod
    def write(path: Path, texts: Iterable[list[str]], tokenizer: Tokenizer, length: int) -> None:
        tokenizer = Tokenizer.from_str(tokenizer.to_str())
        tokenizer.encode_special_tokens = True  # a document that mentions [MASK] holds text, not a mask
        room = length - 2
        with (
            path.with_suffix(".ids").open("wb") as ids_file,
            path.with_suffix(".lengths").open("wb") as lengths_file,
        ):
            for batch in texts:
                documents = (encoding.ids for encoding in tokenizer.encode_batch_fast(batch, add_special_tokens=False))
                passages = [
                    (CLS, *ids[start : start + room], SEP) for ids in documents for start in range(0, len(ids), room)
                ]
                np.fromiter(chain.from_iterable(passages), np.int32).tofile(ids_file)
                np.fromiter(map(len, passages), np.int32).tofile(lengths_file)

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
