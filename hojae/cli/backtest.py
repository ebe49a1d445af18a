"""`hojae backtest`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, new_app, show
from hojae.trading.settings import Costs

commands = new_app()


@commands.command()
def backtest(
    run: Annotated[Path, Argument(help="A folder from `hojae forecast`.")],
    fee: Annotated[float, Option(help="A fraction of the traded value, each way.")] = Costs.fee,
    slippage: Annotated[float, Option(help="A fraction of the price, each way.")] = Costs.slippage,
    as_json: AsJson = False,
) -> None:
    """Trade a run's forecasts after costs, and write a report.

    \b
    Example: hojae backtest run --fee 0.0004
    """
    show(hojae.backtest(run, fee=fee, slippage=slippage), as_json)
