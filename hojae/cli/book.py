"""`hojae book` and `hojae download book`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hojae
from hojae.cli.forecast import Out
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.feeds.book_settings import RecordingSettings as Recording
from hojae.trading.book.settings import BookSettings as Default
from hojae.trading.networks.shape import NETWORKS

_COLUMNS = {
    "accuracy": ".4f",
    "over_rule": "+.4f",
    "likeliest_accuracy": ".4f",
    "macro_f1": ".4f",
    "large_accuracy": ".4f",
    "r2": ".4f",
    "mse": ".4g",
    "mae": ".4g",
    "parameters": ",",
    "latency_us": ",.0f",
}
commands = new_app()


@commands.command()
def book(
    book: Annotated[Path, Argument(metavar="FILE", help="Snapshots, a Binance depth stream, or a recording's folder.")],
    out: Out,
    model: Annotated[str, Option(help=f"all, or some of {', '.join(NETWORKS)}.")] = Default.model[0],
    task: Annotated[str, Option(help="movement, difference, both of those, or price.")] = Default.task,
    horizons: Annotated[str, Option(help="In ticks: 20,50 or 1-100.  [default: the paper's for the task]")] = "",
    label: Annotated[str, Option(help="paper, whose earlier half is known, or forward.")] = Default.label,
    known_half: Annotated[bool, Option(help="Tell the networks that half.")] = Default.known_half,
    inputs: Annotated[str, Option(help="all, relative, or the paper's 41 raw values.  [default: all]")] = "",
    trades: Annotated[Path | None, Option(help="Trades with time, size and side, for the trade flow.")] = None,
    news: Annotated[Path | None, Option(help="News with times, to be scored and joined.")] = None,
    similar_news: Annotated[bool, Option("--similar-news", help="Add what followed similar news.")] = False,
    sentiment: Annotated[str | None, Option(help="The classifier, if not the default model.")] = None,
    embedder: Annotated[str | None, Option(help="The embedder, if not the default.")] = None,
    window: Annotated[int, Option(help="Ticks that a network reads.")] = Default.window,
    width: Annotated[int, Option(help="Of the networks; 0 for their published sizes.")] = Default.width,
    steps: Annotated[int | None, Option(help="Of training.  [default: two epochs, within 300 and 50,000]")] = None,
    batch_size: Annotated[int | None, Option(help="Windows in a step.  [default: 64; 256 for tick-mlp]")] = None,
    learning_rate: Annotated[float | None, Option(help="At its peak.  [default: 0.064 over the width]")] = None,
    precision: Annotated[str, Option(help="Of training: auto, bf16 or fp32.")] = Default.precision,
    validation: Annotated[float, Option(help="The share of ticks that chooses the weights.")] = Default.validation,
    test: Annotated[float, Option(help="The share, at the end, that is scored.")] = Default.test,
    max_pause: Annotated[float, Option(help="Seconds without a tick that count as a gap.")] = Default.max_pause,
    delay: Annotated[int, Option(help="Ticks from a forecast to its fill.")] = Default.delay,
    fees: Annotated[str, Option(help="Of a round trip, to be swept.")] = ",".join(map(str, Default.fees)),
    seed: Annotated[int, Option(help="Of the weights and the batches.")] = Default.seed,
    tz: Zone = None,
    news_tz: Annotated[str | None, Option(help="The zone of the news, if not that of --tz.")] = None,
    as_json: AsJson = False,
) -> None:
    """Forecast an order book's next ticks, beside ridge, trees and a rule that learns nothing.

    \b
    Example: hojae book book.parquet --trades trades.parquet --out study
    Example: hojae book book.parquet --model dlstm,deeplob,fedformer --label forward --out study
    """
    options = dict(locals())
    del options["as_json"]
    figures = hojae.book(**options)
    if not as_json:
        print(*_table(figures.pop("models")), sep="\n", end="\n\n")
    show(figures, as_json)


def record(
    out: Annotated[Path, Option(help="The folder of Parquet parts. Run it again to add to it.")],
    symbol: Annotated[str, Option(help="BTC/USDT for spot; BTC/USDT:USDT for the perpetual.")] = Recording.symbol,
    levels: Annotated[int, Option(help="Of each side.")] = Recording.levels,
    seconds: Annotated[float | None, Option(help="Stop after so long.")] = None,
    ticks: Annotated[int | None, Option(help="Stop after so many rows.")] = None,
    url: Annotated[str | None, Option(help="An address in place of Binance's, such as a regional host.")] = None,
    stream_url: Annotated[str | None, Option(help="The stream's, if it is not on the host of --url.")] = None,
    retries: Annotated[int, Option(help="Further tries at a connection that brings no row.")] = Recording.retries,
    as_json: AsJson = False,
) -> None:
    """Record Binance's order book and trades, ten times a second, until Ctrl-C.

    \b
    Example: hojae download book --symbol ETH/USDT --seconds 3600 --out eth-book
    """
    options = {"seconds": seconds, "ticks": ticks, "url": url, "stream_url": stream_url, "retries": retries}
    show(hojae.download("book", out, symbol=symbol, levels=levels, **options), as_json)


def _table(models: dict[str, dict[str, Any]]) -> list[str]:
    first = next(iter(models.values()))
    shown = [name for name in _COLUMNS if name in first | next(iter(first["horizons"].values()))]
    lines = [["horizon", "model", *shown]]
    for horizon in first["horizons"]:
        for name, model in models.items():
            row = model | model["horizons"][horizon]
            cells = ("" if row.get(column) is None else format(row[column], _COLUMNS[column]) for column in shown)
            lines.append([horizon, name, *cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
