"""The least that the order-book jobs take in plain code. Each imports only what it uses, since start-up is timed."""

import gzip
import json
from bisect import insort
from typing import Any


def rebuild(path: str) -> Any:
    import pandas as pd

    rows, sizes, prices = [], {"a": {}, "b": {}}, {"a": [], "b": []}
    with gzip.open(path, "rt") as lines:
        for line in lines:
            stamp, text = line.split(" ", 1)
            message = json.loads(text)
            if "lastUpdateId" in message:
                sizes, prices = {"a": {}, "b": {}}, {"a": [], "b": []}
                changes = {"a": message["asks"], "b": message["bids"]}
            elif (changes := message["data"]).get("e") != "depthUpdate":
                continue
            row = [int(stamp)]
            for side, held in sizes.items():
                for price, size in changes[side]:
                    price, size = float(price), float(size)
                    if size:
                        if price not in held:
                            insort(prices[side], price)
                        held[price] = size
                    elif held.pop(price, None):
                        prices[side].remove(price)
                for price in prices[side][:10] if side == "a" else prices[side][:-11:-1]:
                    row += price, held[price]
            rows.append(row)
    return pd.DataFrame(rows)


def mlp(inputs: int, hidden: tuple[int, int] = (32, 32), outputs: int = 16) -> Any:
    from torch import nn

    layers = nn.Linear(inputs, hidden[0]), nn.ReLU(), nn.Linear(*hidden), nn.ReLU(), nn.Linear(hidden[1], outputs)
    return nn.Sequential(*layers)


def fit_models(path: str) -> None:
    import numpy as np
    import torch
    import xgboost
    from torch.nn import functional

    ready = dict(np.load(path))
    rows, classes, changes = (torch.from_numpy(ready[f"train_{part}"]) for part in ("rows", "classes", "changes"))
    network = mlp(rows.shape[1])
    optimizer = torch.optim.AdamW(network.parameters(), 0.002, fused=True)
    for batch in torch.randint(len(rows), (max(300, 2 * len(rows) // 256), 256)):
        outputs = network(rows[batch]).view(-1, 4)
        loss = functional.cross_entropy(outputs[:, :3], classes[batch].flatten().long())
        optimizer.zero_grad()
        (loss + functional.mse_loss(outputs[:, 3], changes[batch].flatten())).backward()
        optimizer.step()
    with torch.no_grad():
        network(torch.from_numpy(ready["test_rows"]))

    trees = {"learning_rate": 0.08, "max_depth": 3, "min_child_weight": 200, "colsample_bynode": 0.5, "max_bin": 64}
    tasks = {"classes": {"objective": "multi:softprob", "num_class": 3, "min_child_weight": 30}, "changes": {}}
    step = -(-len(rows) // 200_000)
    for target, task in tasks.items():
        for horizon in range(4):
            train, held = (
                xgboost.DMatrix(ready[f"{part}_rows"][::every, 40:], ready[f"{part}_{target}"][::every, horizon])
                for part, every in (("train", step), ("validation", 1))
            )
            stopping = {"evals": [(held, "held")], "early_stopping_rounds": 15, "verbose_eval": False}
            xgboost.train(trees | task, train, 200, **stopping).inplace_predict(ready["test_rows"][:, 40:])


def predict(network: Any, path: str) -> Any:
    import pandas as pd
    import torch

    with torch.inference_mode():
        rows = torch.from_numpy(pd.read_parquet(path).drop(columns="time").to_numpy("float32"))
        return pd.DataFrame(network(rows).numpy())


def one_by_one(network: Any, ticks: Any) -> None:
    import torch

    torch.set_num_threads(1)  # at this size, a second only slows it
    with torch.inference_mode():
        for tick in ticks:
            network(torch.from_numpy(tick).float()).view(4, 4)[:, :3].softmax(1).numpy()


def descend(path: str, steps: int) -> None:
    import pandas as pd
    import torch

    pd.read_parquet(path)
    torch.set_num_threads(1)
    network, states = mlp(50, (64, 32), 6), torch.randn(1_024, 50)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        network(states).log_softmax(1)[:, 0].mean().backward()
        optimizer.step()
