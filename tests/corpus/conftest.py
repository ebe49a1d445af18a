import random

import pandas as pd
import pytest

from hojae import build_corpus


@pytest.fixture
def build(tmp_path):
    """Build a corpus of files, or of a list of texts. Return its report, with its rows and texts added."""

    def run(inputs, out="corpus", **options):
        if isinstance(inputs, list) and isinstance(inputs[0], str):
            inputs = pd.DataFrame({"text": inputs})
        report = build_corpus(inputs, tmp_path / out, **options)
        rows = pd.concat(map(pd.read_parquet, sorted((tmp_path / out).glob("*.parquet"))), ignore_index=True)
        dropped = {reason: count for reason, count in report["dropped"].items() if count}
        return report | {"rows": rows, "texts": sorted(rows.text), "dropped": dropped}

    return run


@pytest.fixture(scope="session")
def prose():
    """Korean-looking text that shares no phrase with that of another seed."""

    def write(seed, words=60, lines=1):
        draw = random.Random(seed)
        syllables = [chr(code) for code in range(ord("하"), ord("힣"))]

        def line():
            return " ".join("".join(draw.choices(syllables, k=draw.randint(2, 4))) for _ in range(words))

        return "\n".join(line() for _ in range(lines))

    return write
