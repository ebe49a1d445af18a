"""TS2Vec beside the `ts2vec` package, and the as-of index beside faiss.

Both get the same crops, on which a step's cost depends. A first fit warms up; the timed one has new crops, as every
step of a real fit does. The peer encodes at the best of three batch sizes.
"""

import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import hojae
from benchmarks.harness import apart, data, peer_python, seconds
from hojae.retrieval.index import Index, ticks
from hojae.retrieval.settings import TS2VecSettings
from hojae.retrieval.vectors import unit
from hojae.retrieval.windows import chart_windows

WINDOW, LONG, LOOKBACK, VOTERS = 6, 1_000, 200, 30
# BIRP's sizes, and the defaults of the TS2Vec paper.
FITS = {"": {"width": 128, "batch_size": 16, "steps": 200}, "_long": {"width": 320, "batch_size": 8, "steps": 12}}
Cuts = dict[str, list[tuple[int, int, int]]]


def measure(scratch: Path) -> dict[str, Any]:
    parts = time_ts2vec(), time_index(scratch)
    return {name: parts[0][name] | parts[1][name] for name in ("ratios", "figures")}


def time_ts2vec() -> dict[str, Any]:
    bars = hojae.read_bars(data("bars/btcusdt-1h.parquet"))
    series = {
        "": chart_windows(bars[-20_000:], WINDOW).astype(np.float32),
        "_long": np.concatenate([chart_windows(bars[n * LONG :][:LONG], LONG) for n in range(48)]).astype(np.float32),
    }
    theirs, cuts = apart(_their_ts2vec, series)
    ours = apart(_our_ts2vec, series, cuts)
    ratios = {f"ts2vec_{name}": theirs[name] / ours[name] for name in ours}
    return {"ratios": ratios, "figures": {"hojae_seconds": ours, "ts2vec_seconds": theirs}}


def _their_ts2vec(series: dict[str, np.ndarray]) -> tuple[dict[str, float], Cuts]:
    import torch
    from ts2vec import ts2vec

    from hojae.training.machine import reusing_memory

    times, cuts = {}, {}
    with reusing_memory(torch.device("cpu")):  # lent, as in the other benchmarks
        for name, sizes in FITS.items():
            stack, steps = series[name], sizes["steps"]
            new = partial(ts2vec.TS2Vec, stack.shape[2], sizes["width"], device="cpu", batch_size=sizes["batch_size"])
            np.random.seed(0)
            with patch.object(ts2vec, "take_per_row", wraps=ts2vec.take_per_row) as cropping:
                (model := new()).fit(stack, n_iters=steps)
                times[f"fit{name}"] = seconds(partial(new().fit, stack, n_iters=steps))
            crops = [(int(call.args[1][0]), call.args[2]) for call in cropping.call_args_list]
            cuts[name] = [
                (second - first, shared := first + length - second, other - shared)
                for (first, length), (second, other) in zip(crops[::2], crops[1::2], strict=True)
            ]
            whole = {"data": stack, "encoding_window": "full_series"}
            batches = (2, 8, 24) if name else (128, 512, 2_048)
            times[f"encode{name}"] = min(seconds(partial(model.encode, **whole, batch_size=n), 3) for n in batches)
        causal = {"data": stack[:1], "causal": True, "sliding_length": 1, "sliding_padding": LOOKBACK}
        times["encode_steps"] = min(seconds(partial(model.encode, **causal, batch_size=n)) for n in (8, 32, 128))
    return times, cuts


def _our_ts2vec(series: dict[str, np.ndarray], cuts: Cuts) -> dict[str, float]:
    from hojae.retrieval.ts2vec import fit

    times = {}
    for name, sizes in FITS.items():
        fitting = partial(fit.fit_ts2vec, series[name], TS2VecSettings(**sizes))
        with patch.object(fit, "draw_cut", side_effect=cuts[name]):
            encoder = fitting()
            times[f"fit{name}"] = seconds(fitting)
        times[f"encode{name}"] = seconds(partial(encoder.embed, series[name]), 3)
    return times | {"encode_steps": seconds(partial(encoder.embed_steps, series[name][0], LOOKBACK), 3)}


def time_index(scratch: Path) -> dict[str, Any]:
    from hojae.retrieval.ts2vec.fit import fit_ts2vec

    bars = hojae.read_bars(data("bars/btcusdt-1h.parquet"))[-20_000 - WINDOW + 1 :]
    windows = chart_windows(bars, WINDOW)
    vectors = unit(fit_ts2vec(windows, TS2VecSettings(**FITS[""])).embed(windows))
    np.save(scratch / "vectors.npy", vectors)
    script = [peer_python("faiss-cpu", "numpy"), Path(__file__).with_name("faiss_flat.py"), scratch / "vectors.npy"]
    faiss = json.loads(subprocess.check_output([*script, str(WINDOW), str(VOTERS)]))

    ends = bars.time.array[WINDOW - 1 :] + pd.Timedelta(hours=1)
    ours = apart(_own_past, pd.DataFrame({"start": bars.time.array[: len(vectors)], "known_at": ends}), vectors)
    ratio = min(run["seconds"] for run in faiss.values()) / ours["seconds"]
    return {"ratios": {"faiss": ratio}, "figures": {"index": ours, "faiss": faiss, "million_seconds": apart(_million)}}


def _own_past(items: pd.DataFrame, vectors: np.ndarray) -> dict[str, float]:
    def search() -> np.ndarray:
        return Index.of(items, vectors, "").search(vectors, ticks(items.known_at), VOTERS, starts=ticks(items.start))[0]

    return {"complete": float((search() >= 0).all(1).mean()), "seconds": seconds(search, 2)}


def _million() -> dict[str, float]:
    """The median search of a million real headlines, repeated, under random vectors. The query is embedded already."""
    from hojae.retrieval.lexicon import Lexicon
    from hojae.retrieval.stories import Stories

    count, width, random = 1_000_000, 384, np.random.default_rng(0)
    titles = hojae.read_news(data("news/korean.parquet")).title.sample(count, replace=True, random_state=0)
    known_at = pd.date_range("2015-01-01", periods=count, freq="5min", tz="UTC")
    items = pd.DataFrame({"title": titles.array, "known_at": known_at})
    index = Index.of(items, random.integers(-353, 354, (count, width), np.int16), "")
    stories, vector = Stories(index, Lexicon.of(items.title), {}), unit(random.normal(size=(1, width)))[0]
    return {
        mode: float(
            np.median([seconds(partial(stories.search, title, None, 10, mode, vector)) for title in titles[:21]])
        )
        for mode in ("dense", "lexical", "hybrid")
    }
