"""Upbit's prices and bars, in won."""

import pandas as pd

from benchmarks.loopback.server import Answer, Reply, Request, SimulatedClock

_NAMES = ["opening_price", "high_price", "low_price", "trade_price", "candle_acc_trade_volume"]


def upbit(bars: pd.DataFrame, clock: SimulatedClock) -> Answer:
    """A page holds the newest 200 bars at most before `to`, however far back that reaches."""
    candles = f"/v1/candles/minutes/{bars.time.diff().min() // pd.Timedelta(minutes=1)}"

    def answer(request: Request) -> Reply:
        now = pd.Timestamp(clock.true(), unit="ms", tz="UTC")
        if request.path == "/v1/market/all":
            return Reply([{"market": "KRW-BTC"}])
        if request.path == "/v1/ticker":
            return Reply([{"market": "KRW-BTC", "trade_price": bars.open[bars.time <= now].iloc[-1]}])
        if request.path != candles:
            return Reply({"error": {"name": 404, "message": "Code not found"}}, 404)
        before = bars[bars.time < min(pd.Timestamp(request.values["to"]), now)]
        page = before.tail(min(int(request.values["count"]), 200))[::-1]
        table = page.iloc[:, 1:].set_axis(_NAMES, axis=1).assign(candle_date_time_utc=page.time.dt.strftime("%FT%T"))
        return Reply(table.to_dict("records"))

    return answer
