"""What masking and packing need to know about a tokenizer, ours or any hub encoder's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from hojae.data.errors import InputError
from hojae.pretrain.tokenizer.rules import word_starts


@dataclass(frozen=True)
class Vocabulary:
    pad: int
    cls: int
    sep: int
    mask: int
    is_ordinary: np.ndarray  # for each id
    starts_word: np.ndarray

    @classmethod
    def of(cls, tokenizer: Any) -> "Vocabulary":
        special = {name: getattr(tokenizer, f"{name}_token_id") for name in ("pad", "cls", "sep", "mask")}
        if missing := [name for name, number in special.items() if number is None]:
            raise InputError(f"the model's tokenizer has no {missing[0]} token; give it a new one with --tokenizer")
        starts = word_starts(tokenizer.backend_tokenizer)
        is_ordinary = ~np.isin(np.arange(len(starts)), tokenizer.all_special_ids)
        return cls(**special, is_ordinary=is_ordinary, starts_word=starts)

    def __len__(self) -> int:
        return len(self.is_ordinary)


def encode_plainly(batches: Iterable[list[str]], tokenizer: Tokenizer) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`tokenizer.encoding.encode` for a tokenizer whose pieces may depend on more than their own word."""
    tokenizer = Tokenizer.from_str(tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    for texts in batches:
        encodings = tokenizer.encode_batch_fast([text.replace("\n", " ") for text in texts], add_special_tokens=False)
        ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
        yield ids, np.array(list(map(len, encodings)))
