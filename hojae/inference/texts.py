"""From titles and bodies to token ids, the same way in training and in scoring."""

from collections.abc import Iterable

from tokenizers import Encoding, Tokenizer

from hojae.data.text import one_line

_LONGEST = 50_000  # characters; far more than any model's 512 tokens, and it keeps a huge text from stalling a batch


def encode_texts(tokenizer: Tokenizer, texts: Iterable[tuple[str, str]]) -> list[Encoding | None]:
    """Each (title, body) pair, or the half that exists; None where there is no text at all."""
    pairs = ((one_line(title)[:_LONGEST], one_line(body)[:_LONGEST]) for title, body in texts)
    inputs = [(title, body) if title and body else title or body for title, body in pairs]
    encodings = tokenizer.encode_batch_fast(inputs)
    return [encoding if text else None for text, encoding in zip(inputs, encodings, strict=True)]
