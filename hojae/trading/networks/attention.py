"""Ways of mixing steps. Each takes queries, keys and values as (batch, head, time, channel).

What is drawn at random is drawn afresh in training, and otherwise read from a buffer that is saved with the weights.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_FACTOR = 3  # times the logarithm of the length: how many keys, queries or lags are kept
CHUNK, _ROUNDS = 4, 4  # Reformer's
_MOST_MODES = 64

Complex = tuple[Tensor, Tensor]  # the real and imaginary parts, since few runtimes have complex products


class Full(nn.Module):
    seen: Tensor | None

    def __init__(self, seen: Tensor | None = None) -> None:
        """`seen` says which keys each query may attend to."""
        super().__init__()
        self.register_buffer("seen", seen, persistent=False)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(queries, keys, values, self.seen)


def causal(length: int) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool).tril()


def log_sparse(length: int) -> Tensor:
    """LogTrans: a step sees itself, and those 1, 2, 4, 8 and so on before it."""
    back = torch.arange(length)[:, None] - torch.arange(length)
    return (back >= 0) & (back & (back - 1) == 0)


def pyramid(sizes: list[int], children: int) -> Tensor:
    """Pyraformer: a node sees two neighbours on each side, its children and its parent. Strays go to the last."""
    scale = torch.cat([torch.full([size], number) for number, size in enumerate(sizes)])
    place = torch.cat([torch.arange(size) for size in sizes])
    parent = (place // children).minimum(torch.tensor([*sizes[1:], 0])[scale] - 1)
    is_parent = (scale[:, None] + 1 == scale) & (parent[:, None] == place)
    return ((scale[:, None] == scale) & ((place[:, None] - place).abs() <= 2)) | is_parent | is_parent.T


class ProbSparse(nn.Module):
    """Informer: only the queries whose scores are least even get attention; the rest get the values' mean."""

    sample: Tensor

    def __init__(self, queries: int, keys: int, is_causal: bool = False) -> None:
        super().__init__()
        self.keys, self.is_causal = keys, is_causal
        self.active, sampled = (min(size, _FACTOR * math.ceil(math.log(size))) for size in (queries, keys))
        self.register_buffer("sample", torch.randint(keys, (queries, sampled)))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        sample = torch.randint_like(self.sample, self.keys) if self.training else self.sample
        tried = (keys.detach()[:, :, sample] * queries.detach()[:, :, :, None]).sum(4)
        chosen = (tried.amax(3) - tried.sum(3) / self.keys).topk(self.active).indices[..., None]
        seen = chosen >= torch.arange(self.keys, device=chosen.device) if self.is_causal else None
        places = chosen.expand(-1, -1, -1, queries.shape[3])
        attended = functional.scaled_dot_product_attention(queries.gather(2, places), keys, values, seen)
        lazy = values.cumsum(2) if self.is_causal else values.mean(2, keepdim=True).expand_as(queries)
        return lazy.to(attended.dtype).scatter(2, places, attended)


