"""MLPLOB and TLOB (Berti and Kasneci), which mix across features and across time in turn."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.networks.shape import Shape
from hojae.trading.networks.windowed import Windowed, favour_newest, positions

_LARGEST_SUMMARY = 128


class BiN(nn.Module):
    """A learned blend of a window's z-scores over time and its z-scores over features."""

    def __init__(self, window: int, features: int) -> None:
        super().__init__()
        self.feature_scale, self.feature_shift = nn.Parameter(torch.ones(features)), nn.Parameter(torch.zeros(features))
        self.step_scale, self.step_shift = nn.Parameter(torch.ones(window, 1)), nn.Parameter(torch.zeros(window, 1))
        self.blend = nn.Parameter(torch.full([2], 0.5))

    def forward(self, windows: Tensor) -> Tensor:
        def z_scores(axis: int) -> Tensor:
            centred = windows - windows.mean(axis, keepdim=True)
            deviation = (centred.square().sum(axis, keepdim=True) / (windows.shape[axis] - 1)).sqrt()
            return centred / torch.where(deviation < 1e-4, 1, deviation)

        blend = self.blend.abs()
        over_time = z_scores(1) * self.feature_scale + self.feature_shift
        return blend[0] * over_time + blend[1] * (z_scores(2) * self.step_scale + self.step_shift)


class Mix(nn.Module):
    """An MLP along the last axis, after which the axes change places. One that `shrinks` leaves a quarter."""

    def __init__(self, size: int, shrinks: bool, attends: bool) -> None:
        super().__init__()
        hidden, outputs = (2 * size, size // 4) if shrinks else (4 * size, size)
        self.shrinks, self.attend = shrinks, SelfAttention(size) if attends else nn.Identity()
        self.layers = nn.Sequential(nn.Linear(size, hidden), nn.GELU(), nn.Linear(hidden, outputs))
        self.norm = nn.LayerNorm(outputs)
        if not shrinks:  # so that at first each step stays itself
            self.layers.get_parameter("2.weight").data.mul_(0.1)

    def forward(self, rows: Tensor) -> Tensor:
        attended = self.attend(rows)
        mixed = functional.gelu(self.norm(self.layers(attended) + (0 if self.shrinks else attended)))
        return (mixed if self.shrinks or attended is rows else mixed + rows).transpose(-2, -1)


class SelfAttention(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.project, self.out, self.norm = nn.Linear(size, 3 * size), nn.Linear(size, size), nn.LayerNorm(size)

    def forward(self, rows: Tensor) -> Tensor:
        queries, keys, values = self.project(rows).chunk(3, 2)
        return self.norm(rows + self.out(functional.scaled_dot_product_attention(queries, keys, values)))


class MLPLOB(Windowed):
    blocks, attends = 3, False
    places: Tensor

    def __init__(self, shape: Shape) -> None:
        size, narrowing = (shape.window // 4) * (shape.width // 4), []
        while size > _LARGEST_SUMMARY:
            narrowing += [nn.Linear(size, size := size // 4), nn.GELU()]
        super().__init__(shape, size)
        self.embed = nn.Sequential(BiN(shape.window, shape.features), nn.Linear(shape.features, shape.width))
        self.register_buffer("places", positions(shape.window, shape.width), persistent=False)
        last = self.blocks - 1
        mixes = [Mix(axis, n == last, self.attends) for n in range(self.blocks) for axis in (shape.width, shape.window)]
        favour_newest(mixes[-1].layers.get_parameter("0.weight"), shape.window)
        self.layers = nn.Sequential(*mixes, nn.Flatten(), *narrowing)

    def summarise(self, windows: Tensor) -> Tensor:
        rows = self.embed(windows)
        return self.layers(rows + self.places if self.attends else functional.gelu(rows))


class TLOB(MLPLOB):
    blocks, attends = 4, True
