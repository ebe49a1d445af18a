"""What the trading loop is told. The policy is not among it: that comes from the run's backtest."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hojae.data.errors import InputError, check_choice, check_range
from hojae.feeds.settings import COINNESS, DEFAULT_SYMBOLS, check_address, check_feeds, is_loopback

HOSTS = {
    "paper": "https://api.bybit.com",  # for prices alone
    "demo": "https://api-demo.bybit.com",
    "testnet": "https://api-testnet.bybit.com",
    "live": "https://api.bybit.com",
}


@dataclass(frozen=True, kw_only=True)
class TradeSettings:
    mode: str = "paper"
    real_money: bool = False  # the switch without which live mode does not start
    exchange: str | None = None  # whose prices paper uses; by default Upbit's for a market in won, or else Bybit's
    symbol: str | None = None  # by default the run's, or else bitcoin's main market
    capital: float | None = None  # set at the first start; by default the backtest's, or the wallet if that is less
    work: str | None = None  # twap, a folder from `execute`, or off; by default TWAP if the backtest used it
    work_minutes: int | None = None
    feeds: tuple[str, ...] = (COINNESS,)  # read only if the run uses news
    extra: tuple[str, ...] = ()  # the files of a run's own series, read again at each close
    tz: str | None = None  # of clock times in those that name no zone
    url: str | None = None  # in place of the mode's own address, as for a regional host
    coinness_url: str | None = None
    poll: float = 60  # seconds between looks at the position and the news

    max_leverage: float = 2.0  # a position's value over equity
    max_position: float | None = None  # a position's value; by default `max_leverage` times the first capital
    max_daily_loss: float = 0.05
    max_drawdown: float = 0.2
    max_delay: float = 600  # seconds after a close within which a position may be opened
    max_silence: float = 12  # hours without any news, after which the feeds count as dead
    max_model_age: float = 370  # days since the last fit
    max_drift: float = 30  # seconds between this machine's clock and the exchange's

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, HOSTS)
        check_choice("exchange", self.exchange or "bybit", DEFAULT_SYMBOLS)
        check_feeds(self.feeds)
        files = [self.extra] if isinstance(self.extra, str | Path) else self.extra
        object.__setattr__(self, "extra", tuple(map(str, files)))
        object.__setattr__(self, "work", self.work and str(self.work))
        check_address(self.url)
        check_address(self.coinness_url)
        check_range("poll", self.poll, 1, below=3601)
        check_range("max_leverage", self.max_leverage, 1, below=101)
        for name in ("max_daily_loss", "max_drawdown"):
            check_range(name, getattr(self, name), 0.001, below=1)
        for name in ("capital", "max_position", "max_silence", "max_model_age", "max_drift"):
            check_range(name, getattr(self, name), 0.001)
        check_range("max_delay", self.max_delay, 5)
        if self.real_money != (self.mode == "live"):
            raise InputError("to trade real money, give both --mode live and --real-money; otherwise give neither")
        if self.mode != "paper" and self.exchange not in (None, "bybit"):
            raise InputError(
                f"{self.mode} mode trades on Bybit alone, and a market of {self.exchange}'s only on paper; "
                "make the run from `hojae download bars`"
            )
        if self.mode in ("demo", "testnet") and self.url and not is_loopback(self.url):
            prefix = f"api-{self.mode}."
            if not urlsplit(self.url).netloc.startswith(prefix):
                raise InputError(f"{self.url} is no {self.mode} address; their hosts start with {prefix}")

    @property
    def host(self) -> str | None:
        """None leaves it to ccxt."""
        return self.url or (HOSTS[self.mode] if self.exchange in (None, "bybit") else None)
