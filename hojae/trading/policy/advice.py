"""What a policy advises at each close. It keeps no state: a row depends on the history up to that row alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hojae.trading.policy.orders import Advice
from hojae.trading.policy.settings import Plan

YEAR = pd.Timedelta(days=365)
MIN_TRADES = 30  # fewer make no record
_HALF_LIFE = 42  # bars, of the volatility estimate
_STOP_RANGE = (0.001, 0.25)  # so that a stop stays a stop in a frozen or a wild market


class Advices(NamedTuple):
    """The fields of `Advice`, for each bar from the first forecast on."""

    enter: np.ndarray
    keep: np.ndarray
    exposure: np.ndarray
    stop: np.ndarray
    close: np.ndarray

    def at(self, bar: int) -> Advice:
        return Advice(*(column[bar].item() for column in self))

    def only_where(self, trusted: np.ndarray) -> "Advices":
        """Elsewhere the advice is to be flat."""
        return self._replace(enter=self.enter * trusted, keep=self.keep * trusted)


def advise(plan: Plan, bars: pd.DataFrame, forecasts: pd.DataFrame) -> Advices:
    """Advice from all the bars (time, end, close) and forecasts so far. A bar without a forecast advises flat."""
    return Outlook(bars, forecasts).advise(plan)


class Outlook:
    """Bars and forecasts side by side, prepared once for any number of plans."""

    def __init__(self, bars: pd.DataFrame, forecasts: pd.DataFrame) -> None:
        self.first = int(bars.end.searchsorted(forecasts.time.iloc[0]))
        returns = bars.close.pct_change()
        known = forecasts.set_index("time").reindex(bars.end[self.first :])
        self.times = pd.DatetimeIndex(known.index).as_unit("s").to_numpy("datetime64[s]")
        self.close = bars.close.to_numpy(float, copy=True)[self.first :]
        self.returns = returns.fillna(0).to_numpy()[self.first :]
        self.sigma = np.sqrt((returns**2).ewm(halflife=_HALF_LIFE).mean().to_numpy())[self.first :]
        self.bars_a_year = YEAR / (bars.end - bars.time)[: self.first + 1].median()
        self.expected = known.expected_return.fillna(0).to_numpy(float)
        classes = known[["hold", "long", "short"]].fillna(0).to_numpy().argmax(1)
        self.likeliest = np.array([0, 1, -1], np.int8)[classes]
        self.in_sample = known.in_sample.isin([True]).to_numpy() if "in_sample" in known else np.zeros(len(known), bool)
        self._starts: dict[int, np.ndarray] = {}

    def advise(self, plan: Plan) -> Advices:
        signals = self.signals(plan)
        return signals.only_where(self.trusted(plan, signals))

    def trusted(self, plan: Plan, signals: Advices) -> np.ndarray:
        """At which bars the record of the plan's signals is good enough to follow them."""
        least = plan.policy.min_edge
        return np.full(len(self.close), True) if least is None else self._edge(plan, signals) > least

    def edge(self, plan: Plan) -> np.ndarray:
        """The t-statistic of the signal's trailing record after costs; 0 until that holds enough trades."""
        return self._edge(plan, self.signals(plan))

    def signals(self, plan: Plan) -> Advices:
        """The advice of a policy that never stands aside."""
        policy = plan.policy
        if policy.signal == "likeliest":
            enter = keep = self.likeliest
        else:  # a trade must be expected to pay for itself; staying in one is free
            keep = np.sign(self.expected).astype(np.int8)
            enter = keep * (np.abs(self.expected) > policy.hurdle * plan.costs.round_trip)
        if plan.market.spot:
            enter, keep = enter.clip(0), keep.clip(0)
        if policy.volatility or policy.stop_sigmas:
            enter = enter * ~np.isnan(self.sigma)

        exposure = np.full(len(keep), policy.leverage)
        if policy.volatility:
            exposure = np.fmin(exposure, policy.volatility / np.sqrt(self.bars_a_year) / self.sigma.clip(1e-12))
        stop = np.full(len(keep), policy.stop or np.inf)
        if policy.stop_sigmas and not policy.stop:
            stop = (policy.stop_sigmas * self.sigma).clip(*_STOP_RANGE)
        stop = np.minimum(stop, policy.trailing_stop or np.inf)
        return Advices(enter, keep, exposure, np.where(np.isfinite(stop), stop, 0.0), self.close)

    def _edge(self, plan: Plan, advices: Advices) -> np.ndarray:
        """The record is of following the signal from close to close, whether or not the policy stood aside."""
        bars = np.arange(len(self.close))
        turned = np.maximum.accumulate(bars * (np.diff(advices.keep, prepend=0) != 0))
        entered = np.maximum.accumulate(np.where(advices.enter != 0, bars, -1))
        side = advices.keep * (entered >= turned)
        change = np.diff(side, prepend=0)
        # What was decided at one close shows at the next.
        net, opens = np.zeros((2, len(bars)))
        cost = np.abs(change[:-1]) * (plan.costs.round_trip / 2)
        net[1:] = advices.exposure[:-1] * (side[:-1] * self.returns[1:] - cost)
        opens[1:] = ((change != 0) & (side != 0))[:-1]

        starts = self._record_starts(plan.policy.record_days)
        sums = (np.cumsum(values) for values in (net, net**2, opens))
        gain, squares, trades = (total - total[starts] for total in sums)
        return np.where(trades >= MIN_TRADES, gain / np.sqrt(squares.clip(1e-18)), 0.0)

    def _record_starts(self, days: int) -> np.ndarray:
        if days not in self._starts:
            starts = self.times.searchsorted(self.times - np.timedelta64(days, "D"))
            # What a text model earns on dates that it learned from must not vouch for it afterwards.
            fresh = np.maximum.accumulate((np.arange(len(starts)) + 1) * self.in_sample)
            self._starts[days] = np.where(self.in_sample, starts, np.maximum(starts, fresh))
        return self._starts[days]
