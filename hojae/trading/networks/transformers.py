"""The Transformer and six of its variants for long series. Each forecasts a path as long as its window."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.networks import attention
from hojae.trading.networks.shape import Shape
from hojae.trading.networks.windowed import Split, Windowed, positions

_ENCODER_LAYERS, _DROPOUT = 2, 0.05
_CHILDREN = 4  # of a node in Pyraformer


def _heads(width: int) -> int:
    return min(8, width // 8)


class OverTime(nn.Sequential):
    """Layers that want time last."""

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows.transpose(-2, -1)).transpose(-2, -1)


class Circular(nn.Linear):
    """A convolution over three steps that wraps around."""

    def __init__(self, inputs: int, outputs: int, bias: bool = False) -> None:
        super().__init__(3 * inputs, outputs, bias)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(torch.cat([rows.roll(1, 1), rows, rows.roll(-1, 1)], 2))


class Embedding(nn.Module):
    places: Tensor

    def __init__(self, shape: Shape, length: int, with_places: bool = True) -> None:
        super().__init__()
        self.values, self.dropout = Circular(shape.features, shape.width), nn.Dropout(_DROPOUT)
        self.register_buffer("places", positions(length, shape.width) * with_places, persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        return self.dropout(self.values(rows) + self.places)


class Attention(nn.Module):
    """The projections around a way of mixing. With a `kernel`, queries and keys are causal convolutions."""

    def __init__(self, width: int, mix: nn.Module, kernel: int = 1) -> None:
        super().__init__()

        def projection(is_read: bool, kernel: int = 1) -> nn.Module:
            if not is_read:
                return nn.Identity()
            if kernel == 1:
                return nn.Linear(width, width)
            return OverTime(nn.ZeroPad1d((kernel - 1, 0)), nn.Conv1d(width, width, kernel))

        only_queries = type(mix) is attention.Fourier
        self.heads, self.mix, self.queries = _heads(width), mix, projection(True, kernel)
        self.keys = projection(not only_queries and not isinstance(mix, attention.Hashed), kernel)
        self.values, self.out = projection(not only_queries), nn.Linear(width, width)
        self.out.weight.data.mul_(0.1)  # or at first the mixture, such as Informer's running sum, drowns each step

    def forward(self, rows: Tensor, memory: Tensor) -> Tensor:
        parts = self.queries(rows), self.keys(memory), self.values(memory)
        mixed = self.mix(*(part.reshape(*part.shape[:2], self.heads, -1).transpose(1, 2) for part in parts))
        return self.out(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Self-attention, in a decoder cross-attention, then a feed-forward; each is added, and the sum settled.

    It is settled by a layer norm, or if `split` is given by taking out its trend, whose total is also returned.
    """

    def __init__(self, width: int, own: Attention, cross: Attention | None = None, split: Split | None = None) -> None:
        super().__init__()
        self.own, self.cross, self.split, self.dropout = own, cross, split, nn.Dropout(_DROPOUT)
        bias = split is None
        self.feed = nn.Sequential(nn.Linear(width, 4 * width, bias), nn.GELU(), nn.Linear(4 * width, width, bias))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(0 if split else 3 if cross else 2))

    def forward(self, rows: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor | float]:
        parts: list[Callable[[Tensor], Tensor]] = [lambda rows: self.own(rows, rows), self.feed]
        if cross := self.cross:
            parts.insert(1, lambda rows: cross(rows, memory))
        trends: Tensor | float = 0.0
        for number, part in enumerate(parts):
            rows = rows + self.dropout(part(rows))
            rows, trend = self.split(rows) if self.split else (self.norms[number](rows), 0.0)
            trends = trends + trend
        return rows, trends


class Encoder(nn.Module):
    def __init__(self, layers: list[Layer], norm: nn.Module, between: nn.Module | None = None) -> None:
        super().__init__()
        self.layers, self.norm, self.between = nn.ModuleList(layers), norm, between or nn.Identity()

    def forward(self, rows: Tensor) -> Tensor:
        for number, layer in enumerate(self.layers):
            rows = layer(self.between(rows) if number else rows)[0]
        return self.norm(rows)


