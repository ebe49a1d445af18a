"""The starter set: invented crypto news, model-written and model-labelled."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

STARTER_FILES = sorted(Path(__file__).parent.glob("*.csv"))


def read_starter() -> "pd.DataFrame":
    import pandas as pd  # which scoring a single text does without

    from hojae.data.readers import read_labelled

    return pd.concat(map(read_labelled, STARTER_FILES), ignore_index=True)
