"""The steps that every kind of tokenizer has around its model."""

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hojae.pretrain.tokenizer.settings import CLS, SEP, SPECIAL_TOKENS

# White space as Python and Arrow know it, which is four characters more than \s.
_ODD_SPACES = r"\t-\r\x1c-\x1f\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_LONGEST_CUT = 60  # characters or bytes; WordPiece spends the square of this on a word

# GPT-2's alphabet: a printable byte is its Latin-1 letter, and the others take the letters from U+0100 on.
_UNPRINTABLE = [byte for byte in range(256) if byte == ord(" ") or not chr(byte).isprintable()]
_BYTE_LETTERS = {byte: 256 + place for place, byte in enumerate(_UNPRINTABLE)}
BYTES = [chr(byte).translate(_BYTE_LETTERS) for byte in range(256)]
_BYTE_SPACE = BYTES[ord(" ")]


def in_bytes(piece: str) -> str:
    return piece.encode().decode("latin-1").translate(_BYTE_LETTERS)


def assemble(model: models.Model, digits: int, space: str, before: list, after: list, decoding: list) -> Tokenizer:
    """Put the shared steps around a model. A kind adds its own `before` and `after` normalising.

    No piece crosses from one script to another, so the text need not be cut there, which would take most of the time.
    It is cut into words and groups of digits, and before a ], or the model would find its own piece in "[MASK]".
    """
    tokenizer = Tokenizer(model)
    single_spaces = normalizers.Replace(Regex(rf"[ {_ODD_SPACES}]{{2,}}|[{_ODD_SPACES}]"), " ")
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), single_spaces, normalizers.Strip(left=False), *before]
    )
    # A text's first word gets the space that the others have; what follows [MASK] directly gets none.
    first_space = pre_tokenizers.Metaspace(space, "first", split=False)
    rest_of_character = f"[{''.join(BYTES[0x80:0xC0])}]*" if space == _BYTE_SPACE else ""
    cuts = rf"{space}?(?:[0-9]{{1,{digits}}}|.[^{space}0-9\]]{{0,{_LONGEST_CUT}}}{rest_of_character})"
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [*after, first_space, pre_tokenizers.Split(Regex(cuts), "isolated")]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", CLS), ("[SEP]", SEP)]
    )
    tokenizer.decoder = decoders.Sequence([*decoding, decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    # The mask stands for a piece together with the space before it.
    special = [AddedToken(token, lstrip=token == "[MASK]", special=True) for token in SPECIAL_TOKENS.values()]
    tokenizer.add_special_tokens(special)
    return tokenizer


def assemble_over_bytes(model: models.Model, digits: int) -> Tokenizer:
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return assemble(model, digits, _BYTE_SPACE, [], [to_bytes], [decoders.ByteLevel()])


def word_starts(tokenizer: Tokenizer) -> np.ndarray:
    """For each id, whether its piece begins a word. A word runs from space to space, particle included."""
    pieces = [tokenizer.id_to_token(number) or "" for number in range(max(tokenizer.get_vocab().values()) + 1)]
    if inside := getattr(tokenizer.model, "continuing_subword_prefix", None):  # the ## of BERT's own WordPiece
        return np.array([not piece.startswith(inside) for piece in pieces])
    space = _BYTE_SPACE if "ByteLevel" in repr(tokenizer.pre_tokenizer) else "▁"
    return np.array([piece.startswith(space) for piece in pieces])
