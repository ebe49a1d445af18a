"""Which orders are trained on, which choose the weights, and which are tested. No two of those share a minute."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, check_choice
from hojae.data.times import parse_moment
from hojae.trading.execution.minutes import MINUTE, Minutes
from hojae.trading.execution.settings import ExecutionSettings

_TESTED, _VALIDATED = 0.25, 0.2  # of all the time, and of the time before the test
_LEAST_TRAINED, _LEAST_VALIDATED, _LEAST_TESTED = 80, 16, 80  # starts, a step apart; an order lasts for eight
_MOST_VALIDATED = 2048


class Split(NamedTuple):
    """Rows of `Minutes`. Training orders start at any minute, and the others a step apart."""

    trained: np.ndarray
    validated: np.ndarray
    tested: np.ndarray
    held_out: list[str]


def split(minutes: Minutes, symbols: list[str], settings: ExecutionSettings) -> Split:
    """Held-out symbols are tested on the later days alone: on the others, coins that move with them were seen."""
    held_out = symbols[2::3] or symbols[1:] if settings.hold_out is None else list(dict.fromkeys(settings.hold_out))
    for symbol in held_out:
        check_choice("a symbol to hold out", symbol, symbols)
    if len(held_out) == len(symbols):
        raise InputError("every symbol is held out; leave one to train on")

    rows = minutes.starts()
    starts = (minutes.times[rows] - pd.Timestamp(0, tz="UTC")).to_numpy() // MINUTE.to_timedelta64()
    ends, on_step = starts + settings.minutes, starts % minutes.step == 0
    is_known = ~np.isin(minutes.market[rows], [symbols.index(symbol) for symbol in held_out])
    moments = np.unique(starts[is_known])
    if settings.start is None:
        test = _cut(moments, _TESTED)
    else:
        test = parse_moment("the start", settings.start).timestamp() / 60
    validation = _cut(moments[moments < test], _VALIDATED)
    trained = is_known & (ends <= validation)
    validated = is_known & (starts >= validation) & (ends <= test) & on_step
    tested = (starts >= test) & on_step

    for name, chosen, least in (
        ("train on", trained, _LEAST_TRAINED),
        ("validate on", validated, _LEAST_VALIDATED),
        ("test on", tested, _LEAST_TESTED),
    ):
        if (count := len(np.unique(starts[chosen & on_step]))) < least:
            found, needed = (steps * minutes.step / 60 for steps in (count, least))
            raise InputError(
                f"after a first day of history, that leaves {found:.0f} hours of orders to {name}, and "
                f"{needed:.0f} are needed; give more bars, another --from or --hold-out, or fewer --minutes"
            )
    thinned = -(-validated.sum() // _MOST_VALIDATED)
    return Split(rows[trained], rows[validated][::thinned], rows[tested], held_out)


def _cut(moments: np.ndarray, share: float) -> float:
    """The moment from which that share of them is left."""
    return moments[int(len(moments) * (1 - share))] if len(moments) else 0
