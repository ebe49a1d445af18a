"""`hojae book`: fit on the earlier ticks, and score and trade the later ones beside the baselines."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hojae.data.books import Book
from hojae.data.rendering import to_csv
from hojae.data.storage import new_folder, write_manifest
from hojae.data.terminal import say
from hojae.trading.book.baselines import CONSTANT, baselines
from hojae.trading.book.features import BP
from hojae.trading.book.fitting import fit
from hojae.trading.book.labels import CLASSES, Gauges
from hojae.trading.book.model import KIND, Model, Prepared
from hojae.trading.book.report import notes_on, report
from hojae.trading.book.scores import Figures, Truth
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.simulation import FILLS, results, trades_of
from hojae.trading.book.ticks import ROWS_AT_ONCE, Splits, Ticks, batches_of, spaced

_TIMED_CALLS = 50
_POINTS = 500  # of a curve

Answers = tuple[np.ndarray | None, ...]  # each for every tick and horizon, or None where the task does not ask


class NewsSource(Protocol):
    columns: tuple[str, ...]

    def table(self, ticks: Ticks) -> pd.DataFrame:
        """known_at and the columns, oldest first."""

    def notes(self) -> list[str]: ...

    @property
    def identities(self) -> dict[str, dict[str, Any]]: ...


def study(book: Book, out: Path, settings: BookSettings, news: NewsSource | None) -> Figures:
    say(f"Reading {book.name}")
    ticks = Ticks.read(book, settings, news.columns if news else ())
    splits = ticks.splits()
    if news:
        ticks.join(news.table(ticks))
    data = Prepared.of(ticks, Gauges.fit(ticks, splits.train))
    board = _Board(data, splits.test)

    with new_folder(out, KIND) as folder:
        for name in settings.model:
            _network(name, data, splits, board, folder)
        say("Fitting the baselines")
        _baselines(data, splits, board)

        figures = _headline(settings, board.models) | _census(data, splits, board.truth) | book.faults
        figures |= {"models": board.models, "report": str(out / "report.html")}
        figures["notes"] = [*notes_on(settings, figures, ticks), *book.notes(), *(news.notes() if news else [])]
        (folder / "results.csv").write_bytes(to_csv(_flat(board.table())))
        if board.trading:
            (folder / "trading.csv").write_bytes(to_csv(_flat(board.trading)))
        (folder / "report.html").write_text(report(settings, figures, board.trading, board.curves), encoding="utf-8")
        write_manifest(
            folder,
            KIND,
            settings=asdict(settings),
            levels=ticks.layout.levels,
            has_trades=ticks.has_trades and settings.inputs == "all",
            news_columns=ticks.layout.news,
            text_models=news.identities if news else {},
            figures=figures,
        )
    return figures


class _Board:
    """Takes one model's answers at a time, and keeps only its figures."""

    def __init__(self, data: Prepared, test: np.ndarray) -> None:
        self._ticks, self._test, self.truth = data.ticks, test, Truth(data, test)
        self.models: dict[str, Figures] = {}
        self.trading: list[Figures] = []
        self.curves: dict[tuple[str, str], pd.Series] = {}  # by model and fill, at the first horizon

    def add(self, name: str, classes: np.ndarray | None, changes: np.ndarray | None, **facts: Any) -> None:
        ticks, settings = self._ticks, self._ticks.layout.settings
        self.models[name] = facts | {"horizons": self.truth.score(classes, changes)}
        if classes is None or name in CONSTANT:  # which never close a trade
            return
        for horizon, said in zip(settings.horizons, classes.T, strict=True):
            trades = trades_of(said, self._test, settings.delay)
            own = results(trades, ticks, self._test)
            self.trading += [{"model": name, "horizon": horizon} | result for result in own]
            self.models[name]["horizons"][str(horizon)]["trading"] = {r["fill"]: r for r in own if not r["fee"]}
            for fill in FILLS * (horizon == settings.horizons[0]):
                drawn = np.append(spaced(self._test, _POINTS), self._test[-1] + settings.delay)
                equity = np.append(1, (1 + trades.returns(ticks, fill)).cumprod())
                gains = (equity[trades.exits.searchsorted(drawn, "right")] - 1) * BP
                self.curves[name, fill] = pd.Series(gains, ticks.moments(drawn))

    def table(self) -> list[Figures]:
        return [
            {"model": name, "horizon": int(horizon)} | scores | model
            for name, model in self.models.items()
            for horizon, scores in model["horizons"].items()
        ]


