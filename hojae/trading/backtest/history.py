"""A run made ready to trade: its tape, its outlook, its funding, and the count of settings tried on it."""

import hashlib
import json
import re
from collections.abc import Iterable

import pandas as pd

from hojae.data.candles import read_bars
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.funding import read_funding
from hojae.data.storage import PathLike, as_path, check_intact, read_json
from hojae.trading.backtest.minutes import minute_tape
from hojae.trading.backtest.performance import years_of
from hojae.trading.backtest.tape import make_tape
from hojae.trading.bars import listed
from hojae.trading.execution.minutes import MINUTE
from hojae.trading.execution.schedule import Schedule
from hojae.trading.forecast.saved import read_run
from hojae.trading.policy.advice import Outlook
from hojae.trading.policy.settings import Plan

TRIALS = "trials.json"
_LONGEST_FUNDING_INTERVAL = pd.Timedelta(hours=8)


class History:
    def __init__(self, run: PathLike, funding: Source | None, tz: str | None, spot: bool) -> None:
        self.schedule: Schedule | None = None
        self._minute_notes: list[str] = []
        if spot and funding is not None:
            raise InputError("spot pays no funding; leave out --spot or --funding")
        self.run, self.spot = read_run(as_path(run)), spot
        self.outlook = Outlook(self.run.bars, self.run.forecasts)
        # The forecast made at a bar's end is traded from the next bar's open.
        self.bars = self.run.bars[self.outlook.first + 1 :]
        self.funding = None if funding is None else self._own(read_funding(funding, tz))
        self.tape = make_tape(self.bars, self.run.finer, self.funding)
        self.years = years_of(self.tape.marks)

    def use_minutes(self, minutes: Source | None, tz: str | None, schedule: Schedule | None) -> None:
        """Trade on minute bars, by default the run's own, and work orders by the schedule."""
        table = self.run.given if minutes is None else self._of_market(read_bars(minutes, tz), "minutes are")
        if minutes is None and table.time.diff().min() != MINUTE:
            raise InputError("orders are worked on minute bars, and the run was made from longer ones; give --minutes")
        self.tape, self._minute_notes = minute_tape(self.bars, self.run.finer, self.funding, table, schedule)
        self.schedule = schedule

    @property
    def unfunded_days(self) -> float:
        """For how long a perpetual's funding is not known."""
        if self.funding is None:
            return 0.0 if self.spot else self.years * 365
        marks = self.tape.marks
        waits = pd.concat([pd.Series(marks[:1]), self.funding.time, pd.Series(marks[-1:])]).diff()
        return waits[waits > _LONGEST_FUNDING_INTERVAL].sum() / pd.Timedelta(days=1)

    @property
    def is_won(self) -> bool:
        """Whether it is a market of a Korean exchange, such as KRW-BTC. Those are all spot."""
        return "KRW" in re.split(r"[\W_]", (self.run.symbol or "").upper())

    def notes(self) -> list[str]:
        """What to bear in mind about any result on this history."""
        missing = (
            f"Funding is missing for {self.unfunded_days:,.1f} of {self.years * 365:,.0f} days, and not charged there."
        )
        if self.funding is None:
            missing = "Funding is not charged; give --funding, or --spot. Long positions usually pay it."
        if self.is_won and self.funding is None:
            missing = "A market in won is spot, but this backtest traded it as a perpetual; give --spot."
        return self.run.figures["notes"] + [missing] * (self.unfunded_days > 0) + self._minute_notes

    def trials_with(self, plans: Iterable[Plan]) -> tuple[int, bytes]:
        """How many distinct settings this run has seen once these are added, and the file that records them."""
        known = TRIALS in check_intact(self.run.folder, "run", TRIALS)["files"]
        trials = set(read_json(self.run.folder / TRIALS) if known else ())
        names = (repr((plan.policy, plan.costs, plan.market, str(self.schedule))).encode() for plan in plans)
        trials.update(hashlib.sha256(name).hexdigest()[:16] for name in names)
        return len(trials), json.dumps(sorted(trials)).encode()

    def _of_market(self, table: pd.DataFrame, subject: str) -> pd.DataFrame:
        symbol = self.run.symbol
        if "symbol" not in table or not (symbol or table.symbol.nunique() > 1):
            return table
        held = table.symbol.unique().tolist()
        own = table[table.symbol.isin([name for name in held if _pair(name) == _pair(symbol or "")])]
        if own.empty:
            raise InputError(
                f"the {subject} of {listed(held)}, and the run of {symbol or 'one market'}; "
                "give that market's rows alone, without the symbol column if it is named otherwise"
            )
        return own.drop_duplicates("time")  # one row under two spellings

    def _own(self, funding: pd.DataFrame) -> pd.DataFrame:
        """The events of this market and period."""
        funding = self._of_market(funding, "funding is")
        first, last = self.bars.time.iloc[0], self.bars.end.iloc[-1]
        inside = funding[funding.time.between(first, last, inclusive="right")]
        if inside.empty:
            raise InputError(
                f"the funding ({funding.time.min():%Y-%m-%d} to {funding.time.max():%Y-%m-%d}) misses the forecasts "
                f"({first:%Y-%m-%d} to {last:%Y-%m-%d}); give a file that overlaps them"
            )
        return inside


def _pair(symbol: str) -> str:
    """BTC/USDT:USDT, btc-usdt and BTCUSDT.P are all BTCUSDT."""
    return re.sub(r":.*|\.P$|[\W_]", "", symbol.upper())
