"""Ways in which a backtest can show a gain that trading would not, and that no test of luck would find."""

import numpy as np

from hojae.trading.backtest.account import Candle
from hojae.trading.backtest.engine import Ledger, equity_before, held_bars
from hojae.trading.backtest.history import History
from hojae.trading.policy.orders import STOP

_USUAL_RATE, _USUAL_INTERVAL = 0.0001, np.timedelta64(8, "h")  # of funding


def flatteries(history: History, ledger: Ledger) -> list[str]:
    """A sentence for each that applies. A cost that was left out counts if it could take half of the gain."""
    trades, tape = ledger.trades, history.tape
    before = equity_before(ledger)
    half_the_gain = np.sum(trades["profit"] / before) / 2
    units = trades["side"] * trades["quantity"] / before

    intervals = np.asarray((tape.times[trades["exit"]] - tape.times[trades["entry"]]) / _USUAL_INTERVAL)
    unfunded = history.unfunded_days / (history.years * 365)
    funding = _USUAL_RATE * unfunded * np.sum(units * trades["entry_price"] * intervals)

    # A stop fills at its level. Where prices jump past levels, stopped candles close beyond that fill on average.
    stopped = trades["reason"] == STOP
    closes = tape.columns[Candle._fields.index("close")][trades["exit"][stopped]]
    jumps = np.sum(units[stopped] * (trades["exit_price"][stopped] - closes))

    hindsight = history.outlook.in_sample[held_bars(ledger, tape)[0]].any()
    found = {
        "It sold short, which a market in won does not allow.": history.is_won and (trades["side"] < 0).any(),
        "The text model learned from some of the dates that it traded.": hindsight,
        "Funding is missing, and could take the gain.": funding > half_the_gain > 0,
        "The gain rests on stops that fill at their exact price, which real ones may not.": jumps > half_the_gain > 0,
    }
    return [sentence for sentence, applies in found.items() if applies]
