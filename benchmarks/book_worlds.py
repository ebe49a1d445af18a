"""Order books in which the truth is known."""

import numpy as np
import pandas as pd

from hojae.data.depth import level_columns


def planted_book(
    ticks: int, correlation: float, seed: int, levels: int = 10, start: str = "2024-01-01"
) -> pd.DataFrame:
    """Ten ticks a second. The best level's imbalance has that correlation with the next move; at 0, a random walk."""
    random = np.random.default_rng(seed)
    sizes = random.uniform(0.1, 4, (ticks, levels, 2)).round(1)
    imbalance = (sizes[:, 0, 1] - sizes[:, 0, 0]) / sizes[:, 0].sum(1)
    moves = correlation * imbalance / imbalance.std() + np.sqrt(1 - correlation**2) * random.standard_normal(ticks)
    mids = 60_000 + np.append(0, moves[:-1].cumsum()).round(2)
    prices = mids[:, None, None] + (0.05 + 0.1 * np.arange(levels))[:, None] * [1, -1]
    book = pd.DataFrame(np.stack([prices, sizes], 3).reshape(ticks, -1), columns=level_columns(levels))
    book.insert(0, "time", pd.date_range(start, periods=ticks, freq="100ms", tz="UTC", unit="us"))
    return book
