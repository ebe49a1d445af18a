import pandas as pd
import pytest

import hojae
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import Reply

NOW = pd.Timestamp("2024-06-01 04:00:02", tz="UTC")
LAG = pd.Timedelta(minutes=2)


def flashes(minutes):
    times = NOW + pd.to_timedelta(sorted(minutes), unit="min")
    return pd.DataFrame({"time": times, "title": [f"속보 {n}" for n in range(len(times))], "body": "본문"})


def rss(*items, encoding="utf-8"):
    xml = f'<?xml version="1.0" encoding="{encoding}"?><rss version="2.0"><channel><title>t</title>'
    xml += "".join(f"<item>{item}</item>" for item in items) + "</channel></rss>"
    return Reply(xml.encode("cp949" if encoding == "euc-kr" else encoding))


def item(title, date):
    return f"<title>{title}</title><guid>{title}</guid><pubDate>{date}</pubDate>"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "news.parquet"


@pytest.mark.parametrize("inclusive", [False, True])
def test_every_flash_comes_once_though_many_share_a_time(served, clock, out, inclusive):
    news = flashes([*range(-300, 0, 2), *[-101] * 45, *[-41] * 3])
    report = hojae.download("news", out, url=served(Coinness(news, clock.true, inclusive)))
    read = hojae.read_news(out).sort_values(["time", "title"])
    assert read[["time", "title"]].values.tolist() == news.sort_values(["time", "title"]).values[:, :2].tolist()
    assert (read.known_at == read.time + LAG).all()
    assert report["gaps"] == []
    assert list(pd.read_parquet(out)) == ["time", "known_at", "title", "body", "source", "id", "url"]  # no votes


def test_flashes_that_paging_cannot_reach_are_reported(served, clock, out):
    report = hojae.download("news", out, url=served(Coinness(flashes([-90, *[-60] * 25, -30]), clock.true, most=20)))
    assert report["rows"] == 22
    assert report["gaps"] == ["coinness: perhaps some flashes of 2024-06-01 03:00:02 UTC"]


def test_a_broken_download_resumes_and_older_history_can_be_added(served, clock, out):
    news, asked = flashes(range(-6000, 600, 20)), []
    coinness = Coinness(news, clock.true)

    def answer(request):
        asked.append(request)
        return Reply(b"", 503) if len(asked) in (4, 5) else coinness(request)

    url = served(answer)
    with pytest.raises(ConnectionError, match="answered 503; what was fetched is kept"):
        hojae.download("news", out, url=url, start="2024-05-30", retries=1)
    assert len(pd.read_parquet(out)) == 58
    clock.sleep(3600)
    hojae.download("news", out, url=url, start="2024-05-01")
    read = hojae.read_news(out)
    assert read.title.tolist() == news.title[:304].tolist()
    assert (read.known_at == read.time + LAG).all()
    asked.clear()
    assert hojae.download("news", out, url=url)["added"] == 0
    assert len(asked) == 1


def test_history_behind_an_empty_page_is_asked_for_again(served, clock, out):
    coinness, pages = Coinness(flashes(range(-100, 0)), clock.true), iter(range(99))
    url = served(lambda request: Reply([]) if next(pages) == 2 else coinness(request))
    assert [hojae.download("news", out, url=url, start="2024-06-01")["rows"] for _ in range(2)] == [39, 100]


