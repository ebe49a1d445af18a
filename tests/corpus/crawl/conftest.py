"""Two sites on loopback, and a crawl of the first."""

import pandas as pd
import pytest

import hojae
from hojae.corpus.crawl import schedule
from hojae.data.storage import check_intact
from tests.corpus.site import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server
        server.shutdown()


@pytest.fixture
def other():
    with Site() as server:
        yield server
        server.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def crawl(site, out, monkeypatch):
    """Crawl from these paths or URLs, after forgetting what the site was asked before."""
    monkeypatch.setattr(schedule, "_LEAST_BACKOFF", 0.01)

    def run(*seeds, **settings):
        site.asked.clear()
        urls = [site.url + seed if seed.startswith("/") else seed for seed in seeds or ["/"]]
        return hojae.crawl(urls, out, **{"delay": 0} | settings)

    return run


@pytest.fixture
def rows(site, out):
    """The pages kept, by path."""

    def read():
        names = [name for name in check_intact(out, "crawl", "*.parquet")["files"] if name.endswith(".parquet")]
        frame = pd.concat(pd.read_parquet(out / name) for name in names)
        assert frame.url.is_unique
        return frame.set_index(frame.url.str.removeprefix(site.url).rename(None))

    return read
