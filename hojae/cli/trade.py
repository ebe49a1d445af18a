"""`hojae download`, `hojae trade`, and the commands that look at a loop or stop it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import hojae
from hojae.cli.book import record
from hojae.cli.execute import Work, WorkMinutes
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.feeds.settings import DownloadSettings as Download
from hojae.trading.live.settings import TradeSettings as Default

if TYPE_CHECKING:
    import pandas as pd

commands = new_app()
download = new_app("Fetch bars, funding, news or books as Parquet.\n\nExample: hojae download bars --out bars.parquet")
commands.add_typer(download, name="download")
download.command("book")(record)

Out = Annotated[Path, Option(help="The Parquet file. Run it again to resume, or to add what is new.")]
Exchange = Annotated[str, Option(help="bybit, binance or upbit.")]
Market = Annotated[str | None, Option(help="BTC/USDT:USDT or BTCUSDT for a perpetual; BTC/USDT or BTC/KRW for spot.")]
Start = Annotated[str | None, Option("--from", help="A date or time, in UTC unless it has an offset.")]
End = Annotated[str | None, Option("--to", help="Stop before this date or time.")]
Address = Annotated[str | None, Option(help="An address in place of the usual one, such as a regional host.")]
Retries = Annotated[int, Option(help="Further tries after a passing failure, at doubling pauses.")]
Feeds = Annotated[list[str] | None, Option(help="coinness, the default, or an RSS or Atom URL; repeatable.")]
Mode = Annotated[str | None, Option(help="Which loop, if there are several: paper, demo, testnet or live.")]
Symbol = Annotated[str | None, Option(help="Which loop, if there are several: BTCUSDT.")]


@download.command()
def bars(
    out: Out,
    exchange: Exchange = Download.exchange,
    symbol: Market = None,
    period: Annotated[str, Option(help="From 1m to 1d.")] = Download.period,
    start: Start = None,
    end: End = None,
    url: Address = None,
    retries: Retries = Download.retries,
    as_json: AsJson = False,
) -> None:
    """Fetch finished bars; by default, bitcoin's since it was listed.

    \b
    Example: hojae download bars --out bars.parquet
    Example: hojae download bars --exchange upbit --symbol ETH/KRW --period 5m --from 2024-01-01 --out eth.parquet
    """
    options = {"exchange": exchange, "symbol": symbol, "start": start, "end": end, "url": url, "retries": retries}
    show(hojae.download("bars", out, period=period, **options), as_json)


@download.command()
def funding(
    out: Out,
    exchange: Annotated[str, Option(help="bybit or binance.")] = Download.exchange,
    symbol: Market = None,
    start: Start = None,
    end: End = None,
    url: Address = None,
    retries: Retries = Download.retries,
    as_json: AsJson = False,
) -> None:
    """Fetch a perpetual's funding rates, for `hojae backtest --funding`.

    \b
    Example: hojae download funding --out funding.parquet
    """
    options = {"exchange": exchange, "symbol": symbol, "start": start, "end": end, "url": url, "retries": retries}
    show(hojae.download("funding", out, **options), as_json)


@download.command()
def news(
    out: Out,
    feed: Feeds = None,
    start: Start = None,
    end: End = None,
    follow: Annotated[float | None, Option(help="Go on polling, so many seconds apart, until Ctrl-C.")] = None,
    tz: Zone = None,
    url: Annotated[str | None, Option(help="An address in place of Coinness's.")] = None,
    retries: Retries = Download.retries,
    as_json: AsJson = False,
) -> None:
    """Fetch Coinness's flashes, by default the last 30 days', or what RSS and Atom feeds list.

    \b
    Example: hojae download news --from 2021-01-01 --out news.parquet
    Example: hojae download news --feed coinness --feed https://example.com/rss.xml --follow 60 --out news.parquet
    """
    options = {"start": start, "end": end, "follow": follow, "tz": tz, "url": url, "retries": retries}
    show(hojae.download("news", out, feeds=tuple(feed or Download.feeds), **options), as_json)


@commands.command()
def trade(
    run: Annotated[Path, Argument(help="A run from `hojae forecast`; its latest backtest sets the policy.")],
    mode: Annotated[str, Option(help="paper, demo, testnet or live.")] = Default.mode,
    real_money: Annotated[bool, Option("--real-money", help="Live mode starts only with this.")] = False,
    exchange: Annotated[str | None, Option(help="On paper, whose prices: bybit, binance or upbit.")] = None,
    symbol: Annotated[str | None, Option(help="The market, such as ETHUSDT or BTC/KRW; by default the run's.")] = None,
    capital: Annotated[float | None, Option(help="Until the first trade; by default the backtest's.")] = None,
    work: Work = None,
    work_minutes: WorkMinutes = None,
    feed: Feeds = None,
    extra: Annotated[list[Path] | None, Option(help="The run's own series, read at each close; repeatable.")] = None,
    tz: Zone = None,
    once: Annotated[bool, Option("--once", help="Take one step and exit.")] = False,
    poll: Annotated[float, Option(help="Seconds between looks at the position and the news.")] = Default.poll,
    max_leverage: Annotated[float, Option(help="Cap on a position's value over equity.")] = Default.max_leverage,
    max_position: Annotated[float | None, Option(help="Cap on its value; by default that of the capital.")] = None,
    max_daily_loss: Annotated[float, Option(help="Be flat until 00:00 UTC after this.")] = Default.max_daily_loss,
    max_drawdown: Annotated[float, Option(help="Be flat until `hojae resume` after this.")] = Default.max_drawdown,
    max_delay: Annotated[float, Option(help="Seconds after a close in which to enter.")] = Default.max_delay,
    max_silence: Annotated[float, Option(help="Hours without news that mean a dead feed.")] = Default.max_silence,
    max_model_age: Annotated[float, Option(help="Days that make a fit stale.")] = Default.max_model_age,
    max_drift: Annotated[float, Option(help="Seconds that the clock may be off.")] = Default.max_drift,
    url: Address = None,
    coinness_url: Annotated[str | None, Option(help="An address in place of Coinness's.")] = None,
    sentiment: Annotated[str | None, Option(help="Where the run's sentiment model is, if it has moved.")] = None,
    embedder: Annotated[str | None, Option(help="Where the run's embedder is, if it has moved.")] = None,
    plugin: Annotated[Path | None, Option(help="The run's plug-in, if it has one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Trade a run at each close, on paper or on Bybit. Stopping it leaves the position and its stop in place.

    Keys come from HOJAE_<MODE>_KEY and HOJAE_<MODE>_SECRET, and apprise URLs for alerts from HOJAE_ALERTS.
    See also `hojae status`, `hojae history`, `hojae flatten` and `hojae resume`.

    \b
    Example: hojae trade run
    Example: hojae trade run --mode live --real-money --capital 1000
    """
    status = hojae.trade(
        run,
        mode=mode,
        real_money=real_money,
        exchange=exchange,
        symbol=symbol,
        capital=capital,
        work=work,
        work_minutes=work_minutes,
        feeds=tuple(feed or Default.feeds),
        extra=extra or (),
        tz=tz,
        once=once,
        poll=poll,
        max_leverage=max_leverage,
        max_position=max_position,
        max_daily_loss=max_daily_loss,
        max_drawdown=max_drawdown,
        max_delay=max_delay,
        max_silence=max_silence,
        max_model_age=max_model_age,
        max_drift=max_drift,
        url=url,
        coinness_url=coinness_url,
        sentiment=sentiment,
        embedder=embedder,
        plugin=plugin,
    )
    _show_status(status, as_json)


