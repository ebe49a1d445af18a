"""`hojae forecast`, `hojae audit` and `hojae panel`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import hojae
from hojae.cli.score import ModelLabels
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.retrieval.settings import RANKERS
from hojae.trading.forecast.settings import AUDIT_CUTS, CHART_SETS, MODELS, ForecastSettings
from hojae.trading.panel.settings import PanelSettings

Symbol = Annotated[str | None, Option(help="Which market, if the bars hold several.")]
PluginFile = Annotated[Path | None, Option(help="A Python file that defines your own model, features or labels.")]
Out = Annotated[Path, Option(help="The folder for the run.")]
commands = new_app()


@commands.command()
def forecast(
    bars: Annotated[Path, Option(help="Bars of any one period.")],
    out: Out,
    news: Annotated[Path | None, Option(help="News with times, to be scored and joined.")] = None,
    extra: Annotated[list[Path] | None, Option(help="Your own series, such as funding; may be repeated.")] = None,
    model: Annotated[str, Option(help=f"One of {', '.join(MODELS)}.")] = ForecastSettings.model,
    start: Annotated[
        str | None, Option("--from", help="The first forecast's date, UTC.  [default: after 200 bars]")
    ] = None,
    period: Annotated[str | None, Option(help="Between decisions.  [default: 4h, or the bars' own if longer]")] = None,
    barrier: Annotated[
        float | None,
        Option(help="The move that counts as long or short.  [default: 0.0075 at 4h, scaled to the period]"),
    ] = None,
    refit_days: Annotated[int, Option(help="Days between fits.")] = ForecastSettings.refit_days,
    chart: Annotated[str, Option(help=f"Sets of features, of {', '.join(CHART_SETS)}.")] = ",".join(
        ForecastSettings.chart
    ),
    votes: Annotated[str | None, Option(help=f"Add the votes of similar charts, by {', '.join(RANKERS)}.")] = None,
    similar_news: Annotated[bool, Option("--similar-news", help="Add what followed similar news.")] = False,
    silence_days: Annotated[
        float, Option(help="Days without a row after which the news feed is down, or an extra series stale.")
    ] = ForecastSettings.silence_days,
    top_sentences: Annotated[
        int, Option(help="Score so many sentences of each body, those most like its title, and average with the title.")
    ] = ForecastSettings.top_sentences,
    ablate: Annotated[bool, Option("--ablate", help="Also test what each group of features adds, by model.")] = False,
    ablate_models: Annotated[str, Option(help="The models of the ablation, beside --model.")] = ",".join(
        ForecastSettings.ablate_models
    ),
    plugin: PluginFile = None,
    sentiment: Annotated[str | None, Option(help="The classifier for the news.  [default: the default model]")] = None,
    model_labels: ModelLabels = None,
    embedder: Annotated[str | None, Option(help="The embedder for the news.  [default: a multilingual MiniLM]")] = None,
    seed: Annotated[int, Option(help="Of the models and rankers.")] = ForecastSettings.seed,
    symbol: Symbol = None,
    tz: Zone = None,
    news_tz: Annotated[str | None, Option(help="The news file's zone, if it is not that of --tz.")] = None,
    as_json: AsJson = False,
) -> None:
    """Forecast each bar walk-forward, and test whether news helps.

    \b
    Example: hojae forecast --bars btc-1h.csv --news news.csv --from 2021-01-01 --ablate --out run
    """
    flags = dict(locals())
    figures = hojae.forecast(**{name: value for name, value in flags.items() if name != "as_json"})
    if as_json or not ablate:
        show(figures, as_json)
        return
    rows, importance, notes = (figures.pop(name) for name in ("ablation", "importance", "notes"))
    show(figures, as_json)
    print(f"\n{'model':<9}{'features':<14}{'accuracy':>8}{'log loss':>10}  {'gain (95%)':<30}{'over a placebo':<30}")
    for row in rows:
        figure = f"{row['model']:<9}{row['features']:<14}{row['accuracy']:>8.4f}{row['log_loss']:>10.4f}"
        print(f"{figure}  {_with_interval(row, 'gain'):<30}{_with_interval(row, 'placebo_gain'):<30}{row['verdict']}")
    print("\nThe rise in log loss when a feature is shuffled:")
    show(importance | {"notes": notes}, as_json)


@commands.command()
def audit(
    run: Annotated[Path, Argument(help="A folder from `hojae forecast`.")],
    plugin: PluginFile = None,
    cuts: Annotated[int, Option(help="At how many moments the future is replaced.")] = AUDIT_CUTS,
    sentiment: Annotated[str | None, Option(help="Where the run's classifier is, if it has moved.")] = None,
    embedder: Annotated[str | None, Option(help="Where the run's embedder is, if it has moved.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test whether a run's features, labels or model can see the future. If it fails, the exit status is 1.

    \b
    Example: hojae audit run --plugin mine.py
    """
    result = hojae.audit(run, plugin=plugin, cuts=cuts, sentiment=sentiment, embedder=embedder)
    leaks = [f"{leak['column']}: {leak['problem']}" for leak in result["leaks"]]
    show(result if as_json else result | {"leaks": leaks}, as_json)
    if not result["passed"]:
        raise Exit(1)


@commands.command()
def panel(
    file: Annotated[Path, Argument(help="Bars of many stocks or coins, with a symbol column.")],
    out: Out,
    models: Annotated[str, Option(help="Which to fit.")] = ",".join(PanelSettings.models),
    start: Annotated[str | None, Option("--from", help="The test's first date, UTC.  [default: the last 15%]")] = None,
    period: Annotated[str | None, Option(help="Merge the bars into longer ones, such as 1d.")] = None,
    cost: Annotated[float, Option(help="Of the value traded, each way.")] = PanelSettings.cost,
    seed: Annotated[int, Option(help="Of the LSTMs.")] = PanelSettings.seed,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Forecast many assets' mean return as one of 11 ordered classes, and trade it.

    \b
    Example: hojae panel sp500-daily.csv --out study
    """
    show(hojae.panel(file, out, models=models, start=start, period=period, cost=cost, seed=seed, tz=tz), as_json)


def _with_interval(row: dict[str, Any], name: str) -> str:
    if name not in row:
        return ""
    least, most = row[f"{name}_interval"]
    return f"{row[name]:+.4f} ({least:+.4f}, {most:+.4f})"
