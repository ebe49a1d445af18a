"""A data set on the Hugging Face hub, streamed."""

from collections.abc import Iterator

import pandas as pd

from hojae.data.errors import InputError
from hojae.data.formats import from_arrow

PREFIX = "hf:"
_ROWS_AT_ONCE = 2_000


def read_dataset(address: str) -> Iterator[pd.DataFrame]:
    """`hf:OWNER/NAME[:CONFIG[:SPLIT]]`. The default split is train, since the others are for evaluation."""
    import datasets

    name, config, split, *_ = [*address.removeprefix(PREFIX).removeprefix("//datasets/").split(":"), "", ""]
    # Requests to other hosts than the hub, for its statistics and its viewer.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False
    try:
        stream = datasets.load_dataset(name, config or None, split=split or "train", streaming=True)
        yield from from_arrow(stream.with_format("arrow").iter(_ROWS_AT_ONCE))
    except Exception as error:  # the hub's client, fsspec and each format have errors of their own
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"the hub did not give {address} ({reason}); write it as hf:OWNER/NAME:CONFIG:SPLIT") from None
