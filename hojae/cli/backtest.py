"""`hojae backtest` and `hojae sweep`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import hojae
from hojae.cli.execute import Work, WorkMinutes
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.data.errors import InputError, check_range
from hojae.trading.policy.settings import PRESETS, SETTINGS, SIGNALS, Costs, Market, Plan, Policy

commands = new_app()

Run = Annotated[Path, Argument(help="A folder from `hojae forecast`.")]
Preset = Annotated[str, Option(help=f"The policy to start from: {', '.join(PRESETS)}.")]
Funding = Annotated[Path | None, Option(help="A file of the perpetual's funding rates.")]
Tried = Annotated[
    int, Option(help="How many settings you tried outside this run; the Sharpe ratio is deflated for them.")
]
_WORDS = {"off": None, "none": None, "true": True, "false": False}
_HEADLINE = ("total_return", "sharpe", "deflated_sharpe", "max_drawdown", "trades", "costs", "break_even_fee")


def _setting(meaning: str, default: object = None) -> Any:
    """A flag that stays None unless given, so that the preset's value stands."""
    return Option(help=meaning + ("" if default is None else f"  [default: {default}]"), metavar="VALUE")


@commands.command()
def backtest(
    context: Context,
    run: Run,
    policy: Preset = "default",
    funding: Funding = None,
    minutes: Annotated[Path | None, Option(help="The market's minute bars, on which orders are worked.")] = None,
    work: Work = None,
    work_minutes: WorkMinutes = None,
    signal: Annotated[str | None, _setting(f"What to follow: {' or '.join(SIGNALS)}.", Policy.signal)] = None,
    hurdle: Annotated[str | None, _setting("The expected return to enter at, in round trips.", Policy.hurdle)] = None,
    volatility: Annotated[str | None, _setting("The yearly volatility to size to, or off.", Policy.volatility)] = None,
    leverage: Annotated[str | None, _setting("The largest position, over equity.", Policy.leverage)] = None,
    stop_sigmas: Annotated[str | None, _setting("A stop, in a bar's deviations, or off.", Policy.stop_sigmas)] = None,
    stop: Annotated[str | None, _setting("A fixed stop in its place: 0.02 or 2%.")] = None,
    trailing_stop: Annotated[str | None, _setting("A stop this far behind the best close.")] = None,
    take_profit: Annotated[str | None, _setting("The distance to the target.")] = None,
    limit_target: Annotated[bool, Option("--limit-target", help="Take profit as a maker.")] = False,
    max_bars: Annotated[str | None, _setting("Close after so many bars.")] = None,
    min_edge: Annotated[str | None, _setting("The t-statistic that the record needs, or off.", Policy.min_edge)] = None,
    record_days: Annotated[str | None, _setting("The length of that record.", Policy.record_days)] = None,
    fee: Annotated[str | None, _setting("A taker's fee, each way; 0.001 on spot.", Costs.fee)] = None,
    maker_fee: Annotated[str | None, _setting("A maker's fee; 0.001 on spot.", Costs.maker_fee)] = None,
    slippage: Annotated[str | None, _setting("A fraction of the price, on market orders.", Costs.slippage)] = None,
    spot: Annotated[bool, Option("--spot", help="Trade spot: long only, with no leverage or funding.")] = False,
    lot: Annotated[str | None, _setting("The step of a quantity.")] = None,
    tick: Annotated[str | None, _setting("The step of a price.")] = None,
    min_value: Annotated[str | None, _setting("The least value of an order.")] = None,
    maintenance_margin: Annotated[str | None, _setting("Where liquidation comes.", Market.maintenance_margin)] = None,
    capital: Annotated[str | None, _setting("In the quote currency.", Plan.capital)] = None,
    tried: Tried = 0,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Trade a run's forecasts after costs, and write a report. `hojae trade` then uses the same policy.

    \b
    Example: hojae backtest run --funding funding.csv --take-profit 2%
    """
    given = {name: _value(str(context.params[name])) for name in SETTINGS if context.params[name] not in (None, False)}
    given |= {"minutes": minutes, "work": work, "work_minutes": work_minutes}
    figures = hojae.backtest(run, policy=policy, funding=funding, tz=tz, tried=tried, **given)
    if figures["break_even_fee"] and not as_json:  # four decimals of a fraction would hide it
        figures["break_even_fee"] = f"{figures['break_even_fee']:.3%}"
    _tell(figures, (*_HEADLINE, "buy_and_hold", "work", "notes", "report"), as_json)


@commands.command()
def sweep(
    run: Run,
    vary: Annotated[
        list[str], Option(help="A flag of `hojae backtest` and its values: NAME=A,B or NAME=FROM:TO:COUNT.")
    ],
    policy: Preset = "default",
    funding: Funding = None,
    tried: Tried = 0,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Backtest many settings, and say what picking the best of them is worth.

    \b
    Example: hojae sweep run --vary hurdle=0.5:3:6 --vary take-profit=1%,2%,off
    """
    grid: dict[str, list[Any]] = {}
    for entry in vary:
        name, _, values = entry.partition("=")
        if not values:
            raise InputError(f"--vary is {entry!r}; write a name and its values, such as stop=0.01,0.02")
        grid.setdefault(name.strip("- ").replace("-", "_"), []).extend(_values(values))
    figures = hojae.sweep(run, grid, policy=policy, funding=funding, tz=tz, tried=tried)
    _tell(figures, ("profitable", "best", "walk_forward", "notes", "table"), as_json)


def _tell(figures: dict[str, Any], headline: tuple[str, ...], as_json: bool) -> None:
    if not as_json:
        print(figures["verdict"], end="\n\n")
        figures = {key: figures[key] for name in headline for key in (name, f"{name}_interval") if key in figures}
    show(figures, as_json)


def _value(text: str) -> Any:
    """A number, a percentage, or a word. The settings refuse what does not fit them."""
    text = text.strip()
    try:
        return float(text[:-1] + "e-2" if text.endswith("%") else text)
    except ValueError:
        return _WORDS.get(text.lower(), text)


def _values(text: str) -> list[Any]:
    if ":" not in text:
        return [_value(part) for part in text.split(",")]
    match [_value(part) for part in text.split(":")]:
        case [float(first), float(last), float(count)] if count.is_integer():
            check_range("a range's count", int(count), 2, below=100_000)
            return [float(f"{first + (last - first) * at / (count - 1):.10g}") for at in range(int(count))]
    raise InputError(f"{text!r} is no range; write FROM:TO:COUNT, such as 0.01:0.05:5")
