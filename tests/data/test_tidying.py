import random
import sys
import unicodedata

import pyarrow as pa
import pytest

from hojae.data import tidying
from hojae.data.text import one_line, tidy

AWKWARD = (
    "  \n\n\r\t\x00\x0b\x1c\x1f\x7f\x85\xa0\u2028\u3000\u200b\ufeff\u0301\u1100\u1161\u11a8\uf900\u212b\ufe0fe가美…😀"
)


def tidied(texts, keep_lines):
    return tidying.tidy_all(pa.chunked_array([texts], pa.large_string()), keep_lines).to_pylist()


@pytest.mark.parametrize(("keep_lines", "plain"), [(True, tidy), (False, one_line)])
def test_a_column_is_tidied_as_each_cell_would_be(monkeypatch, keep_lines, plain):
    monkeypatch.setattr(tidying, "PART", 200)
    monkeypatch.setattr(tidying, "_FEW", 10)
    draw = random.Random(0)
    texts = ["".join(draw.choices(draw.choice([AWKWARD, " \n\xa0\ra가"]), k=draw.randrange(9))) for _ in range(5000)]
    assert tidied(texts, keep_lines) == list(map(plain, texts))


def test_every_character_that_nfc_joins_or_replaces_is_caught():
    characters = [chr(code) for code in range(sys.maxunicode // 8) if not 0xD800 <= code < 0xE000]
    texts = [text for c in characters if (parts := unicodedata.normalize("NFD", c)) != c for text in (c, parts)]
    assert tidied(texts, True) == list(map(tidy, texts))
