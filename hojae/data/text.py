"""Korean text and its labels."""

import re
import unicodedata

LABELS = ("bullish", "bearish", "neutral")  # in the order of CBITS's label ids

# Control characters, zero-width spaces, byte-order marks and halves of surrogate pairs.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff\ud800-\udfff]")


def tidy(text: str) -> str:
    """NFC with single spaces and no blank lines. Never NFKC, which turns ㅋㅋㅠㅠ into ㅋ큐ㅠ and 10² into 102."""
    lines = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def one_line(text: str) -> str:
    return tidy(text).replace("\n", " ")
