"""Running again, after an end, a stop or a change to the folder."""

import signal
import subprocess
import sys
import threading

import pytest

import hojae
from hojae.corpus.crawl import output
from tests.corpus.crawl.served import ROBOTS, moved, page, rss
from tests.corpus.site import Reply


def test_a_rerun_fetches_only_seeds_news_and_temporary_failures(site, crawl, rows):
    site.pages = {"/": moved("/home"), "/home": page("/rss", "/gone", "/down"), "/down": Reply(status=502)}
    site.pages |= {"/rss": rss("/a"), "/a": page()}
    crawl(retries=0)
    site.pages |= {"/home": page("/c"), "/rss": rss("/b", "/a"), **dict.fromkeys(["/b", "/c", "/down"], page())}
    assert crawl()["new_pages"] == 3
    assert sorted(site.asked) == ["/", "/b", "/c", "/down", "/home", ROBOTS, "/rss"]
    assert len(rows()) == 5


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_crawl_resumes_and_a_running_one_keeps_its_folder(site, crawl, rows, out, stop):
    reached, release = threading.Event(), threading.Event()
    site.pages = {"/": page("/a", "/b", "/c"), "/a": page(), "/c": page()}
    site.pages["/b"] = [lambda: (reached.set(), release.wait(60), page())[2], page()]
    command = [sys.executable, "-m", "hojae", "corpus", "crawl", site.url, "--out", out, "--delay", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert reached.wait(60)
            with pytest.raises(hojae.InputError, match="another crawl is writing"):
                crawl()
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    release.set()
    crawl()
    assert site.asked == [ROBOTS, "/b", "/c"]
    assert list(rows().index) == ["/", "/a", "/b", "/c"]


def test_a_stop_while_saving_neither_loses_nor_repeats(site, crawl, rows, out, monkeypatch):
    site.pages = {"/": page()}
    with monkeypatch.context() as patch:
        patch.setattr(output.Frontier, "mark_saved", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            crawl()
    (out / "pages-00000.parquet").unlink()
    crawl()
    assert list(rows().index) == ["/"]


@pytest.mark.parametrize("name", ["report.json", "pages-00000.parquet", "pages-00001.parquet", "crawl.sqlite"])
def test_a_users_file_is_never_replaced(site, crawl, out, name):
    site.pages = {"/": page()}
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(hojae.InputError, match="did not write"):
        crawl()
    (out / name).unlink()
    crawl()
    (out / name).write_text("mine")
    with pytest.raises(hojae.InputError, match=name):
        crawl()
    assert site.asked == []
    assert (out / name).read_text() == "mine"
