"""How much of an order is due by each of its minutes. The backtest and the trading loop both ask here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hojae.data.errors import InputError, check_range
from hojae.data.storage import PathLike, as_path, check_intact
from hojae.trading.execution.environment import Orders
from hojae.trading.execution.minutes import MINUTE, Minutes
from hojae.trading.execution.network import Network
from hojae.trading.execution.settings import DAY, OFF, STEPS, TWAP, TWAP_MINUTES

KIND, POLICY = "study of execution", "policy.safetensors"
_EVER = pd.Timestamp(0, tz="UTC")


@dataclass(frozen=True)
class Schedule:
    """TWAP, unless it has a policy."""

    minutes: int
    policy: Network | None = None
    name: str = TWAP  # or the hash of the policy's file
    fitted_until: pd.Timestamp = _EVER
    by_minute: bool = False  # what the policy sees

    def __str__(self) -> str:
        return f"{f'the policy {self.name[:12]}' if self.policy else 'TWAP'} over {self.minutes} minutes"

    def facts(self) -> dict[str, Any]:
        return {"name": self.name, "minutes": self.minutes}

    def due(self, market: pd.DataFrame | None, starts: pd.DatetimeIndex, side: int) -> np.ndarray:
        """For an order at each start, the share that is done once each minute's slice has gone. The last is 1.

        `market` is from `every_minute`. A step's shares depend only on the minutes before it, so `market` may end
        there.
        """
        due = np.tile(np.arange(1, self.minutes + 1) / self.minutes, (len(starts), 1))
        if self.policy and market is not None:
            minutes = Minutes([market], step := self.minutes // STEPS, self.by_minute)
            rows = minutes.times.get_indexer(starts[is_ready := self.follows_policy(market, starts)])
            shares = Orders(minutes, rows, np.full(len(rows), side)).play(self.policy)
            due[is_ready] = shares.T.repeat(step, axis=1).cumsum(1) / step  # sums of quarters are exact
        return due

    def follows_policy(self, market: pd.DataFrame, starts: pd.DatetimeIndex) -> np.ndarray:
        """An order goes by TWAP if it lacks a day of minutes behind it, or if the policy has learned from its own."""
        known = (starts >= market.index[0] + DAY * MINUTE) & (starts <= market.index[-1] + MINUTE)
        return known & (starts >= self.fitted_until)


def read_schedule(work: PathLike | None, minutes: int | None, period: pd.Timedelta) -> Schedule | None:
    """From `--work` and `--work-minutes`, for decisions a `period` apart. None is an order sent whole."""
    if work in (None, OFF):
        if minutes is not None:
            raise InputError("--work-minutes is for a worked order; give --work twap too")
        return None
    if work == TWAP:
        if not isinstance(minutes, int | None):
            raise InputError(f"work_minutes is {minutes!r}; give a whole number")
        check_range("work_minutes", minutes, 1, below=DAY + 1)
        schedule = Schedule(minutes or max(1, min(TWAP_MINUTES, period // MINUTE)))
    else:
        if not (folder := as_path(work or "")).is_dir():
            raise InputError(f"--work is {str(work)!r}; give {TWAP}, {OFF} or a folder from `hojae execute`")
        study = check_intact(folder, KIND, POLICY)
        policy, until = Network.load(folder / POLICY), pd.Timestamp(study["fitted_until"])
        trained = study["settings"]
        schedule = Schedule(trained["minutes"], policy, study["files"][POLICY], until, trained["sees"] == "minutes")
        if minutes not in (None, schedule.minutes):
            raise InputError(f"the policy in {folder} was trained for {schedule.minutes} minutes; drop --work-minutes")
    if schedule.minutes * MINUTE > period:
        remedy = "train a policy with fewer --minutes" if schedule.policy else "give fewer --work-minutes"
        raise InputError(
            f"an order would take {schedule.minutes} minutes, and the run decides every {period / MINUTE:g}; {remedy}"
        )
    return schedule
