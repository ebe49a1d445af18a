"""vectorbt's side of `trading`, run in an environment of its own: the file of bars and signals in, JSON out."""

import json
import sys
import time

import numpy as np
import vectorbt as vbt

case = dict(np.load(sys.argv[1]))
enter, keep = case["enter"], case["keep"]
signals = {"entries": enter > 0, "exits": keep <= 0, "short_entries": enter < 0, "short_exits": keep >= 0}
rules = {name: float(case[name]) for name in ("fees", "slippage", "sl_stop", "tp_stop", "init_cash")}
prices = {name: case[name] for name in ("open", "high", "low", "close")}

orders, results = [], []
for _ in range(6):  # the first compiles
    started = time.perf_counter()
    portfolio = vbt.Portfolio.from_signals(
        **prices, **signals, **rules, price=case["open"], stop_entry_price="price", engine="numba"
    )
    orders.append(time.perf_counter() - started)
    equity, trades = portfolio.value(), portfolio.trades.records_arr
    results.append(time.perf_counter() - started)
print(json.dumps({"seconds": min(results), "orders_alone": min(orders), "trades": len(trades)}))
