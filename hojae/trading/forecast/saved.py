"""A run as it lies on disk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from hojae.data.storage import PathLike, as_path, check_intact
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.options import parse_period
from hojae.trading.simulated import SIMULATED


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: dict[str, Any]

    @cached_property
    def settings(self) -> ForecastSettings:
        return ForecastSettings(**self.manifest["settings"])

    @property
    def figures(self) -> dict[str, Any]:
        return self.manifest["figures"]

    @property
    def symbol(self) -> str | None:
        return self.manifest["symbol"]

    @property
    def simulated(self) -> bool:
        return self.symbol == SIMULATED

    @property
    def period(self) -> pd.Timedelta:
        """The length of a decision bar."""
        return pd.Timedelta(parse_period(self.manifest["settings"]["period"]))

    @property
    def step(self) -> pd.Timedelta:
        """The length of a bar as given."""
        return pd.Timedelta(seconds=self.manifest["step_seconds"])

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "forecasts.parquet")

    @cached_property
    def bars(self) -> pd.DataFrame:
        """Every decision bar, those before the first forecast too."""
        return pd.read_parquet(self.folder / "bars.parquet")

    @cached_property
    def finer(self) -> pd.DataFrame | None:
        """The bars as given, if they are finer than the period."""
        return self.table("finer")

    @property
    def given(self) -> pd.DataFrame:
        """The bars from which the run can be made again."""
        return self.bars if self.finer is None else self.finer

    def table(self, name: str) -> pd.DataFrame | None:
        file = f"{name}.parquet"
        return pd.read_parquet(self.folder / file) if file in self.manifest["files"] else None


def read_run(folder: PathLike) -> Run:
    return Run(as_path(folder), check_intact(as_path(folder), "run", "*.parquet"))
