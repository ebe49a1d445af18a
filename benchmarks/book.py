"""Training and tick-by-tick forecasts on the real BTC book, beside the same networks in plain torch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import book_peers
from benchmarks.harness import data, seconds
from hojae.data.books import Book
from hojae.data.depth import level_columns
from hojae.trading.book import fitting
from hojae.trading.book.labels import Gauges, classes_of, outcomes
from hojae.trading.book.model import Model, Prepared
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.ticks import Splits, Ticks
from hojae.trading.networks.fitting import repeatable
from hojae.trading.networks.shape import NETWORKS

_BOOK = "books/btcusd-perp-book.parquet"
_STEPS = {"dlstm": 15, "deeplob": 3}
_TICKS = 50


def measure(scratch: Path) -> dict[str, Any]:
    times, book = {}, Book(data(_BOOK))
    ticks = book.whole()[level_columns(10)].to_numpy()[: 100 + _TICKS].copy()
    scaled = prepared(book)[1]
    for size, width in (("", 0), ("_32", 32)):
        for name in _STEPS:
            model, *rest = prepared(book, model=name, width=width, task="movement", horizons=20, inputs="relative")
            times[f"{name}{size}_train"] = _training(model, *rest)
            times[f"{name}{size}_stream"] = _streaming(model, book_peers.twin(name, model.network), ticks)
    for name in (name for name in NETWORKS if name not in _STEPS):
        model = Model(name, scaled.ticks.layout, scaled.gauges)
        times[f"{name}_32_stream"] = _streaming(model, model.network, ticks)
    ratios = {name: taken["plain"] / taken["hojae"] for name, taken in times.items()}
    for name, taken in times.items():
        if "fp32" in taken:
            ratios[f"{name}_fp32"] = taken["plain"] / taken["fp32"]
            ratios[f"{name}_one_thread"] = taken["plain_one_thread"] / taken["one_thread"]
    return {"ratios": ratios, "milliseconds": times}


def prepared(book: Book, **options: Any) -> tuple[Model, Prepared, Splits]:
    settings = BookSettings(**options)
    ticks = Ticks.read(book, settings, ())
    splits = ticks.splits()
    scaled = Prepared.of(ticks, Gauges.fit(ticks, splits.train))
    return Model(settings.model[0], ticks.layout, scaled.gauges), scaled, splits


def _training(model: Model, scaled: Prepared, splits: Splits) -> dict[str, float]:
    """Milliseconds a step, with the making of batches, in the best of four stretches."""
    steps, rate, ticks = _STEPS[model.name], fitting.learning_rate(model), scaled.ticks

    def ours(precision: str | None = None) -> float:
        loop, batches = fitting.loop_for(model, quiet=True), fitting.batches(model, scaled, splits.train, 4 * steps)
        loop.precision = precision or loop.precision
        reports = loop.train(fitting.Scored(model), batches, 4 * steps, rate, report_every=steps)
        return float(np.diff([0, *(report.seconds for report in reports)]).min())

    classes = classes_of(outcomes(ticks, splits.train)[0], scaled.gauges.thresholds)[:, 0]
    windows = book_peers.Windows(ticks.rows[:, : ticks.layout.read], splits.train, classes, model.settings.window)
    plain = partial(book_peers.train, book_peers.twin(model.name, model.network), windows, steps, 64, rate)
    taken = {"plain": seconds(plain, 4), "hojae": ours(), "fp32": ours("fp32")}
    with repeatable(0):  # which is on one thread
        taken |= {"plain_one_thread": seconds(plain, 4), "one_thread": ours()}
    return {name: value / steps * 1e3 for name, value in taken.items()}


def _streaming(model: Model, plain: torch.nn.Module, ticks: np.ndarray) -> dict[str, float]:
    """Milliseconds of the quickest tick. The peer is handed its window, and has its best thread count."""
    model.network.eval()
    stream, shape = model.stream(), model.shape
    windows = torch.randn(_TICKS, 1, shape.window, shape.features)

    def quickest(call: Callable[[Any], object], inputs: Any) -> float:
        return min(seconds(partial(call, each)) for each in inputs) * 1e3

    @torch.inference_mode()
    def on_threads(count: int) -> float:
        torch.set_num_threads(count)
        return quickest(lambda window: plain(window).softmax(-1).numpy(), windows)

    plain.eval()
    for tick in ticks[:-_TICKS]:
        stream.update(tick)
    threads = dict.fromkeys([1, torch.get_num_threads()])  # which leaves the count as it was
    return {"plain": min(map(on_threads, threads)), "hojae": quickest(stream.update, ticks[-_TICKS:])}
