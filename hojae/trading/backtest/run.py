"""`hojae backtest`: trade a run's forecasts and add the report to its folder."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.storage import PathLike, add_files, as_path, check_intact
from hojae.data.writers import to_csv
from hojae.trading.backtest.ledger import trade
from hojae.trading.backtest.performance import performance
from hojae.trading.backtest.report import report
from hojae.trading.policy import positions
from hojae.trading.settings import Costs


def backtest(run: PathLike, *, fee: float = Costs.fee, slippage: float = Costs.slippage) -> dict[str, Any]:
    """Write report.html and trades.csv into a run from `forecast`, and return the figures beside buy-and-hold's."""
    folder, costs = as_path(run), Costs(fee=fee, slippage=slippage)
    manifest = check_intact(folder, "run", "*.parquet")
    forecasts, bars = (pd.read_parquet(folder / f"{name}.parquet") for name in ("forecasts", "bars"))

    # The forecast made at a bar's end is traded from the next bar's open.
    traded = bars[bars.end > forecasts.time.iloc[0]]
    decided = forecasts.time.searchsorted(traded.time, side="right") - 1
    ours = trade(traded, positions(forecasts.expected_return.to_numpy(), costs)[decided], costs)
    holding = trade(traded, np.ones(len(traded)), costs)

    forecast = manifest["figures"]
    figures = performance(ours) | {
        "buy_and_hold": performance(holding),
        "simulated": forecast["simulated"],
        "notes": [*forecast["notes"], "Funding is not charged, and there are no stops."],
    }
    page = report(manifest["symbol"], ours.equity, holding.equity, figures, forecast, costs)
    trades = to_csv(ours.trades.assign(symbol=manifest["symbol"]))
    files = {"report.html": page.encode(), "trades.csv": trades}
    add_files(folder, "run", files, backtest={"settings": asdict(costs), "figures": figures})
    return figures | {"report": str(folder / "report.html")}
