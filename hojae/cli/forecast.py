"""`hojae forecast`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hojae
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.trading.forecast.settings import ForecastSettings

Symbol = Annotated[str | None, Option(help="Which market, if the bars hold several.")]
commands = new_app()


@commands.command()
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
