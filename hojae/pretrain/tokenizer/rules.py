"""What every kind shares: how text is cut into runs, which no piece crosses, and the steps around the model."""

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from hojae.pretrain.tokenizer.settings import CLS, SEP, SPECIAL_TOKENS

# White space as Python and Arrow know it, which is four characters more than \s.
_ODD_SPACES = r"\t-\r\x1c-\x1f\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_MARKS = r"""[!"#&'()*,./:;<=>?@\[\\\]^_`{|}~·…‘’“”]{1,4}"""  # no sign, % or $: each of those stands alone
_HANGUL = "[가-힣]{1,20}"
_PARTICLE = rf"""[)\]'"’”]{_HANGUL}"""  # with the bracket or quote that it follows: (BTC)은
_SCRIPTS = (
    rf"{_HANGUL}(?:(?<=다){_MARKS})?",  # a sentence's ending takes its full stop
    "[A-Za-zÀ-ÖØ-öø-ÿ]{1,20}",
    "[ㄱ-ㅣ]{1,20}",
    _MARKS,
)

# GPT-2's alphabet: a printable byte is its Latin-1 letter, and the others take the letters from U+0100 on.
_UNPRINTABLE = [byte for byte in range(256) if byte == ord(" ") or not chr(byte).isprintable()]
_BYTE_LETTERS = {byte: 256 + place for place, byte in enumerate(_UNPRINTABLE)}
BYTES = [chr(byte).translate(_BYTE_LETTERS) for byte in range(256)]


def run_pattern(digits: int, space: str = " ") -> str:
    """One script at a time, so that BTC가 and BTC는 share BTC. Python's `re` and tokenizers read it alike."""
    return rf"{_PARTICLE}|{space}?(?:{'|'.join(_SCRIPTS)}|[0-9]{{1,{digits}}}|.)"


def in_bytes(piece: str) -> str:
    return piece.encode().decode("latin-1").translate(_BYTE_LETTERS)


def assemble(model: models.Model, digits: int, space: str, before: list, after: list, decoding: list) -> Tokenizer:
    """Put the shared steps around a model. A kind adds its own `before` and `after` the cut into runs."""
    tokenizer = Tokenizer(model)
    single_spaces = normalizers.Replace(Regex(rf"[ {_ODD_SPACES}]{{2,}}|[{_ODD_SPACES}]"), " ")
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.NFC(), single_spaces, normalizers.Strip(left=False), *before]
    )
    # A text's first word gets the space that the others have; what follows [MASK] directly gets none.
    first_space = pre_tokenizers.Metaspace(space, "first", split=False)
    runs = pre_tokenizers.Split(Regex(run_pattern(digits, space)), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first_space, runs, *after])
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
    return assemble(model, digits, " ", [], [to_bytes], [decoders.ByteLevel()])


def word_starts(tokenizer: Tokenizer) -> np.ndarray:
    """For each id, whether its piece begins a word. A word runs from space to space, particle included."""
    pieces = [tokenizer.id_to_token(number) or "" for number in range(max(tokenizer.get_vocab().values()) + 1)]
    if inside := getattr(tokenizer.model, "continuing_subword_prefix", None):  # the ## of BERT's own WordPiece
        return np.array([not piece.startswith(inside) for piece in pieces])
    space = "Ġ" if "ByteLevel" in repr(tokenizer.pre_tokenizer) else "▁"
    return np.array([piece.startswith(space) for piece in pieces])
