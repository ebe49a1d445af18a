"""What an embedder wants before a query or a document; mostly nothing."""

from typing import NamedTuple

from tokenizers import Tokenizer

from hojae.inference.runtime import Tokens
from hojae.inference.texts import CHARACTERS_PER_TOKEN, limit_of

ROLES = ("query", "document")


class Prompt(NamedTuple):
    text: str
    unpooled: int  # how many tokens at the start the model reads, but leaves out of its pooling

    def tokens(self, tokenizer: Tokenizer, texts: list[str]) -> list[Tokens]:
        """Of each text after this prompt. The segments are 1 at the tokens that are not pooled."""
        longest = limit_of(tokenizer) * CHARACTERS_PER_TOKEN
        encodings = tokenizer.encode_batch_fast([self.text + text[:longest] for text in texts])
        return [Tokens(one.ids, ([1] * self.unpooled + [0] * len(one))[: len(one)]) for one in encodings]