class Hashed(nn.Module):
    """Reformer: steps are sorted by a hash of their direction, and attend within their chunk and the one before."""

    rotations: Tensor

    def __init__(self, length: int, channels: int) -> None:
        super().__init__()
        self.register_buffer("rotations", torch.randn(_ROUNDS, channels, length // CHUNK // 2))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """The keys are the queries at unit length, so those given are not read."""
        _, heads, length, channels = queries.shape
        turned = queries.detach()[:, :, None] @ (torch.randn_like(self.rotations) if self.training else self.rotations)
        steps = torch.arange(length, device=queries.device)
        order = (torch.cat([turned, -turned], 4).argmax(4) * length + steps).argsort(3)[..., None]

        def chunks(rows: Tensor) -> Tensor:
            rows = rows[:, :, None].expand(-1, -1, _ROUNDS, -1, -1).gather(3, order.expand(-1, -1, -1, -1, channels))
            return rows.reshape(-1, length // CHUNK, CHUNK, channels)

        def with_previous(rows: Tensor) -> Tensor:
            return torch.cat([rows, rows.roll(1, 1)], 2)

        asking = chunks(queries)
        scores = asking @ with_previous(functional.normalize(asking, dim=3)).transpose(-2, -1) / math.sqrt(channels)
        scores = scores - 1e4 * torch.eye(CHUNK, 2 * CHUNK).to(scores)  # a step is always most like itself
        mixed = torch.cat([scores.softmax(3) @ with_previous(chunks(values)), scores.logsumexp(3, keepdim=True)], 3)
        mixed = mixed.reshape(-1, heads, _ROUNDS, length, channels + 1)
        mixed = mixed.gather(3, order.argsort(3).expand_as(mixed))
        return (mixed[..., :-1] * mixed[..., -1:].softmax(2)).sum(2)


class AutoCorrelation(nn.Module):
    """Autoformer: the values, shifted by the lags at which queries and keys agree most."""

    lag_between: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length, self.lags = length, min(length, int(_FACTOR * math.log(length)))
        self.spectrum = Spectrum(length, torch.arange(length // 2 + 1))
        steps = torch.arange(length)
        self.register_buffer("lag_between", (steps - steps[:, None]) % length, persistent=False)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        keys, values = (functional.pad(rows, (0, 0, 0, self.length - rows.shape[2])) for rows in (keys, values))
        (a, b), (c, d) = self.spectrum(queries), self.spectrum(keys)
        cross = (a * c + b * d).mean((1, 3))[..., None], (b * c - a * d).mean((1, 3))[..., None]
        agreement = self.spectrum.inverse(cross)[..., 0]
        ranked = agreement.mean(0).expand_as(agreement) if self.training else agreement
        lags = ranked.topk(self.lags).indices
        weights = agreement.gather(1, lags).softmax(1)
        by_lag = torch.zeros_like(agreement, dtype=weights.dtype).scatter(1, lags, weights)
        return by_lag[:, None, self.lag_between] @ values


class Spectrum(nn.Module):
    """The real Fourier transform along time at the given frequencies, and its inverse with the others at zero."""

    waves: Tensor
    weights: Tensor

    def __init__(self, length: int, modes: Tensor | None = None) -> None:
        """By default, FEDformer's: up to 64, drawn once."""
        super().__init__()
        modes = torch.randperm(length // 2)[:_MOST_MODES].sort().values if modes is None else modes
        angles = 2 * math.pi * (modes[:, None] * torch.arange(length) % length) / length
        self.register_buffer("modes", modes)
        self.register_buffer("waves", torch.stack([angles.cos(), -angles.sin()]))
        self.register_buffer("weights", torch.where(2 * modes % length == 0, 1, 2)[:, None] / length)

    def forward(self, rows: Tensor) -> Complex:
        return self.waves[0] @ rows, self.waves[1] @ rows

    def inverse(self, spectrum: Complex) -> Tensor:
        return (self.waves[0] * self.weights).T @ spectrum[0] + (self.waves[1] * self.weights).T @ spectrum[1]


class Fourier(nn.Module):
    """FEDformer's self block: each kept frequency of the queries is multiplied by a complex matrix of its own."""

    def __init__(self, length: int, heads: int, channels: int) -> None:
        super().__init__()
        self.spectrum, self.scale = Spectrum(length), 1 / (heads * channels) ** 2
        self.matrices = nn.Parameter(self.scale * torch.rand(2, heads, len(self.spectrum.waves[0]), channels, channels))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return self.filtered(self.spectrum(queries))

    def filtered(self, spectrum: Complex) -> Tensor:
        return self.spectrum.inverse(_product("bhmi,hmio->bhmo", spectrum, (self.matrices[0], self.matrices[1])))


class FourierCross(Fourier):
    """FEDformer's cross block: attention between frequencies, with tanh in place of softmax."""

    def __init__(self, queries: int, keys: int, heads: int, channels: int) -> None:
        super().__init__(queries, heads, channels)
        self.key_spectrum = Spectrum(keys)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        real, imaginary = _product("bhmi,bhni->bhmn", self.spectrum(queries), self.key_spectrum(keys))
        tanh, sin, cos = real.tanh(), imaginary.sin(), imaginary.cos()
        divisor = cos**2 + (tanh * sin) ** 2 + 1e-6  # the complex tanh has poles
        weights = tanh / divisor, sin * cos * (1 - tanh**2) / divisor
        return self.scale * self.filtered(_product("bhmn,bhni->bhmi", weights, self.key_spectrum(values)))


def _product(equation: str, first: Complex, second: Complex) -> Complex:
    (a, b), (c, d) = first, second
    ac, bd, ad, bc = (torch.einsum(equation, *pair) for pair in ((a, c), (b, d), (a, d), (b, c)))
    return ac - bd, ad + bc
