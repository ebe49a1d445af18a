"""What a trader is told: the policy, the costs and the market's rules. Distances and fees are fractions of a price."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, get_args

from hojae.data.errors import InputError, check_choice, check_range
from hojae.data.storage import PathLike, as_path, read_manifest

SIGNALS = ("expected_return", "likeliest")
SPOT_FEE = 0.001
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "a name"}


@dataclass(frozen=True, kw_only=True)
class Policy:
    """None turns a rule off. The defaults were fixed on simulated markets, not on any real history."""

    signal: str = "expected_return"  # or the likeliest of long, short and hold, whatever it costs
    hurdle: float = 1.0  # the expected return that opens a trade, in round trips' costs
    volatility: float | None = 0.25  # the yearly volatility that a position is sized to
    leverage: float = 1.0  # the largest position, over equity; every position's size when `volatility` is off
    stop_sigmas: float | None = 4.0  # the stop's distance, in a bar's standard deviations
    stop: float | None = None  # a fixed distance, in place of `stop_sigmas`
    trailing_stop: float | None = None  # behind the best close
    take_profit: float | None = None
    limit_target: bool = False  # take profit with a resting order, at the maker's fee
    max_bars: int | None = None
    min_edge: float | None = 1.0  # the t-statistic that the signal's record after costs must exceed
    record_days: int = 730  # how far back that record goes

    def __post_init__(self) -> None:
        _check_types(self)
        check_choice("signal", self.signal, SIGNALS)
        check_range("hurdle", self.hurdle, 0)
        check_range("volatility", self.volatility, 0.001, below=5)
        check_range("leverage", self.leverage, 0.001, below=126)
        check_range("stop_sigmas", self.stop_sigmas, 0.1, below=100)
        for name in ("stop", "trailing_stop", "take_profit"):
            check_range(name, getattr(self, name), 1e-5, below=0.5)
        check_range("max_bars", self.max_bars, 1, below=1e9)
        check_range("min_edge", self.min_edge, 0)
        check_range("record_days", self.record_days, 1, below=36_500)

    @property
    def has_stop(self) -> bool:
        return any((self.stop_sigmas, self.stop, self.trailing_stop))


@dataclass(frozen=True, kw_only=True)
class Costs:
    """Paid on the way in and again on the way out. The fees are those of Bybit's perpetuals."""

    fee: float = 0.00055  # a taker's
    maker_fee: float = 0.0002  # below zero for a rebate
    slippage: float = 0.0001  # on market orders

    def __post_init__(self) -> None:
        _check_types(self)
        check_range("fee", self.fee, 0, below=0.02)
        check_range("maker_fee", self.maker_fee, -0.001, below=0.02)
        check_range("slippage", self.slippage, 0, below=0.02)

    @property
    def round_trip(self) -> float:
        return 2 * (self.fee + self.slippage)


@dataclass(frozen=True, kw_only=True)
class Market:
    spot: bool = False  # long only, with no leverage, funding or liquidation; otherwise a linear perpetual
    lot: float | None = None  # the step of a quantity
    tick: float | None = None  # the step of a price
    min_value: float = 0.0  # of an order, in the quote currency
    maintenance_margin: float = 0.005  # the account is liquidated when equity falls to this share of the position

    def __post_init__(self) -> None:
        _check_types(self)
        check_range("lot", self.lot, 1e-12)
        check_range("tick", self.tick, 1e-12)
        check_range("min_value", self.min_value, 0)
        check_range("maintenance_margin", self.maintenance_margin, 0, below=0.5)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that turns forecasts into trades."""

    preset: str  # what the policy started from
    policy: Policy
    costs: Costs
    market: Market
    capital: float = 10_000.0  # in the quote currency

    def __post_init__(self) -> None:
        _check_types(self)
        check_range("capital", self.capital, 1e-6)
        leverage, margin = self.policy.leverage, self.market.maintenance_margin
        if self.market.spot and leverage > 1:
            raise InputError(f"leverage is {leverage:g}, but nothing is borrowed on spot; use at most 1")
        if not self.market.spot and leverage * margin >= 1:
            raise InputError(
                f"a position at leverage {leverage:g} is liquidated as it opens; stay below {1 / margin:g}"
            )

    def changed(self, **settings: Any) -> "Plan":
        """This plan with other values for `capital` or for any fields of its policy, costs and market."""
        for name in settings:
            check_choice("a setting", name, SETTINGS)
        parts = {
            part: replace(getattr(self, part), **{name: settings[name] for name in names if name in settings})
            for part, names in _PARTS.items()
        }
        return replace(self, **parts, capital=settings.get("capital", self.capital))


def _check_types(settings: Any) -> None:
    """Values come from command lines and grids, where `off` or a word can land on any field."""
    for setting in fields(settings):
        value, kinds = getattr(settings, setting.name), get_args(setting.type) or (setting.type,)
        if type(value) in kinds:
            continue
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and (float in kinds or (int in kinds and float(value).is_integer()))):
            wanted = _WANTED.get(kinds[0], f"a {kinds[0].__name__}")
            raise InputError(f"{setting.name} is {'off' if value is None else repr(value)}; give {wanted}")
        object.__setattr__(settings, setting.name, kinds[0](value))


_PARTS = {
    part: [setting.name for setting in fields(kind)]
    for part, kind in {"policy": Policy, "costs": Costs, "market": Market}.items()
}
SETTINGS = (*_PARTS["policy"], *_PARTS["costs"], *_PARTS["market"], "capital")

# Both papers put all of the equity on the likeliest class at every bar, and close at the next.
_EVERY_BAR = Policy(signal="likeliest", volatility=None, stop_sigmas=None, max_bars=1, min_edge=None)
PRESETS = {
    "default": Policy(),
    "cbits": replace(_EVERY_BAR, take_profit=0.0075),
    "birp": replace(_EVERY_BAR, stop=0.0075),
}


def make_plan(preset: str = "default", **settings: Any) -> Plan:
    """A preset, with any of `SETTINGS` changed. Spot pays spot's higher fees unless fees are given."""
    check_choice("policy", preset, PRESETS)
    fees = {"fee": SPOT_FEE, "maker_fee": SPOT_FEE} if settings.get("spot") else {}
    return Plan(preset=preset, policy=PRESETS[preset], costs=Costs(), market=Market()).changed(**fees | settings)


def load_plan(run: PathLike) -> Plan:
    """The plan of a run's latest backtest, so that what is traded is what was tested."""
    saved = read_manifest(as_path(run), "run").get("backtest")
    if saved is None:
        raise InputError(f"{run} has no tested policy yet; run `hojae backtest {run}` first")
    plan = saved["plan"]
    return make_plan(plan["preset"], **plan["policy"], **plan["costs"], **plan["market"], capital=plan["capital"])
