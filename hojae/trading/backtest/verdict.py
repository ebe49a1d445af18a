"""Does it pay after costs? The answer in plain words. It is yes only if every check passes."""

from typing import Any, NamedTuple

from hojae.trading.policy.advice import MIN_TRADES

CONFIDENCE = 0.99  # a false yes costs money, and a false "not proven" only time
_RANDOM_BEATEN = 0.95


class Verdict(NamedTuple):
    answer: str  # no, unproven or yes
    headline: str
    reasons: str


def judge(figures: dict[str, Any], flatteries: list[str]) -> Verdict:
    ours, holding = (_multiple(result["total_return"]) for result in (figures, figures["buy_and_hold"]))
    result = f"After costs, the strategy turned 1 into {ours}; buying and holding turned it into {holding}."
    if not figures["trades"]:
        idle = f"{_why_idle(figures)} Buying and holding turned 1 into {holding}."
        return _said("no", "No: the strategy never traded.", idle, figures)
    if "liquidation" in figures["exits"]:
        return _said("no", "No: the account was liquidated.", result, figures)
    if figures["total_return"] <= 0:
        if figures["costs"]["gain_before_costs"] > 0:
            result += " Its trades gained before costs, and the costs took more than that."
        if figures["sharpe_interval"][1] < 0:
            result += " The loss is more than bad luck explains."
        return _said("no", "No: it lost money.", result, figures)
    if doubts := _doubts(figures) + flatteries:
        reasons = " ".join([result, *doubts])
        return _said("unproven", "Not proven: the gain is no evidence of an edge.", reasons, figures)
    if figures["sharpe"] < figures["buy_and_hold"]["sharpe"]:
        result += " Holding earned more for its risk."
    promise = " The gain is more than luck explains, but an edge can vanish: trade it on paper first."
    return _said("yes", "Yes, on this history.", result + promise, figures)


def judge_sweep(figures: dict[str, Any], flatteries: list[str]) -> str:
    best, walked = figures["best"], figures["walk_forward"]
    if not figures["profitable"]:
        return f"None of the {figures['settings']:,} settings made money."
    beyond_luck = (best["edge_probability"] or 0) >= CONFIDENCE and walked["sharpe_interval"][0] > 0
    meaning = " ".join([*flatteries, "That is no evidence of an edge."])
    if beyond_luck and not flatteries:
        meaning = "That is more than luck explains; backtest that setting to see whether it beats random traders."
    return (
        f"In hindsight, the best of {figures['settings']:,} settings turned 1 into {_multiple(best['total_return'])}. "
        f"Picking the best so far, as time went on, turned it into {_multiple(walked['total_return'])}. {meaning}"
    )


def _said(answer: str, headline: str, reasons: str, figures: dict[str, Any]) -> Verdict:
    return Verdict(answer, headline, reasons + " The market is simulated, not real." * figures["simulated"])


def _multiple(total_return: float) -> str:
    multiple = 1 + total_return
    return f"{multiple:,.3f}" if multiple < 0.1 or abs(total_return) < 0.01 else f"{multiple:,.2f}"


def _why_idle(figures: dict[str, Any]) -> str:
    if figures["orders_too_small"]:
        return "Every order was too small for the market."
    if figures["signals"] and "never_aside" in figures:
        anyway = figures["never_aside"]["total_return"]
        return (
            "It stood aside throughout, because its forecasts built no record of an edge after costs. "
            f"Following them anyway turned 1 into {_multiple(anyway)}{', which may be luck' * (anyway > 0)}."
        )
    return "No forecast was strong enough to open a trade."


def _doubts(figures: dict[str, Any]) -> list[str]:
    beaten, tried = figures["random_traders"]["beaten"], figures["settings_tried"]
    lucky = figures["sharpe_interval"][0] <= 0
    best_of = f"The best of the {tried:,} settings tried" if tried > 1 else "A strategy with no edge"
    doubts = {
        f"It made only {figures['trades']} of the {MIN_TRADES} trades needed to judge.": figures["trades"] < MIN_TRADES,
        "Its Sharpe ratio cannot be told from zero.": lucky,
        f"{best_of} could do as well by luck.": not lucky and figures["edge_probability"] < CONFIDENCE,
        f"Of the random traders, {1 - beaten:.0%} did as well.": beaten < _RANDOM_BEATEN,
    }
    return [doubt for doubt, holds in doubts.items() if holds]
