"""Commands on markets: forecast and backtest."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, Zone, show
from hojae.trading.settings import Costs, ForecastSettings

Symbol = Annotated[str | None, Option(help="Which market, if the bars hold several.")]


def forecast(
    bars: Annotated[Path, Option(help="Bars of 4 hours or less.")],
    out: Annotated[Path, Option(help="The folder for the run.")],
    news: Annotated[Path | None, Option(help="News with times, to be scored and joined.")] = None,
    model: Annotated[str, Option(help="The forecaster.")] = ForecastSettings.model,
    sentiment: Annotated[str | None, Option(help="The classifier for the news.  [default: the default model]")] = None,
    start: Annotated[
        str | None, Option("--from", help="The first forecast's date, UTC.  [default: after 200 bars]")
    ] = None,
    refit_days: Annotated[int, Option(help="Days between fits.")] = ForecastSettings.refit_days,
    barrier: Annotated[float, Option(help="The move that counts as long or short.")] = ForecastSettings.barrier,
    symbol: Symbol = None,
    tz: Zone = None,
    news_tz: Annotated[str | None, Option(help="The news file's zone, if it is not that of --tz.")] = None,
    as_json: AsJson = False,
) -> None:
    """Forecast each 4-hour bar, walk-forward.

    \b
    Example: hojae forecast --bars btc-1h.csv --news news.csv --from 2021-01-01 --out run
    """
    figures = hojae.forecast(
        bars,
        out,
        news=news,
        sentiment=sentiment,
        tz=tz,
        news_tz=news_tz,
        model=model,
        start=start,
        refit_days=refit_days,
        barrier=barrier,
        symbol=symbol,
    )
    show(figures, as_json)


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
