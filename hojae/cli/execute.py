"""`hojae execute`, and the flags by which other commands work an order."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, Zone, new_app, show
from hojae.trading.execution.settings import BASIS_POINTS, TWAP_MINUTES
from hojae.trading.execution.settings import ExecutionSettings as Default

commands = new_app()

Work = Annotated[str | None, Option(help="Send orders in slices: twap, a folder from `hojae execute`, or off.")]
WorkMinutes = Annotated[int | None, Option(help=f"How long TWAP takes.  [default: {TWAP_MINUTES}]")]


@commands.command()
def execute(
    file: Annotated[Path, Argument(help="Minute bars of one symbol, or of many with a symbol column.")],
    out: Annotated[Path, Option(help="The folder for the report and the policy.")],
    minutes: Annotated[int, Option(help="In which an order must be done; a multiple of 8.")] = Default.minutes,
    impact: Annotated[float, Option(help="The penalty on an order traded whole in one minute.")] = Default.impact,
    start: Annotated[str | None, Option("--from", help="The test's first date, UTC.  [default: the last 25%]")] = None,
    hold_out: Annotated[str | None, Option(help="Symbols not to train on, or none.  [default: every third]")] = None,
    sees: Annotated[str, Option(help="The student's chart: steps, or minutes, which is slower.")] = Default.sees,
    teacher: Annotated[str, Option(help="learned, or oracle for the exact best schedule.")] = Default.teacher,
    distillation: Annotated[float, Option(help="The teacher's weight in the student's loss.")] = Default.distillation,
    rivals: Annotated[str, Option(help="The other learners to train, or none.")] = ",".join(Default.rivals),
    updates: Annotated[int, Option(help="Of each learner, on 2,048 orders each.")] = Default.updates,
    seeds: Annotated[int, Option(help="How often each learner is trained.")] = Default.seeds,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Learn to work an order by Oracle Policy Distillation, and test it against TWAP and other schedules.

    \b
    Example: hojae execute minutes.parquet --out execution
    Example: hojae backtest run --minutes minutes.parquet --work execution
    """
    figures = hojae.execute(
        file,
        out,
        minutes=minutes,
        impact=impact,
        start=start,
        hold_out=hold_out,
        sees=sees,
        teacher=teacher,
        distillation=distillation,
        rivals=rivals,
        updates=updates,
        seeds=seeds,
        tz=tz,
    )
    if not as_json:
        print(figures["verdict"], "", *_table(figures), sep="\n", end="\n\n")
    show(figures if as_json else {"report": figures["report"]}, as_json)


def _table(figures: dict[str, Any]) -> list[str]:
    def cell(method: str, name: str, scale: float, style: str) -> str:
        if figures[name][method] is None:
            return ""
        value, low, high = (number * scale for number in (figures[name][method], *figures[f"{name}_interval"][method]))
        return f"{value:{style}} ({low:{style}}, {high:{style}})"

    columns = (
        ("reward", BASIS_POINTS, "+z.2f"),
        ("price_advantage", BASIS_POINTS, "+z.2f"),
        ("gain_loss_ratio", 1, ".2f"),
    )
    lines = [["", "reward, bp (95%)", "price advantage, bp", "gain-loss ratio"]]
    lines += [[method, *(cell(method, *column) for column in columns)] for method in figures["reward"]]
    return ["{:<16}{:<28}{:<28}{}".format(*line).rstrip() for line in lines]
