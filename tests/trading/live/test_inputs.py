import pandas as pd

import hojae
from benchmarks.loopback.bybit import Bybit
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import serve
from hojae.trading.live.settings import HOSTS


def flashes(desk, minutes):
    """At so many minutes from now."""
    times = pd.Timestamp(desk.clock.true(), unit="ms", tz="UTC") + pd.to_timedelta(list(minutes), unit="min")
    return pd.DataFrame({"time": times, "title": [f"속보 {minute}" for minute in minutes], "body": ""})


def events():
    return " ".join(hojae.trade_history("events").event)


def test_a_lone_flash_at_midnight_is_known_minutes_later(desk):
    given, midnight = [], pd.Timestamp("2024-06-02", tz="UTC")
    flash = pd.DataFrame({"time": [midnight], "title": "속보", "body": ""})
    with serve(Coinness(flash, desk.clock.true)) as url:
        desk.script(0, uses_news=True, extend=lambda bars, news, extra: given.append(news))
        desk.start(coinness_url=url).next_close(21)
    assert given[0].known_at.tolist() == [midnight + pd.Timedelta(minutes=2)]


def test_extra_series_are_read_again_at_each_close(desk, tmp_path):
    given, path = [], tmp_path / "dominance.csv"
    path.write_text("time,dominance\n2024-06-01T03:00Z,50\n")
    desk.script(0, uses_extra=True, extend=lambda bars, news, extra: given.append(extra)).start(extra=path)
    path.write_text("time,dominance\n2024-06-01T04:30Z,51\n")
    desk.next_close()
    assert given[0].dominance.tolist() == [51]


def test_testnet_forecasts_from_the_real_markets_bars(desk, monkeypatch):
    real = Bybit(desk.account)
    with serve(real) as url:
        monkeypatch.setitem(HOSTS, "paper", url)
        monkeypatch.setitem(HOSTS, "testnet", desk.world.urls["url"])
        desk.script(0, 1).start(url=None).next_close()
    assert (len(desk.sent), real.orders) == (1, [])
    assert [any("kline" in asked.path for asked in host.asked) for host in (real, desk.bybit)] == [True, False]


def test_news_is_read_as_it_comes_and_saved_each_hour_and_at_the_end(desk):
    read = []
    with serve(Coinness(flashes(desk, [-5, 0.5, 1.5, 61]), desk.clock.true)) as url:
        desk.script(0, uses_news=True, read_ahead=lambda news: read.append(news.title.tolist()))
        path = desk.start(coinness_url=url).loop.journal.path.with_name("news.parquet")
        desk.after(60)
        desk.after(60)
        assert (read, len(pd.read_parquet(path))) == ([["속보 -5"], ["속보 0.5"], ["속보 1.5"]], 1)
        desk.next_close()
        desk.after(120)
        assert len(pd.read_parquet(path)) == 3
        desk.stop()
        assert len(pd.read_parquet(path)) == 4


def test_feeds_of_another_pace_than_the_runs_news_are_told(desk):
    fed = flashes(desk, range(-600, 0, 20))
    with serve(Coinness(fed, desk.clock.true)) as url:
        for minutes, is_told in ((30, False), (480, True)):
            news = pd.DataFrame({"known_at": flashes(desk, range(-50 * minutes, 0, minutes)).time})
            desk.script(0, uses_news=True, news=news).start(coinness_url=url)
            assert ("The run's news had 3 items a day, but the feeds have 74" in events()) == is_told


def test_a_run_that_ended_long_ago_says_what_it_lacks(desk, monkeypatch):
    monkeypatch.setattr("hojae.trading.live.inputs._NEWS_HISTORY", 86_400_000)
    desk.script(0, uses_news=True).clock.sleep(3 * 86_400)
    assert desk.start(max_silence=1000).outcome == "flat"
    assert "Catching up from 2024-06-01 04:00:00 UTC" in events()
    assert "News is fetched from 2024-06-03 04:00:01 UTC on" in events()
