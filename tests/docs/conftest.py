"""A folder in which the manual's examples run as written: less training, and stand-ins for all that is outside."""

import shutil
import socket
import sys
import threading
from contextlib import ExitStack

import pytest
import uvicorn

import hojae
from benchmarks.loopback.account import Account
from benchmarks.loopback.binance_book import binance_book
from benchmarks.loopback.bybit import Bybit
from benchmarks.loopback.coinness import Coinness
from benchmarks.loopback.server import Reply, SimulatedClock, only_loopback, serve
from hojae.feeds.exchange import SETTLED
from hojae.feeds.store import to_moment
from hojae.finetune.settings import DEFAULT_BASE
from tests.docs.samples import NOW, Samples, merged
from tests.feeds.test_market import upbit

SHORTER = {
    "pretrain_encoder": {"steps": 2, "batch_size": 2},
    "finetune_classifier": {"epochs": 1},
    "distill": {"steps": 2},
    "tune_embedder": {"epochs": 1},
    "match": {"epochs": 1},
    "execute": {"updates": 1, "seeds": 1},
}
FEED = "<rss version='2.0'><channel><item><link>{}/0.html</link></item></channel></rss>"
SITEMAP = "<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'><url><loc>{}/1.html</loc></url></urlset>"


@pytest.fixture(scope="package")
def samples():
    return Samples()


@pytest.fixture(scope="package")
def users_files(samples, pretrained, classifier, tmp_path_factory, pytestconfig):
    """A folder under a hub id's name is loaded in its place."""
    samples.write(folder := tmp_path_factory.mktemp("files"))
    shutil.copytree(pytestconfig.rootpath / "configs", folder / "configs")
    for name in (DEFAULT_BASE, "FacebookAI/xlm-roberta-base"):
        shutil.copytree(pretrained("bert"), folder / name)
    shutil.copytree(classifier, folder / "someone/model")
    return folder


@pytest.fixture(scope="package")
def results(users_files, corpus, pretrained, classifier, tmp_path_factory):
    """What a page may take for granted from the stages before its own."""
    folder = tmp_path_factory.mktemp("results")
    for name, result in {"corpus": corpus, "encoder": pretrained("bert"), "classifier": classifier}.items():
        shutil.copytree(result, folder / name)
    hojae.forecast(users_files / "btc-1h.csv", folder / "run", model="linear")
    return folder


@pytest.fixture
def wrap(monkeypatch):
    """Put `wrapper(function, ...)` in the place of one of hojae's functions, for Python and the command alike."""

    def put(name, wrapper):
        function = getattr(hojae, name)
        monkeypatch.setattr(sys.modules[function.__module__], name, lambda *a, **k: wrapper(function, *a, **k))

    return put


@pytest.fixture
def shorter(wrap, samples, classifier, monkeypatch):
    for name, less in SHORTER.items():
        wrap(name, lambda function, *arguments, less=less, **options: function(*arguments, **options | less))

    def study(function, book, **options):
        hojae.read_book(book)  # the stand-in's price never moves, so there is nothing in it to study
        return function(samples.book, **options | {"steps": 2})

    wrap("book", study)
    monkeypatch.setattr("hojae.workflows.default_model.default_model", lambda: classifier)


@pytest.fixture
def page_url(wrap, monkeypatch):
    """Where `serve` listens. It returns at once, and the server runs until the next one or the end of the test."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    servers, started, run = [], threading.Event(), uvicorn.Server.run

    def run_in_sight(server, sockets):
        servers.append((server, threading.current_thread()))
        started.set()
        run(server, sockets)

    def stop():
        for server, thread in servers:
            server.should_exit = True
            thread.join()

    def start(function, **options):
        stop()
        started.clear()
        (thread := threading.Thread(target=function, kwargs=options | {"port": port}, daemon=True)).start()
        while not started.wait(0.1):
            assert thread.is_alive()

    monkeypatch.setattr(uvicorn.Server, "run", run_in_sight)
    wrap("serve", start)
    yield f"http://127.0.0.1:{port}"
    stop()


@pytest.fixture
def outside(wrap, samples, page_url, monkeypatch, tmp_path):
    """Web sites, exchanges and the news feed on loopback, at the time NOW. Nothing else can be reached."""
    clock = SimulatedClock(to_moment(NOW) + SETTLED)
    for module in ("feeds.download", "trading.live.connection", "trading.live.status"):
        monkeypatch.setattr(f"hojae.{module}.Clock", lambda: clock)
    monkeypatch.setattr("ccxt.Exchange.throttle", lambda *_: None)
    monkeypatch.setenv("HOJAE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HOJAE_ALERTS", "")

    def answer(request):
        pages = {f"/{number}.html": html for number, html in enumerate(samples.pages)}
        pages |= {"/": samples.pages[2], "/rss.xml": FEED.format(site), "/sitemap.xml": SITEMAP.format(site)}
        found = request.path in pages
        return Reply(pages.get(request.path, "").encode(), 200 if found else 404, (("Content-Type", "text/html"),))

    def crawl(function, seeds, *arguments, **options):
        seeds = [f"{site}/{seed.split('/', 3)[3]}" for seed in seeds]
        return function(seeds, *arguments, **options | {"delay": 0})

    def download(function, kind, out, **options):
        if kind == "book":
            return function(kind, out, **options | {"url": stream.url, "symbol": "BTC/USDT", "seconds": 0.5})
        source = "coinness" if kind == "news" else options.get("exchange", "bybit")
        return function(kind, out, **options | {"url": urls[source]})

    def trade(function, run, **options):
        return function(run, **options | {"once": True, "url": urls["bybit"], "coinness_url": urls["coinness"]})

    stand_ins = {
        "bybit": Bybit(Account(samples.minutes, samples.funding, clock.true, 10_000)),
        "coinness": Coinness(samples.news, clock.true),
        "upbit": upbit(merged(samples.minutes, "h"), clock),
    }
    with ExitStack() as stack:
        stream, site = stack.enter_context(binance_book()), stack.enter_context(serve(answer))
        urls = {name: stack.enter_context(serve(stand_in, clock.true)) for name, stand_in in stand_ins.items()}
        stack.enter_context(only_loopback(stream.url, page_url))
        for wrapper in (crawl, download, trade):
            wrap(wrapper.__name__, wrapper)
        yield
