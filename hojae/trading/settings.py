"""What a forecast and a backtest are told."""

from dataclasses import dataclass

from hojae.data.errors import check_range


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    model: str = "xgboost"
    start: str | None = None  # the first forecast; by default, as soon as there are 200 bars to fit on
    refit_days: int = 180
    barrier: float = 0.0075  # the move that makes a bar long or short
    symbol: str | None = None  # needed when the bars hold several

    def __post_init__(self) -> None:
        check_range("refit_days", self.refit_days, 1, below=100_000)
        check_range("barrier", self.barrier, 1e-5, below=0.5)


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Fractions of the traded value, paid on the way in and again on the way out."""

    fee: float = 0.00055  # a taker's fee on Bybit's perpetuals
    slippage: float = 0.0001

    def __post_init__(self) -> None:
        check_range("fee", self.fee, 0, below=0.02)
        check_range("slippage", self.slippage, 0, below=0.02)

    @property
    def round_trip(self) -> float:
        return 2 * (self.fee + self.slippage)
