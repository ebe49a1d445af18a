import numpy as np
import pandas as pd
import pytest

import hojae
from benchmarks.loopback.account import Account
from benchmarks.loopback.binance import binance
from benchmarks.loopback.bybit import BAN, NETWORK_FAULTS, Bybit
from benchmarks.loopback.server import Reply
from benchmarks.loopback.upbit import upbit

HOUR = 3_600_000
LAST = pd.Timestamp("2024-06-01 03:00", tz="UTC")  # the last bar that has finished


def hourly(count, hole=slice(0)):
    """Bars up to a day past LAST."""
    close = 60_000 + np.arange(count + 24) * 0.5
    times = pd.date_range(end=LAST + pd.Timedelta(days=1), periods=count + 24, freq="h", unit="us")
    bars = pd.DataFrame({"time": times, "open": close - 1, "high": close + 2, "low": close - 2, "close": close})
    return bars.assign(volume=3.25).drop(bars.index[hole]).reset_index(drop=True)


def finished(bars):
    return bars[bars.time <= LAST]


def bybit(bars, clock, funding=None):
    return Bybit(Account(bars, funding, clock.true, 0))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.parquet"


def same(path, bars):
    pd.testing.assert_frame_equal(hojae.read_bars(path).drop(columns="symbol"), bars.reset_index(drop=True))
    assert len(pd.read_parquet(path)) == len(bars)


@pytest.mark.parametrize(
    ("exchange", "symbol"),
    [(bybit, None), (bybit, "BTC/USDT"), (binance, "btcusdt"), (binance, "BTC/USDT"), (upbit, None)],
)
def test_every_finished_bar_comes_once_past_a_hole_longer_than_a_page(exchange, symbol, served, clock, out):
    bars = hourly(12_000, hole=slice(3000, 5500))
    clock.skew(2 * HOUR)  # only the exchange's clock says which bar has finished
    url, start = served(exchange(bars, clock)), "2023-01-01T09:00+09:00"
    report = hojae.download("bars", out, exchange=exchange.__name__, symbol=symbol, url=url, start=start)
    same(out, finished(bars))
    assert report["gaps"] == ["2023-05-23 04:00:00 UTC to 2023-09-04 08:00:00 UTC"]
    assert report["rows"] == report["added"] == 9500


def test_a_file_grows_at_both_ends_and_asks_only_for_what_it_lacks(served, clock, out):
    bars = hourly(3000)
    server = bybit(bars, clock)
    url = served(server)
    assert hojae.download("bars", out, url=url, start="2024-04-01", end="2024-05-01")["rows"] == 720
    assert hojae.download("bars", out, url=url)["first"] == "2024-04-01 00:00:00 UTC"
    hojae.download("bars", out, url=url, start="2020-01-01")
    same(out, finished(bars))
    server.asked.clear()
    clock.sleep(7200)
    assert hojae.download("bars", out, url=url)["added"] == 2
    assert [request.values["limit"] for request in server.asked if "kline" in request.path] == ["2"]


def test_a_bar_that_is_listed_late_is_not_lost(served, clock, out):
    server = bybit(bars := hourly(100), clock)
    url, server.bars_until = served(server), clock.true() - 3 * HOUR
    assert hojae.download("bars", out, url=url)["rows"] == 98
    server.bars_until = None
    hojae.download("bars", out, url=url)
    same(out, finished(bars))


def test_passing_faults_are_retried_after_growing_pauses(served, clock, out):
    server, faults, times = bybit(bars := hourly(2500), clock), [None, *NETWORK_FAULTS], []

    def fault(request):
        if "kline" in request.path:
            times.append(clock.true())
            return faults.pop(0) if faults else None
        return None

    server.fault = fault
    hojae.download("bars", out, url=served(server), retries=9, end="2024-06-01")
    same(out, bars[bars.time < "2024-06-01"])
    assert np.diff(times[1:11]).tolist() == [500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]


@pytest.mark.parametrize(
    ("fault", "message", "tries"), [("502", "502", 3), (BAN, "too many requests or for its region", 1)]
)
def test_a_failed_download_keeps_its_pages_and_resumes(served, clock, out, command, fault, message, tries):
    server, pages = bybit(bars := hourly(2500), clock), iter(range(99))
    server.fault = lambda request: fault if "kline" in request.path and next(pages) >= 2 else None
    line = f"download bars --url {served(server)} --retries 2 --out {out}"
    assert message in command(line, status=2)
    assert server.met[fault] == tries
    server.fault = lambda request: None
    assert command(f"{line} --json")["added"] == 500
    same(out, finished(bars))


@pytest.mark.parametrize("exchange", [bybit, binance])
def test_funding_survives_a_change_of_interval(exchange, served, clock, out):
    bars = hourly(4000)
    times = pd.concat([bars.time[4:1200:8], bars.time[1200:2500], bars.time[2524::8]], ignore_index=True)
    funding = pd.DataFrame({"time": times, "rate": np.arange(len(times)) % 7 / 1e4})
    report = hojae.download("funding", out, exchange=exchange.__name__, url=served(exchange(bars, clock, funding)))
    paid = funding[funding.time <= LAST + pd.Timedelta(hours=1)]
    assert pd.read_parquet(out)[["time", "funding_rate"]].values.tolist() == paid.values.tolist()
    assert len(report["gaps"]) == 1


def test_funding_every_eight_hours_comes_in_full_pages(served, clock, out):
    bars = hourly(8 * 398)
    server = bybit(bars, clock, pd.DataFrame({"time": bars.time[4::8], "rate": 0.0001}))
    assert hojae.download("funding", out, url=served(server), end="2024-05-31")["rows"] == 394
    assert sum("funding" in request.path for request in server.asked) == 2


def test_a_gateways_page_that_mentions_403_is_no_ban(served, clock, out):
    server, pages = bybit(hourly(50), clock), [Reply(b"<html>node 403 is down</html>", 502)]
    assert hojae.download("bars", out, url=served(lambda asked: pages.pop() if pages else server(asked)))["rows"] == 50


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bars --symbol BTC/USDX:USDX", "give --symbol, as in BTC/USDT:USDT"),
        ("bars --period 1w", "has no 1w bars; choose one of 1m"),
        ("bars --exchange kraken", "choose one of bybit, binance, upbit"),
        ("bars --from yesterday", "is no date"),
        ("bars --from 2024-02-01 --to 2024-01-01", "is not before"),
        ("bars --from 2030-01-01", "no bars of BTC/USDT:USDT in that time"),
        ("funding --symbol BTC/USDT", "has no funding"),
    ],
)
def test_a_mistake_writes_nothing(served, clock, out, command, line, message):
    assert message in command(f"download {line} --url {served(bybit(hourly(50), clock))} --out {out}", status=2)
    assert not out.exists()


def test_only_the_same_download_is_added_to(served, clock, out):
    url = served(bybit(bars := hourly(50), clock))
    hojae.download("bars", out, url=url)
    with pytest.raises(hojae.InputError, match="holds bybit BTC/USDT:USDT 1h bars, not bybit BTC/USDT 1h bars"):
        hojae.download("bars", out, url=url, symbol="BTC/USDT")
    bars.to_parquet(out)
    with pytest.raises(hojae.InputError, match="not a download of hojae's"):
        hojae.download("bars", out, url=url)
    assert pd.read_parquet(out).equals(bars)
