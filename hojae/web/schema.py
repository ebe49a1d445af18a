"""What the API takes and gives. The OpenAPI schema is made from these."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hojae.data.limits import MOST_REQUEST_RESULTS, MOST_REQUEST_TEXTS

MOMENT = "ISO 8601; UTC unless it has an offset."
Share = Annotated[float, Field(ge=0, le=1)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `as_of` would silently show the future


class Texts(Request):
    titles: list[str] = Field(min_length=1, max_length=MOST_REQUEST_TEXTS)
    bodies: list[str] | None = Field(None, max_length=MOST_REQUEST_TEXTS, description="One for each title.")


class Search(Request):
    query: str
    as_of: str | None = Field(None, description=f"Show only what was known by then. {MOMENT}")
    k: int = Field(10, ge=1, le=MOST_REQUEST_RESULTS)
    mode: Literal["hybrid", "dense", "lexical"] = "hybrid"


class Match(Request):
    at: str | None = Field(None, description=f"By default, the last bar's end. {MOMENT}")
    k: int = Field(10, ge=1, le=MOST_REQUEST_RESULTS)


class Score(BaseModel):
    label: Literal["bullish", "bearish", "neutral"]
    bullish: Share
    bearish: Share
    neutral: Share
    score: float = Field(description="Bullish minus bearish.")
    shortened: bool = Field(description="The text was read in part.")
    uncovered: bool = Field(description="Much of it is outside the model's vocabulary, so the score means little.")


class Scores(BaseModel):
    scores: list[Score]


class Candle(BaseModel):
    time: datetime = Field(description="Its open.")
    open: float
    high: float
    low: float
    close: float


class Story(BaseModel):
    time: datetime
    title: str
    body: str
    source: str
    known_at: datetime
    relevance: float = Field(description="What the results are ranked by.")
    similarity: float | None = Field(description="The cosine of the embeddings; null in lexical mode.")
    candles: list[Candle] = []
    change: float | None = Field(None, description="From the first open after `known_at` to the last close shown.")


class Stories(BaseModel):
    results: list[Story]
    notes: list[str]


class Chart(BaseModel):
    start: datetime
    end: datetime
    candles: list[Candle]


class PastChart(Chart):
    """Its candles run on past `end`, but never past the time that was asked for."""

    distance: float
    label: Literal["long", "short", "hold"]
    next_return: float


class Vote(BaseModel):
    long: Share
    short: Share
    hold: Share
    next_return: float = Field(description="The mean.")


class VoteWithIntervals(Vote):
    long_interval: tuple[Share, Share]
    short_interval: tuple[Share, Share]
    hold_interval: tuple[Share, Share]


class Matches(Chart):
    vote: VoteWithIntervals
    usual: Vote = Field(description="The same over every bar whose outcome was known.")
    matches: list[PastChart]
    ranker: str
    period: str
    barrier: float
    notes: list[str]


class Span(BaseModel):
    count: int
    first: datetime
    last: datetime


class Bars(Span):
    symbol: str | None
    simulated: bool
    candle: str = Field(description="The length of a candle beside a story.")


class Loaded(BaseModel):
    version: str
    news: Span | None
    bars: Bars | None


class Problem(BaseModel):
    detail: str
