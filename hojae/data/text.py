"""Korean text and its labels."""

import re
import unicodedata

LABELS = ("bullish", "bearish", "neutral")  # in the order of CBITS's label ids

# Control characters, zero-width spaces, byte-order marks and halves of surrogate pairs.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff\ud800-\udfff]")
_RUN_OF_MARKS = re.compile(r"([^\w\x00-\u02ff]{64})")


def tidy(text: str) -> str:
    """NFC with single spaces and no blank lines. Never NFKC, which turns ㅋㅋㅠㅠ into ㅋ큐ㅠ and 10² into 102."""
    lines = _composed(_INVISIBLE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _composed(text: str) -> str:
    """NFC takes quadratic time over a run of combining marks, so runs longer than any language has go in pieces."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _RUN_OF_MARKS.split(text))


def one_line(text: str) -> str:
    return tidy(text).replace("\n", " ")
