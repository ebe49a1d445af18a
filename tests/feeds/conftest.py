from contextlib import ExitStack

import pytest

from benchmarks.loopback.server import SimulatedClock, only_loopback, serve

NOW = 1_717_214_402_000  # 2024-06-01 04:00:02 UTC


@pytest.fixture(autouse=True)
def _only_loopback():
    with only_loopback():
        yield


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimulatedClock(NOW)
    monkeypatch.setattr("hojae.feeds.download.Clock", lambda: clock)
    monkeypatch.setattr("ccxt.Exchange.throttle", lambda *_: None)  # which sleeps by the real clock
    return clock


@pytest.fixture
def served(clock):
    """A function from a way of answering to the URL of a server that does so."""
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(serve(answer, clock.true))
