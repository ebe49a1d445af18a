"""`hojae serve`."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hojae.data.errors import InputError, check_extra, check_range
from hojae.data.formats import Source
from hojae.data.labels import LabelMap
from hojae.data.storage import PathLike
from hojae.data.terminal import say
from hojae.retrieval.stories import Stories
from hojae.workflows.market import Market
from hojae.workflows.sentiment import Sentiment


def serve(
    *,
    index: PathLike | None = None,
    bars: Source | None = None,
    model: PathLike | Sentiment | None = None,
    model_labels: LabelMap | None = None,
    embedder: PathLike | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    ready: Callable[[str], object] = lambda url: say(f"Serving at {url}"),
    **options: Any,
) -> None:
    """Serve the page and the API until interrupted. `ready` is given the address; port 0 is any free one.

    `index` is a folder from `index_news`, and `model` a classifier; `model_labels` goes to `Sentiment.load`.
    `options` are those of `match`: ranker and so on.
    """
    check_extra("serve", "fastapi", "uvicorn")
    import uvicorn

    from hojae.web.app import new_app

    with _listen(host, port) as listener:  # first, so that a port in use is told before the models load
        stories = None if index is None else Stories.load(index, embedder)
        market = None if bars is None else Market(bars, stories, **options)
        sentiment = Sentiment.load(model, labels=model_labels)
        _warm_up(sentiment, stories, market)
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        is_local = ipaddress.ip_address(address).is_loopback
        app = new_app(sentiment, stories, market, ["localhost", name, host] if is_local else ["*"])
        if not is_local:
            say(f"Whoever can reach {name} can use this server and read its news; it asks for no password")
        ready(f"http://{name}:{port}")
        config = uvicorn.Config(app, log_config=None, log_level="warning", timeout_keep_alive=75)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _warm_up(sentiment: Sentiment, stories: Stories | None, market: Market | None) -> None:
    """So that no request waits for a network or a search to be compiled."""
    sentiment.classifier.prepared.warm_up()
    if stories:
        stories.search("warm-up")
    if market:
        with suppress(InputError):  # too few bars for a match still give candles
            market.match()


def _listen(host: str, port: int) -> socket.socket:
    check_range("port", port, 0, below=2**16)
    if not host:  # which the system takes for every address
        raise InputError("host is empty; name an address, such as 127.0.0.1")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another --port") from None
    # Without this, which each connection inherits, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