@commands.command()
def status(mode: Mode = None, symbol: Symbol = None, as_json: AsJson = False) -> None:
    """Show a trading loop's position, equity, halt and troubles, from its journal.

    \b
    Example: hojae status --mode live
    """
    _show_status(hojae.trade_status(mode=mode, symbol=symbol), as_json)


@commands.command()
def history(
    kind: Annotated[str, Argument(help="trades, decisions, worked, fills or events.")] = "trades",
    mode: Mode = None,
    symbol: Symbol = None,
    out: Annotated[Path | None, Option(help="Write all rows to this .csv, .xlsx, .parquet or .json file.")] = None,
    last: Annotated[int, Option(min=1, help="Rows to print; --json gives all.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List what a trading loop has done.

    \b
    Example: hojae history
    Example: hojae history decisions --mode live --out decisions.csv
    """
    table = hojae.trade_history(kind, mode=mode, symbol=symbol, out=out)
    if as_json:
        from hojae.data.rendering import to_records

        show({kind: to_records(table)}, as_json)
    elif out or table.empty:
        show({kind: len(table), "out": out}, as_json)
    else:
        print(_readable(table.tail(last)))


@commands.command()
def flatten(mode: Mode = None, symbol: Symbol = None, as_json: AsJson = False) -> None:
    """Close a trading loop's own position at market, and stop the loop until `hojae resume`.

    \b
    Example: hojae flatten --mode live
    """
    _show_status(hojae.flatten(mode=mode, symbol=symbol), as_json)


@commands.command()
def resume(mode: Mode = None, symbol: Symbol = None, as_json: AsJson = False) -> None:
    """Let a trading loop trade again after a halt or `hojae flatten`. Losses count afresh.

    \b
    Example: hojae resume --mode live
    """
    _show_status(hojae.resume_trading(mode=mode, symbol=symbol), as_json)


def _show_status(status: dict[str, Any], as_json: bool) -> None:
    """In text, money and prices keep the digits that `show` would round away."""
    if not as_json:
        position = "flat"
        if held := status["position"]:
            levels = "".join(f", {name} {held[name]:.10g}" for name in ("stop", "target") if held[name])
            position = f"{held['side']} {held['quantity']:.10g} at {held['price']:.10g}{levels}"
        money = {name: status[name] and f"{status[name]:,.2f}" for name in ("capital", "equity")}
        status = status | money | {"position": position}
    show(status, as_json)


def _readable(table: "pd.DataFrame") -> str:
    times = {name: table[name].dt.strftime("%Y-%m-%d %H:%M:%S") for name in table.select_dtypes("datetimetz").columns}
    shown = table.assign(**times).rename(columns={name: f"{name} (UTC)" for name in times})
    return shown.to_string(index=False, na_rep="", float_format="{:.8g}".format)
