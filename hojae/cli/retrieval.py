"""Commands that look back: tune, index, search, match and serve."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.cli.score import Model, ModelLabels
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.data.text import one_line
from hojae.hub.flags import PushToHub
from hojae.retrieval.settings import DEFAULT_EMBEDDER, RANKERS, RetrievalSettings, TuningSettings
from hojae.training.flags import LearningRate, Precision, Seed, Threads

_UTC = "UTC unless it has an offset."
_INDEX = "A folder from hojae index."
Embedder = Annotated[str | None, Option(help="Where the index's embedder is now, if it has moved.")]
Count = Annotated[int, Option("--k", "-k", help="How many to find.")]
Ranker = Annotated[str, Option(help=f"What makes charts alike: {', '.join(RANKERS)}.")]
Window = Annotated[int, Option(help="Bars in a chart.")]
Period = Annotated[str | None, Option(help="The length of a chart's bars, such as 1h.  [default: 4h, or the file's]")]
Barrier = Annotated[float | None, Option(help="The move that counts as long or short.  [default: 0.0075 at 4h]")]
Symbol = Annotated[str | None, Option(help="Which market, if the bars hold several.")]
Charts = Annotated[Path | None, Option(help="A folder that keeps the fitted ranker and its charts for next time.")]
commands = new_app()


@commands.command()
def tune(
    news: Annotated[list[Path], Argument(help="Tables with titles, and best with bodies. They need no labels.")],
    out: Annotated[Path, Option(help="The folder for the embedder.")],
    base: Annotated[str, Option(help="The folder or hub id of an embedder or an encoder.")] = DEFAULT_EMBEDDER,
    until: Annotated[str | None, Option(help=f"Learn from news before this, and test on the rest. {_UTC}")] = None,
    epochs: Annotated[int, Option(help="Passes over the text.")] = TuningSettings.epochs,
    learning_rate: LearningRate = None,
    batch_size: Annotated[int, Option(help="Pairs in a step.")] = TuningSettings.batch_size,
    token_limit: Annotated[int, Option(help="Of a text, while tuning.")] = TuningSettings.token_limit,
    precision: Precision = TuningSettings.precision,
    threads: Threads = None,
    seed: Seed = TuningSettings.seed,
    tz: Zone = None,
    push_to_hub: PushToHub = None,
    as_json: AsJson = False,
) -> None:
    """Tune an embedder on your news.

    \b
    Example: hojae tune news.csv --until 2024-01-01 --out embedder
    """
    options = {name: value for name, value in locals().items() if name != "as_json"}
    show(hojae.tune_embedder(**options), as_json)


@commands.command()
def index(
    news: Annotated[list[Path], Argument(help="Tables with times and titles.")],
    out: Annotated[Path, Option(help="The folder for the index. One that is there already is added to.")],
    embedder: Annotated[
        str | None, Option(help="A folder or hub id.  [default: the index's own, or a multilingual MiniLM]")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Start the index again.")] = False,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Make news searchable.

    \b
    Example: hojae index news.csv --tz Asia/Seoul --out index
    """
    show(hojae.index_news(news, out, embedder=embedder, replace=replace, tz=tz), as_json)


@commands.command()
def search(
    query: Annotated[str, Argument(help="A headline, or some words.")],
    index: Annotated[Path, Option(help=_INDEX)],
    as_of: Annotated[str | None, Option(help=f"Search only what was known by then. {_UTC}")] = None,
    k: Count = 10,
    mode: Annotated[str, Option(help="dense (by meaning), lexical (by words), or hybrid.")] = "hybrid",
    embedder: Embedder = None,
    as_json: AsJson = False,
) -> None:
    """Find similar past news.

    \b
    Example: hojae search "중국, 비트코인 채굴 금지" --index index --as-of 2021-06-01
    """
    from hojae.data.rendering import to_records

    rows = to_records(hojae.search(query, index, as_of=as_of, k=k, mode=mode, embedder=embedder))
    if as_json:
        show({"results": rows}, as_json)
        return
    lines = [
        f"{row['time']:%Y-%m-%d %H:%M}  {row['relevance']:.2f}  {row['title'] or row['body'][:80]}" for row in rows
    ]
    print(*map(one_line, lines or ["Nothing was found."]), sep="\n")


@commands.command()
def match(
    bars: Annotated[Path, Option(help="A table of bars.")],
    at: Annotated[str | None, Option(help=f"When the chart ends. {_UTC}  [default: the last bar]")] = None,
    k: Count = 10,
    ranker: Ranker = RetrievalSettings.ranker,
    window: Window = RetrievalSettings.window,
    period: Period = None,
    barrier: Barrier = None,
    index: Annotated[Path | None, Option(help=f"{_INDEX} The multimodal and fused rankers need it.")] = None,
    charts: Charts = None,
    symbol: Symbol = None,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Find similar past charts, and their vote.

    \b
    Example: hojae match --bars btc-1h.csv --at "2024-03-05 12:00" --ranker ts2vec
    """
    scale = {"window": window, "period": period, "barrier": barrier}
    found = hojae.match(bars, at=at, k=k, ranker=ranker, index=index, charts=charts, symbol=symbol, tz=tz, **scale)
    if as_json:
        show(found, as_json)
        return
    print(f"Charts like the {window} bars of {found['period']} up to {found['end']:%Y-%m-%d %H:%M} UTC\n")
    print("ended             distance  next bar")
    for past in found["matches"]:
        print(f"{past['end']:%Y-%m-%d %H:%M}  {past['distance']:8.3f}  {past['label']:<5} {past['next_return']:+.2%}")
    print("\n       vote  95% interval  usually")
    for label in ("long", "short", "hold"):
        least, most = found["vote"][f"{label}_interval"]
        print(f"{label:<6} {found['vote'][label]:4.0%}  {least:4.0%} to {most:4.0%}  {found['usual'][label]:7.0%}")
    for note in found["notes"]:
        print(f"note: {note}")


@commands.command()
def serve(
    index: Annotated[Path | None, Option(help=f"{_INDEX} Without it, headlines are only scored.")] = None,
    bars: Annotated[Path | None, Option(help="A table of bars, for candles and similar charts.")] = None,
    model: Model = None,
    model_labels: ModelLabels = None,
    embedder: Embedder = None,
    ranker: Ranker = RetrievalSettings.ranker,
    fit_until: Annotated[
        str | None, Option(help="Fit the ranker on bars up to this.  [default: the first half]")
    ] = None,
    window: Window = RetrievalSettings.window,
    period: Period = None,
    barrier: Barrier = None,
    charts: Charts = None,
    symbol: Symbol = None,
    tz: Zone = None,
    host: Annotated[str, Option(help="The address to listen on. There is no password.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 for any free one.")] = 8000,
    as_json: AsJson = False,
) -> None:
    """Score, search and match on a local page and JSON API.

    \b
    Example: hojae serve --index index --bars btc-1h.csv
    """
    options = {name: value for name, value in locals().items() if name != "as_json"}

    def ready(url: str) -> None:
        show({"url": url}, as_json)
        sys.stdout.flush()

    hojae.serve(ready=ready, **options)
