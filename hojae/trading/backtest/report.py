"""The backtest as one HTML file that opens offline."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hojae.trading.backtest.charts import NAMES
from hojae.trading.backtest.findings import HIGHEST_FEE
from hojae.trading.backtest.history import History
from hojae.trading.backtest.verdict import CONFIDENCE, Verdict
from hojae.trading.pages import items, page, rows
from hojae.trading.policy.advice import MIN_TRADES
from hojae.trading.policy.settings import Plan

_RESULTS = {"total_return": "+,.1%", "sharpe": ".2f", "max_drawdown": ".1%", "trades": ",.0f"}
_YEARS = _RESULTS | {"buy_and_hold": "+,.1%"}
_MOVES = {"from_move": ".2%", "bars": ",", "accuracy": ".1%", "commoner_direction": ".1%"}
_SKILL = {"accuracy": ".1%", "macro_f1": ".3f", "log_loss": ".3f"}


def report(history: History, plan: Plan, verdict: Verdict, figures: dict[str, Any], charts: str) -> str:
    run, marks, chance = history.run, history.tape.marks, figures["random_traders"]
    traders = {NAMES["strategy"]: figures} | {title: figures[name] for name, title in NAMES.items() if name in figures}
    if figures["trades"]:
        traders[f"Median of {chance['count']:,} random traders"] = chance
    years = {year + f" ({row['days']} days)" * (row["days"] < 360): row for year, row in figures["by_year"].items()}
    moves = {name.replace("_", " ").capitalize(): row for name, row in figures["large_moves"].items()}
    texts = {
        "title": f"Backtest on {'a simulated market' if run.simulated else run.symbol or 'your bars'}",
        "period": f"{marks[0]:%Y-%m-%d} to {marks[-1]:%Y-%m-%d}, UTC",
        "preset": plan.preset,
        **verdict._asdict(),
        "chance": _chance(figures),
        "break_even": _break_even(plan, figures),
        "sharpe": _sharpe(figures),
        "activity": _activity(figures),
    }
    return page(
        Path(__file__).with_name("report.html"),
        texts,
        notes=items(figures["notes"]),
        charts=charts,
        results=rows(traders, _RESULTS),
        costs=_costs(plan, figures, unfunded=history.funding is None and not plan.market.spot),
        years=rows(years, _YEARS),
        moves=rows(moves, _MOVES),
        skill=rows({"Model": run.figures, "Label frequencies alone": run.figures["baseline"]}, _SKILL),
        rules=items([*_rules(plan), *_work(figures)]),
    )


def _costs(plan: Plan, figures: dict[str, Any], unfunded: bool) -> str:
    shares = {name: share if name == "gain_before_costs" else 0 - share for name, share in figures["costs"].items()}
    shares["result"] = figures["total_return"]
    titles = {name: name.replace("_", " ").capitalize() for name in shares}
    titles["funding"] += " (not given)" * unfunded
    lines = {titles[name]: {"share": share, "sum": share * plan.capital} for name, share in shares.items()}
    return rows(lines, {"share": "+,.2%", "sum": "+,.2f"})


def _chance(figures: dict[str, Any]) -> str:
    return (
        "Each random trader makes the strategy's own trades, with the same sides, sizes, lengths and costs, at "
        f"random times. The strategy's mean trade beat that of {figures['random_traders']['beaten']:.1%} of them. "
    ) * bool(figures["trades"]) + "Holding, the trend rule and OLMAR pay the same fees but no funding."


def _break_even(plan: Plan, figures: dict[str, Any]) -> str:
    trader, trades = figures, "These trades"
    if not figures["trades"]:
        trader, trades = figures.get("never_aside", figures), "The trades that it declined"
    if not trader["trades"]:
        return "There is none without trades."
    fee, paid = trader["break_even_fee"], f"The taker's fee here is {plan.costs.fee:.3%}."
    if fee is None:
        return f"{trades} lose even with no fee. {paid}"
    return f"{trades} break even at a fee of {'more than ' * (fee == HIGHEST_FEE)}{fee:.3%} each way. {paid}"


def _sharpe(figures: dict[str, Any]) -> str:
    if figures["edge_probability"] is None:
        return "There is none without trades."
    (low, high), tried = figures["sharpe_interval"], figures["settings_tried"]
    luck = "This is the only setting tried on this run, so nothing is taken off for picking the best."
    if tried > 1:
        left = figures["deflated_sharpe"]
        luck = (
            f"The best of the {tried:,} settings tried would reach {figures['sharpe'] - left:.2f} by luck alone, "
            f"which leaves a deflated ratio of {left:.2f}."
        )
    return (
        f"The Sharpe ratio is {figures['sharpe']:.2f}, with a 95% interval of {low:.2f} to {high:.2f}. {luck} "
        f"The confidence that it is beyond luck is {min(figures['edge_probability'], 0.999):.1%}"
        f"{' or more' * (figures['edge_probability'] > 0.999)}; a yes needs {CONFIDENCE:.0%}."
    )


def _activity(figures: dict[str, Any]) -> str:
    aside = "" if figures["stood_aside"] is None else f" It stood aside for {figures['stood_aside']:.0%} of the time."
    if not figures["trades"]:
        return f"The signal asked for a trade at {figures['signals']:,} closes.{aside}"
    exits = ", ".join(f"{reason} {count:,}" for reason, count in figures["exits"].items())
    return (
        f"It was in the market in {figures['time_in_market']:.0%} of the bars, traded {figures['turnover']:,.0f} times "
        f"its equity a year, and won {figures['win_rate']:.0%} of its trades.{aside} Exits: {exits}. "
        f"Bars that reached both stop and target: {figures['ambiguous_bars']:,}."
    )


def _work(figures: dict[str, Any]) -> Iterable[str]:
    if work := figures.get("work"):
        low, high = work["yearly_gain_interval"]
        yield (
            f"Works orders by {work['schedule']}, but never a protective exit. Against orders sent whole, with the "
            f"same slippage, that added {work['yearly_gain']:+.1%} a year ({low:+.1%} to {high:+.1%})."
        )


def _rules(plan: Plan) -> Iterable[str]:
    policy, costs, market = plan.policy, plan.costs, plan.market
    sides = "Buys on spot" if market.spot else "Goes long or short on a perpetual"
    if policy.signal == "likeliest":
        yield f"{sides} when that is the likeliest class, whatever it costs."
    else:
        least = policy.hurdle * costs.round_trip
        yield f"{sides} when the expected return exceeds {least:.3%}, and leaves when its sign turns."
    sized = f"a volatility of {policy.volatility:.0%} a year, up to " if policy.volatility else ""
    yield f"Sizes a position to {sized}{policy.leverage:.0%} of its equity, which starts at {plan.capital:,.0f}."
    if market.lot:
        yield f"Rounds a quantity down to lots of {market.lot:g}."
    if policy.stop:
        yield f"Stops out at {policy.stop:.2%}."
    elif policy.stop_sigmas:
        yield f"Stops out at {policy.stop_sigmas:g} standard deviations of a bar."
    if policy.trailing_stop:
        yield f"Trails a stop {policy.trailing_stop:.2%} behind the best close."
    if policy.take_profit:
        order = f"with a resting order at a fee of {costs.maker_fee:.3%}" if policy.limit_target else "at market"
        yield f"Takes profit at {policy.take_profit:.2%}, {order}."
    if policy.max_bars:
        yield f"Closes after {policy.max_bars} bar{'s' * (policy.max_bars > 1)}."
    if policy.min_edge is not None:
        yield (
            f"Stands aside unless the signal's last {policy.record_days} days hold {MIN_TRADES} trades whose gain "
            f"after costs has a t-statistic above {policy.min_edge:g}."
        )
    yield f"Market orders fill at the next open, with a fee of {costs.fee:.3%} and slippage of {costs.slippage:.3%}."