class Transformer(Windowed):
    """The decoder reads the later half of the window, then a row of zeros for each step to come."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.window)
        self.shown, width = shape.window // 2, shape.width
        self.embed, self.embed_shown = Embedding(shape, shape.window), Embedding(shape, self.shown + shape.window)
        self.encoder, self.decoder = self.layers(width, shape.window, self.shown + shape.window)
        self.path = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def layers(self, width: int, read: int, written: int) -> tuple[Encoder, Layer]:
        encoder = [Layer(width, Attention(width, attention.Full())) for _ in range(_ENCODER_LAYERS)]
        own, cross = (Attention(width, attention.Full(seen)) for seen in (attention.causal(written), None))
        return Encoder(encoder, nn.LayerNorm(width)), Layer(width, own, cross)

    def summarise(self, windows: Tensor) -> Tensor:
        shown = self.embed_shown(functional.pad(windows[:, -self.shown :], (0, 0, 0, self.shape.window)))
        decoded, _ = self.decoder(shown, self.encoder(self.embed(windows)))
        return self.path(decoded[:, self.shown :])[..., 0]


class LogTrans(Transformer):
    def layers(self, width: int, read: int, written: int) -> tuple[Encoder, Layer]:
        def sparse(length: int) -> Attention:
            return Attention(width, attention.Full(attention.log_sparse(length)), kernel=3)

        encoder = Encoder([Layer(width, sparse(read)) for _ in range(_ENCODER_LAYERS)], nn.LayerNorm(width))
        return encoder, Layer(width, sparse(written), Attention(width, attention.Full()))


class Informer(Transformer):
    def layers(self, width: int, read: int, written: int) -> tuple[Encoder, Layer]:
        def sparse(queries: int, keys: int, is_causal: bool = False) -> Attention:
            return Attention(width, attention.ProbSparse(queries, keys, is_causal))

        halved = (read + 1) // 2
        halve = OverTime(nn.BatchNorm1d(width), nn.ELU(), nn.MaxPool1d(3, 2, 1))
        layers = [Layer(width, sparse(length, length)) for length in (read, halved)]
        encoder = Encoder(layers, nn.LayerNorm(width), nn.Sequential(Circular(width, width, bias=True), halve))
        return encoder, Layer(width, sparse(written, written, is_causal=True), sparse(written, halved))


class Reformer(Windowed):
    """An encoder alone, over the window and a row of zeros for each step to come."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.window)
        self.length, width = -(-2 * shape.window // 8) * 8, shape.width
        mixes = [attention.Hashed(self.length, width // _heads(width)) for _ in range(_ENCODER_LAYERS)]
        self.embed, self.path = Embedding(shape, self.length), nn.Linear(width, 1)
        self.encoder = Encoder([Layer(width, Attention(width, mix)) for mix in mixes], nn.LayerNorm(width))

    def summarise(self, windows: Tensor) -> Tensor:
        window = self.shape.window
        encoded = self.encoder(self.embed(functional.pad(windows, (0, 0, 0, self.length - window))))
        return self.path(encoded[:, window : 2 * window])[..., 0]


class Pyraformer(Windowed):
    """Two coarser scales are appended to the steps. The last step and its two ancestors make the forecast."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, 3 * shape.width)
        width, narrow = shape.width, shape.width // 4
        sizes = [shape.window // _CHILDREN**scale for scale in range(3)]
        self.last = [sum(sizes[: scale + 1]) - 1 for scale in range(3)]
        self.embed, self.norm = Embedding(shape, shape.window), nn.LayerNorm(width)
        self.down, self.up = nn.Linear(width, narrow), nn.Linear(narrow, width)
        self.coarsen = nn.ModuleList(
            OverTime(nn.Conv1d(narrow, narrow, _CHILDREN, _CHILDREN), nn.BatchNorm1d(narrow), nn.ELU()) for _ in "ab"
        )
        mix = attention.Full(attention.pyramid(sizes, _CHILDREN))
        self.encoder = Encoder([Layer(width, Attention(width, mix)) for _ in range(_ENCODER_LAYERS)], nn.Identity())

    def summarise(self, windows: Tensor) -> Tensor:
        fine = self.embed(windows)
        middle = self.coarsen[0](self.down(fine))
        # Each is widened before they are joined: OpenVINO gives wrong values if they are joined first.
        nodes = torch.cat([fine, self.up(middle), self.up(self.coarsen[1](middle))], 1)
        return self.encoder(self.norm(nodes))[:, self.last].flatten(1)


class SeasonalNorm(nn.LayerNorm):
    def forward(self, rows: Tensor) -> Tensor:
        normed = super().forward(rows)
        return normed - normed.mean(1, keepdim=True)


class Autoformer(Windowed):
    """The layers work on the remainder, and the trends that they shed are added up beside it."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.window * shape.features)
        self.shown, width = shape.window // 2, shape.width
        read, written = shape.window, self.shown + shape.window
        self.split = Split(read)
        self.embed, self.embed_shown = (Embedding(shape, length, with_places=False) for length in (read, written))
        layers = [Layer(width, Attention(width, self.mix(read)), split=self.split) for _ in range(_ENCODER_LAYERS)]
        self.encoder = Encoder(layers, SeasonalNorm(width))
        own, cross = Attention(width, self.mix(written)), Attention(width, self.mix(written, read))
        self.decoder = Layer(width, own, cross, Split(written))
        self.remainder = nn.Sequential(SeasonalNorm(width), nn.Linear(width, shape.features))
        self.trend = Circular(width, shape.features)

    def mix(self, queries: int, keys: int | None = None) -> nn.Module:
        return attention.AutoCorrelation(queries)

    def summarise(self, windows: Tensor) -> Tensor:
        shown = functional.pad(self.split(windows)[0][:, -self.shown :], (0, 0, 0, self.shape.window))
        remainder, trend = self.decoder(self.embed_shown(shown), self.encoder(self.embed(windows)))
        # The trend to come starts as the window's mean.
        path = (self.remainder(remainder) + self.trend(trend))[:, self.shown :] + windows.mean(1, keepdim=True)
        return path.flatten(1)


class FEDformer(Autoformer):
    def mix(self, queries: int, keys: int | None = None) -> nn.Module:
        heads = _heads(self.shape.width)
        sizes = heads, self.shape.width // heads
        return attention.Fourier(queries, *sizes) if keys is None else attention.FourierCross(queries, keys, *sizes)
