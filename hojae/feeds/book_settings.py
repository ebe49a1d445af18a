"""What a recording of the order book is told."""

import re
from dataclasses import dataclass

from hojae.data.errors import InputError, check_range
from hojae.feeds.settings import DownloadSettings, check_address, is_loopback


@dataclass(frozen=True, kw_only=True)
class RecordingSettings:
    symbol: str = "BTC/USDT"  # on Binance, as ccxt writes it
    levels: int = 10
    seconds: float | None = None  # with neither this nor `ticks`, until Ctrl-C
    ticks: int | None = None
    url: str | None = None  # in place of Binance's address for requests, and by default for the stream too
    stream_url: str | None = None
    retries: int = DownloadSettings.retries  # connections in a row that may bring no row

    def __post_init__(self) -> None:
        check_range("levels", self.levels, 1, below=101)
        check_range("seconds", self.seconds, 0.1)
        check_range("ticks", self.ticks, 1)
        check_range("retries", self.retries, 0, below=100)
        check_address(self.url)
        if (url := self.stream_url) and not (url.startswith("wss://") or is_loopback(re.sub("^(ws)?", "http", url))):
            raise InputError(f"the stream's address {url!r} must start with wss://, unless it is on this machine")
