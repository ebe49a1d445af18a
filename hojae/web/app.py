"""The routes."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hojae import __version__
from hojae.data.errors import InputError
from hojae.data.limits import LARGEST_REQUEST
from hojae.data.rendering import to_records
from hojae.data.text import one_line
from hojae.data.times import parse_moment
from hojae.inference.texts import Pair, is_blank
from hojae.retrieval.stories import Stories
from hojae.web import schema
from hojae.web.batcher import Batcher
from hojae.workflows.market import Market
from hojae.workflows.sentiment import Score, Sentiment

_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


def new_app(sentiment: Sentiment, stories: Stories | None, market: Market | None, hosts: Sequence[str]) -> FastAPI:
    """`hosts` are the names that it answers to, so that a web page cannot reach it under a name of its own."""
    app = FastAPI(
        title="hojae",
        version=__version__,
        docs_url=None,  # both of these load their scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={status: {"model": schema.Problem} for status in (404, 422)},
        exception_handlers={InputError: _refuse, RequestValidationError: _refuse},
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    app.mount("/page", StaticFiles(directory=_PAGE))
    scorer = Batcher(partial(_scores, sentiment))
    embedder = Batcher(stories.embed_queries) if stories else None

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/api/loaded", response_model=schema.Loaded)
    def loaded() -> Any:
        """What the server was started with."""
        return {"version": __version__, "news": stories and stories.span(), "bars": market and market.span()}

    @app.post("/api/score", response_model=schema.Scores)
    async def score(texts: schema.Texts) -> Any:
        """A score for each text, in order."""
        bodies = [""] * len(texts.titles) if texts.bodies is None else texts.bodies
        if len(bodies) != len(texts.titles):
            raise InputError(f"there are {len(texts.titles)} titles and {len(bodies)} bodies; give one body for each")
        pairs = list(zip(texts.titles, bodies, strict=True))
        if any(map(is_blank, pairs)):  # found now, or it would fail the requests that share its batch
            raise InputError("a text is empty; give a headline or a body")
        return {"scores": await scorer(pairs)}

    @app.post("/api/search", response_model=schema.Stories)
    async def search(asked: schema.Search) -> Any:
        """The most similar past news, with the candles around each if the server has bars."""
        if stories is None or embedder is None:
            raise HTTPException(404, "there is no news to search; start hojae serve with --index")
        as_of = None if asked.as_of is None else parse_moment("as_of", asked.as_of)
        (vector,) = [None] if asked.mode == "lexical" else await embedder([asked.query])

        def find() -> list[dict[str, Any]]:
            rows = to_records(stories.search(asked.query, as_of, asked.k, asked.mode, vector))
            return [row | market.around(row["known_at"], as_of) for row in rows] if market else rows

        return {"results": await asyncio.to_thread(find), "notes": stories.notes(as_of)}

    @app.get("/api/match", response_model=schema.Matches)
    def match(asked: Annotated[schema.Match, Query()]) -> Any:
        """The past charts most like the one at a time, what followed them, and their vote."""
        if market is None:
            raise HTTPException(404, "there are no bars to match; start hojae serve with --bars")
        return market.match(None if asked.at is None else parse_moment("at", asked.at), asked.k, with_candles=True)

    return app


def _scores(sentiment: Sentiment, pairs: list[Pair]) -> list[dict[str, Any]]:
    reading = sentiment.classifier.read(pairs, show=False)
    return [
        Score.of(probabilities)._asdict() | {"shortened": shortened, "uncovered": uncovered}
        for probabilities, shortened, uncovered in zip(*(column.tolist() for column in reading), strict=True)
    ]


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    """One line, as on the command line. FastAPI's own answer repeats the whole input."""
    detail = str(error)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        detail = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return JSONResponse({"detail": one_line(detail)[:500]}, 422)
