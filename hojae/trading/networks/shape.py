"""The networks that read a window of rows: one table of names, and one description of their size."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hojae.trading.networks.windowed import Windowed


class Kind(NamedTuple):
    place: str  # by name, so that torch is imported only for a network
    published_width: int
    shortest_window: int = 4
    needs_book: bool = False
    batch_size: int = 64


NETWORKS = {
    "tick-mlp": Kind("windowed.TickMLP", 64, 1, batch_size=256),  # whose steps cost little more than their calls
    "mlp": Kind("windowed.MLP", 64),
    "lstm": Kind("windowed.LSTM", 64),
    "dlstm": Kind("windowed.DLSTM", 100),
    "dlstm-time": Kind("windowed.TimeDLSTM", 100),
    "deeplob": Kind("deeplob.DeepLOB", 64, 19, needs_book=True),
    "deeplob-seq2seq": Kind("deeplob.Seq2Seq", 64, needs_book=True),
    "deeplob-attention": Kind("deeplob.Attentive", 64, needs_book=True),
    "transformer": Kind("transformers.Transformer", 512),
    "logtrans": Kind("transformers.LogTrans", 512),
    "reformer": Kind("transformers.Reformer", 512),
    "informer": Kind("transformers.Informer", 512),
    "autoformer": Kind("transformers.Autoformer", 512),
    "pyraformer": Kind("transformers.Pyraformer", 512, 16),
    "fedformer": Kind("transformers.FEDformer", 512),
    "mlplob": Kind("mixers.MLPLOB", 40),
    "tlob": Kind("mixers.TLOB", 40),
}
# `hojae forecast` has an LSTM of its own, and bars have no levels to convolve.
ON_BARS = tuple(name for name, kind in NETWORKS.items() if not kind.needs_book and name not in ("tick-mlp", "lstm"))


@dataclass(frozen=True, kw_only=True)
class Shape:
    window: int
    features: int
    width: int
    outputs: int = 3  # for each horizon; if there are three or more, the first three are logits
    horizons: int = 1
    book: int = 0  # how many of the first features are a book: four for each level, and perhaps the mid


def build(name: str, shape: Shape) -> "Windowed":
    """A network whose outputs start at zero."""
    module, kind = NETWORKS[name].place.split(".")
    return getattr(import_module(f"{__package__}.{module}"), kind)(shape)
