"""A tape of minute bars, on which orders can be worked."""

import numpy as np
import pandas as pd

from hojae.data.errors import InputError
from hojae.trading.backtest.tape import Tape, make_tape
from hojae.trading.execution.environment import BUY, SELL
from hojae.trading.execution.minutes import MINUTE, every_minute
from hojae.trading.execution.schedule import Schedule

_LEAST_GIVEN = 0.9  # of a bar's minutes; with fewer, its stop could be missed
_MOST_APART = 0.01  # the typical difference between two exchanges' closes is far less


def minute_tape(
    bars: pd.DataFrame,
    finer: pd.DataFrame | None,
    funding: pd.DataFrame | None,
    minutes: pd.DataFrame,
    schedule: Schedule | None,
) -> tuple[Tape, list[str]]:
    """As `make_tape`, and notes on it. A bar that `minutes` miss keeps its candles, and its order goes whole."""
    market = every_minute(minutes)
    first, beyond = (market.index.searchsorted(bars[name]) for name in ("time", "end"))
    given = np.append(0, market.given.cumsum())
    lengths = (bars.end - bars.time).dt.total_seconds().to_numpy() / 60
    is_covered = given[beyond] - given[first] >= _LEAST_GIVEN * lengths
    is_covered = (
        is_covered & (bars.time >= market.index[0]).to_numpy() & (bars.end <= market.index[-1] + MINUTE).to_numpy()
    )
    if not is_covered.any():
        raise InputError(
            f"the minutes ({market.index[0]:%Y-%m-%d} to {market.index[-1]:%Y-%m-%d}) cover none of the bars that are "
            f"traded ({bars.time.iloc[0]:%Y-%m-%d} to {bars.end.iloc[-1]:%Y-%m-%d}); give a file that overlaps them"
        )
    covered, first, lengths = bars[is_covered], first[is_covered], (beyond - first)[is_covered]
    if (apart := np.median(np.abs(market.close.to_numpy()[first + lengths - 1] / covered.close - 1))) > _MOST_APART:
        raise InputError(f"the minutes' closes are {apart:.1%} from the run's; give those of the same market and zone")

    order = np.repeat(np.arange(len(covered)), lengths)  # for each minute: its bar, and its place in it
    place = np.arange(len(order)) - (lengths.cumsum() - lengths)[order]
    fine = market.iloc[first[order] + place].reset_index()
    own = bars if finer is None else finer.assign(end=finer.time + finer.time.diff().mode()[0])
    own = own[~is_covered[(bars.time.searchsorted(own.time, "right") - 1).clip(0)]]
    candles = pd.concat([own, fine.assign(end=fine.time + MINUTE)], ignore_index=True).sort_values("time")
    tape = make_tape(bars, candles, funding)
    whole = ", where orders are sent whole" * bool(schedule)
    missed = f"The minutes miss {np.sum(~is_covered):,} of {len(bars):,} bars{whole}."
    notes = [missed] * (not is_covered.all())
    if schedule is None:
        return tape, notes

    due, rows = np.ones((2, len(tape.times) - 1)), tape.starts[:-1][is_covered][order] + place
    for shares, side in zip(due, (BUY, SELL), strict=True):
        shares[rows] = schedule.due(market, pd.DatetimeIndex(covered.time), side)[
            order, place.clip(max=schedule.minutes - 1)
        ]
    due[:, tape.starts[1:] - 1] = 1  # a bar that a gap has cut short still finishes its order
    if schedule.policy and (count := np.sum(~schedule.follows_policy(market, pd.DatetimeIndex(covered.time)))):
        notes.append(
            f"The policy learned from minutes up to {schedule.fitted_until:%Y-%m-%d %H:%M}, and needs a day of them "
            f"before an order. So TWAP stands in for it in {count:,} of {len(covered):,} bars."
        )
    return tape._replace(due=due), notes
