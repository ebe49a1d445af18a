"""Binance's clock, prices, bars and funding, for spot and for the perpetual."""

import pandas as pd

from benchmarks.loopback.server import Answer, Reply, Request, SimulatedClock

MARKET = {"symbol": "BTCUSDT", "status": "TRADING", "baseAsset": "BTC", "quoteAsset": "USDT"}


def describe(path: str, listed: int = 0) -> dict:
    """The reply to a request for exchangeInfo."""
    filters = [
        {"filterType": "PRICE_FILTER", "minPrice": "0.1", "maxPrice": "1000000", "tickSize": "0.1"},
        {"filterType": "LOT_SIZE", "minQty": "0.001", "maxQty": "1000", "stepSize": "0.001"},
    ]
    perpetual = {"contractType": "PERPETUAL", "marginAsset": "USDT", "onboardDate": listed}
    return {"symbols": [MARKET | {"filters": filters} | (perpetual if path.startswith("/fapi/v1") else {})]}


def binance(bars: pd.DataFrame, clock: SimulatedClock, funding: pd.DataFrame | None = None) -> Answer:
    """Lists are oldest first, and of a span that is too long they hold the oldest."""
    rows = [[time, *map(str, row)] for time, row in zip(_moments(bars), bars.values[:, 1:], strict=True)]
    rates = [] if funding is None else list(zip(_moments(funding), funding.rate, strict=True))

    def answer(request: Request) -> Reply:
        query, action, now = request.values, request.path.rpartition("/")[2], clock.true()
        if action == "time":
            return Reply({"serverTime": now})
        if action == "exchangeInfo":
            return Reply(describe(request.path, rows[0][0]))
        if action == "24hr":
            return Reply({"symbol": "BTCUSDT", "lastPrice": next(row[1] for row in reversed(rows) if row[0] <= now)})
        span = range(int(query["startTime"]), min(int(query["endTime"]), now) + 1)
        if action == "klines":
            return Reply([row for row in rows if row[0] in span][: int(query["limit"])])
        listed = [
            {"symbol": "BTCUSDT", "fundingTime": at, "fundingRate": str(rate)} for at, rate in rates if at in span
        ]
        return Reply(listed[: int(query["limit"])])

    return answer


def _moments(table: pd.DataFrame) -> list[int]:
    return table.time.to_numpy("datetime64[ms]").astype(int).tolist()