def _network(name: str, data: Prepared, splits: Splits, board: _Board, folder: Path) -> None:
    model, ticks = Model(name, data.ticks.layout, data.gauges), data.ticks
    say(f"Fitting {name}, of {model.parameters:,} parameters")
    fit(model, data, splits)
    model.save(folder)
    classes, changes, likeliest = _joined(_forecast(model, data, splits.test, folder / f"{name}-forecasts.parquet"))

    stream, tick = model.stream(), np.tile([2.0, 1, 1, 1], ticks.layout.levels)
    quiet = [0.0] * len(ticks.layout.news)
    while stream.update(tick, news=quiet) is None:
        pass
    latency = _microseconds(lambda: stream.update(tick, news=quiet))
    facts = {"parameters": model.parameters, "latency_us": latency, "margins": model.margins.tolist()}
    board.add(name, classes, changes, **facts)
    if model.settings.defers_to_rule and likeliest is not None:
        for place, scores in enumerate(board.models[name]["horizons"].values()):
            scores |= board.truth.accuracy(likeliest, place)


def _forecast(model: Model, data: Prepared, places: np.ndarray, path: Path) -> Iterator[Answers]:
    """Save the forecasts block by block, and yield what is scored: classes, changes and the likeliest classes."""
    with ExitStack() as stack:
        file = None
        for block in batches_of(places, ROWS_AT_ONCE):
            forecasts = classes, probabilities, changes = model.forecast(data, block)
            table = pa.Table.from_pandas(
                forecasts.table(data.ticks.moments(block), model.settings.horizons), preserve_index=False
            )
            file = file or stack.enter_context(pq.ParquetWriter(path, table.schema, use_dictionary=False))
            file.write_table(table)
            likeliest = None if probabilities is None else probabilities.argmax(2).astype(np.int8)
            yield classes, changes, likeliest


def _joined(blocks: Iterable[Answers]) -> list[np.ndarray | None]:
    return [None if parts[0] is None else np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _baselines(data: Prepared, splits: Splits, board: _Board) -> None:
    for name, parameters, answer in baselines(data, splits):
        classes, changes = _joined(map(answer, batches_of(splits.test, ROWS_AT_ONCE)))
        latency = _microseconds(lambda: answer(splits.test[:1])) if parameters else None  # noqa: B023
        board.add(name, classes, changes, parameters=parameters, latency_us=latency)


def _microseconds(call: Callable[[], object]) -> float:
    moments = [time.perf_counter()]
    for _ in range(_TIMED_CALLS):
        call()
        moments.append(time.perf_counter())
    return float(np.median(np.diff(moments)) * 1e6)


def _headline(settings: BookSettings, models: dict[str, Figures]) -> Figures:
    model, horizon = settings.model[0], settings.horizons[0]
    own = models[model]["horizons"][str(horizon)]
    rule = models["rule"]["horizons"][str(horizon)] if settings.classifies else {}
    figures: Figures = {"model": model, "horizon": horizon}
    for prefix, scores, name in (
        ("", own, "accuracy"),
        ("rule_", rule, "accuracy"),
        ("", own, "over_rule"),
        ("", own, "r2"),
    ):
        figures |= {prefix + key: scores.get(key) for key in (name, f"{name}_interval")}
    return figures


def _census(data: Prepared, splits: Splits, truth: Truth) -> Figures:
    ticks, horizons = data.ticks, data.ticks.layout.known
    shares = np.array([(truth.classes == number).mean(0) for number in range(len(CLASSES))]).T.tolist()
    return {
        "ticks": len(ticks.times),
        "split": {name: len(places) for name, places in splits._asdict().items()},
        "tested_seconds": float(ticks.times[splits.test[-1]] - ticks.times[splits.test[0]]) / 1e6,
        "mid_moves": float((ticks.mids[1:] != ticks.mids[:-1]).mean()),
        "labels": {
            str(horizon): {"threshold_bp": round(float(threshold), 6), **dict(zip(CLASSES, share, strict=True))}
            for horizon, threshold, share in zip(horizons, data.gauges.thresholds, shares, strict=False)
        },
    }


def _flat(records: list[Figures]) -> pd.DataFrame:
    """With each interval as two columns, and without what is nested."""

    def cells(name: str, value: Any) -> Figures:
        if name.endswith("_interval"):
            return dict(zip((name.replace("interval", end) for end in ("low", "high")), value, strict=True))
        return {} if isinstance(value, dict | list) else {name: value}

    return pd.DataFrame([dict(cell for item in row.items() for cell in cells(*item).items()) for row in records])
