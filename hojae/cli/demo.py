"""The demo command."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hojae
from hojae.cli.forecast import Symbol
from hojae.cli.score import show_scores
from hojae.data.command import AsJson, Zone, show


def demo(
    bars: Annotated[Path | None, Option(help="Real bars, in place of the simulated market.")] = None,
    news: Annotated[Path | None, Option(help="Real news to go with them.")] = None,
    out: Annotated[Path, Option(help="The folder for the corpus, encoder and run.")] = Path("hojae-demo"),
    symbol: Symbol = None,
    tz: Zone = None,
    as_json: AsJson = False,
) -> None:
    """Run every stage once, from text to a backtest report.

    \b
    Example: hojae demo --bars btc-1h.csv --news news.csv
    """
    result = hojae.demo(out, bars=bars, news=news, tz=tz, symbol=symbol)
    if as_json:
        show(result, as_json)
        return
    pretraining, forecast, backtest = result["pretrain"], result["forecast"], result["backtest"]
    untrained, trained = pretraining["untrained_loss"], pretraining["held_out_loss"]
    print(f"\nPretraining took the held-out loss from {untrained:.2f} to {trained:.2f}.")
    print("\nInvented headlines, scored by the default model:")
    show_scores(result["headlines"], as_json)
    print("\nOn a simulated market with a planted news signal:" if result["simulated"] else "\nOn your bars:")
    baseline, holding = forecast["baseline"], backtest["buy_and_hold"]
    print(f"accuracy {forecast['accuracy']:.1%}, against {baseline['accuracy']:.1%} for the commonest label")
    print(f"after costs {backtest['total_return']:+.1%}, against {holding['total_return']:+.1%} for buy-and-hold")
    show({"notes": backtest["notes"]}, as_json)
    print(f"\nThe report is at {Path(result['report']).resolve()}")