def test_a_followed_feed_keeps_received_times_but_not_after_an_outage(served, clock, out, monkeypatch):
    coinness, sleep = Coinness(flashes([-5, 0.5, 20, 41.5]), clock.true), clock.sleep

    def minutes():
        return (clock.true() - NOW.value // 10**6) / 60_000

    def sleep_until_interrupted(seconds):
        sleep(seconds if seconds >= 60 else 0)
        if minutes() > 45:
            raise KeyboardInterrupt

    monkeypatch.setattr(clock, "sleep", sleep_until_interrupted)
    url = served(lambda request: None if 10 < minutes() < 40 else coinness(request))
    hojae.download("news", out, url=url, follow=60, retries=0)
    assert ((hojae.read_news(out).known_at - NOW) / pd.Timedelta(minutes=1)).tolist() == [-3, 1, 22, 42]


FLASH = {"id": 1, "title": "속보", "content": None, "publishAt": "2024-06-01T12:00:00.000+09:00"}


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (b"<html></html>", "not JSON"),
        ({"data": [FLASH]}, "not a list"),
        ([{"id": 1, "headline": "속보"}], "has no title"),
        ([FLASH | {"publishAt": "2024-06-01T12:00:00"}], "no time with a zone"),
        ([FLASH], "no longer pages"),
    ],
)
def test_a_changed_reply_is_one_clear_error(served, out, reply, problem):
    with pytest.raises(hojae.InputError, match=f"unofficial API has changed: .*{problem}"):
        hojae.download("news", out, url=served(lambda request: Reply(reply)))


def test_feeds_give_plain_text_and_times_in_utc(served, out):
    body = "<description><![CDATA[<p>첫째 &amp; <b>둘째</b></p><script>x()</script><p>셋째</p>]]></description>"
    feeds = {
        "/rss": rss(
            item("똠 코인 &amp; BTC", "Sat, 01 Jun 2024 09:00:00 KST") + body,
            item("시간대 없음", "2024-06-01 10:00:00"),
            item("미래", "Sat, 01 Jun 2024 12:00:00 GMT"),
            "<title>날짜 없음</title>",
            encoding="euc-kr",
        ),
        "/atom": Reply(
            b'<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>a</id><title>1 &lt; 2</title>'
            b"<published>2024-06-01T02:00:00Z</published><updated>2024-06-01T03:00:00Z</updated></entry></feed>"
        ),
    }
    url = served(lambda request: feeds[request.path])
    options = {"feeds": [f"{url}/rss?token=hidden", f"{url}/atom"], "tz": "Asia/Seoul"}
    hojae.download("news", out, **options)
    assert hojae.download("news", out, **options)["added"] == 0
    read = hojae.read_news(out)
    assert read.title.tolist() == ["똠 코인 & BTC", "시간대 없음", "1 < 2", "미래", "날짜 없음"]
    assert read.body[0] == "첫째 & 둘째\n셋째"
    assert read.known_at.dt.strftime("%T").tolist() == ["00:02:00", "01:02:00", "03:00:00", "04:00:02", "04:00:02"]
    assert b"hidden" not in out.read_bytes()


def test_a_feed_that_has_moved_on_leaves_a_gap(served, clock, out):
    replies = [rss(item("하나", "2024-06-01T03:00:00Z")), rss(item("둘", "2024-06-02T03:00:00Z"))]
    feeds = [served(lambda request: replies.pop(0))]
    hojae.download("news", out, feeds=feeds)
    clock.sleep(86_400)
    [gap] = hojae.download("news", out, feeds=feeds)["gaps"]
    assert gap.endswith("2024-06-01 04:00:02 UTC to 2024-06-02 03:00:00 UTC")


def test_retry_after_is_obeyed(served, clock, out):
    replies = [Reply(b"", 429, (("Retry-After", "45"),)), rss(item("하나", "2024-06-01T03:00:00Z"))]
    before = clock.true()
    assert hojae.download("news", out, feeds=[served(lambda request: replies.pop(0))])["rows"] == 1
    assert clock.true() - before >= 45_000


@pytest.mark.parametrize(("reply", "message"), [(Reply(b"<html></html>"), "no RSS or Atom"), (Reply(b"", 404), "404")])
def test_a_page_that_is_no_feed_is_refused(served, out, command, reply, message):
    assert message in command(f"download news --feed {served(lambda request: reply)} --out {out}", status=2)


def test_a_path_is_no_feed(out):
    with pytest.raises(hojae.InputError, match="neither coinness nor"):
        hojae.download("news", out, feeds=["feed.xml"])
