"""A network with all that turns a book into its inputs, and its outputs into forecasts."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from hojae.data.books import Book
from hojae.data.errors import InputError, check_choice
from hojae.data.formats import Source
from hojae.data.storage import PathLike, as_path, check_intact
from hojae.trading.book.features import Layout
from hojae.trading.book.labels import CLASSES, Gauges, conclude
from hojae.trading.book.perceptron import Perceptron
from hojae.trading.book.settings import BookSettings
from hojae.trading.book.stream import Stream
from hojae.trading.book.ticks import Ticks, batches_of
from hojae.trading.networks.shape import NETWORKS, Shape, build

if TYPE_CHECKING:
    from hojae.trading.networks.windowed import Windowed

KIND = "book study"
WINDOWS_AT_ONCE = 256


class Forecasts(NamedTuple):
    """For each tick and horizon; None where the task does not ask."""

    classes: np.ndarray | None  # 0, 1 or 2
    probabilities: np.ndarray | None  # of fall, flat and rise
    changes: np.ndarray | None  # of the mid, in basis points

    def table(self, times: pd.DatetimeIndex, horizons: tuple[int, ...]) -> pd.DataFrame:
        columns: dict[str, Any] = {"time": times}
        for place, horizon in enumerate(horizons):
            if self.classes is not None and self.probabilities is not None:
                columns[f"class_{horizon}"] = self.classes[:, place]
                columns |= {f"{name}_{horizon}": self.probabilities[:, place, n] for n, name in enumerate(CLASSES)}
            if self.changes is not None:
                columns[f"change_{horizon}"] = self.changes[:, place]
        return pd.DataFrame(columns, copy=False)


@dataclass(frozen=True)
class Prepared:
    """Scaled ticks, and what the rule says at each."""

    ticks: Ticks
    gauges: Gauges
    said: np.ndarray

    @classmethod
    def of(cls, ticks: Ticks, gauges: Gauges) -> Self:
        return cls(ticks, gauges, gauges.prepare(ticks))


class Model:
    def __init__(self, name: str, layout: Layout, gauges: Gauges) -> None:
        settings = self.settings = layout.settings
        self.name, self.layout, self.gauges = name, layout, gauges
        self.margins = np.zeros(len(layout.known))  # by which a class must lead the rule's
        self.manifest: dict[str, Any] = {}  # of the run that it was loaded from
        self._saved: dict[str, np.ndarray] = {}  # its weights, if it was loaded
        self._perceptron: Perceptron | None = None
        self.shape = Shape(
            window=1 if name == "tick-mlp" else settings.window,
            features=layout.read,
            width=settings.width or NETWORKS[name].published_width,
            outputs=len(CLASSES) * settings.classifies + settings.regresses,
            horizons=len(settings.horizons),
            book=layout.book,
        )

    @cached_property
    def network(self) -> "Windowed":
        import torch

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.settings.seed)
            network = build(self.name, self.shape).eval()
        if self._saved:
            network.load_state_dict({name: torch.tensor(values) for name, values in self._saved.items()})
        return network

    @classmethod
    def load(cls, run: PathLike, model: str | None = None) -> Self:
        """A model of a run from `hojae book`; by default its first."""
        manifest = check_intact(as_path(run), KIND, "*.safetensors")
        settings = BookSettings(**manifest["settings"])
        check_choice("model", model := model or settings.model[0], settings.model)
        saved = load_file(as_path(run) / f"{model}.safetensors")
        gauges = Gauges(**{name: saved.pop(f"gauges.{name}") for name in Gauges.__annotations__})
        loaded = cls(model, Layout(settings, manifest["levels"], tuple(manifest["news_columns"])), gauges)
        loaded.margins, loaded._saved, loaded.manifest = saved.pop("margins"), saved, manifest
        if model in ("tick-mlp", "mlp"):
            loaded._perceptron = Perceptron(saved, loaded.shape)
        return loaded

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        gauges = {f"gauges.{name}": values for name, values in asdict(self.gauges).items()}
        arrays = weights | gauges | {"margins": self.margins}
        save_file(
            {name: np.array(held, order="C") for name, held in arrays.items()}, folder / f"{self.name}.safetensors"
        )

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters() if parameter.requires_grad)

    def predict(
        self, book: Source, *, tz: str | None = None, trades: Source | None = None, news: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """A row for each tick that ends a whole window: time, class_20, fall_20, flat_20, rise_20, change_20 and on."""
        if self.layout.news and not self._are_news_columns(news):
            raise InputError("this model reads news; give news=model.news_columns(news, book)")
        if news is not None and not self.layout.news:
            raise InputError("this model reads no news; leave news= out")
        ticks = Ticks.read(Book(book, tz, trades), self.settings, self.layout.news, self.layout.levels)
        if self.manifest.get("has_trades") and not ticks.has_trades:
            raise InputError("this model reads trades, and the book holds none; give trades=")
        if not len(places := ticks.places(self.settings.window - 1, 0)):
            raise InputError(f"the book has no {self.settings.window} unbroken ticks, which a window needs; give more")
        if news is not None:
            ticks.join(news)
        forecasts = self.forecast(Prepared.of(ticks, self.gauges), places)
        return forecasts.table(ticks.moments(places), self.settings.horizons)

    def _are_news_columns(self, news: object) -> bool:
        if not isinstance(news, pd.DataFrame) or not {"known_at", *self.layout.news} <= set(news):
            return False
        return isinstance(news.known_at.dtype, pd.DatetimeTZDtype)  # a clock time read as UTC could be hours early

    def stream(self, compiled: bool = True) -> Stream:
        """A forecaster that takes one tick at a time. Compiling takes a second or more."""
        window = np.zeros((1, self.shape.window, self.shape.features), np.float32)
        if compiled and self._perceptron:
            run = self._perceptron.runner(window)
        else:
            from hojae.trading.book.runners import eager, fastest

            run = (fastest if compiled else eager)(self.network.cpu(), window)
        return Stream(run, window, self.layout, self.gauges, self.margins)

    def forecast(self, data: Prepared, places: np.ndarray) -> Forecasts:
        settings, gauges, shape = self.settings, self.gauges, self.shape
        windows, outputs_of = data.ticks.windows(shape.window), self._perceptron or self.network.on_arrays
        outputs, done = np.empty((len(places), shape.horizons, shape.outputs), np.float32), 0
        for batch in batches_of(places, WINDOWS_AT_ONCE * (16 if shape.window == 1 else 1)):
            outputs[done : done + len(batch)] = outputs_of(windows[batch - shape.window + 1])
            done += len(batch)

        changes = gauges.changes(outputs[..., -1], data.ticks.mids[places, None], settings)
        if not settings.classifies:
            return Forecasts(None, None, changes)
        classes = conclude(outputs, gauges.log_odds(settings.known_half), data.said[places], self.margins)
        return Forecasts(classes, outputs[..., :3], changes)
