"""The skeleton of a network that reads a window of rows, and the plainest such networks."""

import numpy as np
import torch
from torch import Tensor, nn

from hojae.trading.networks.recurrent import zeroed
from hojae.trading.networks.shape import Shape

_TREND_ROWS = 25


class Windowed(nn.Module):
    """From windows (batch, time, feature) to outputs (batch, horizon, output), none of which depends on the batch."""

    gains_from_bf16 = False  # small products are no faster in it, and spectra need the digits
    stride = 0  # if not 0, it also takes a longer stretch, as windows so many rows apart

    def __init__(self, shape: Shape, summary: int) -> None:
        super().__init__()
        self.shape, self.head = shape, zeroed(summary, shape.horizons * shape.outputs)

    def summarise(self, windows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.summarise(windows)).reshape(-1, self.shape.horizons, self.shape.outputs)

    @torch.no_grad()
    def on_arrays(self, windows: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(windows).to(self.head.weight.device)).cpu().numpy()


class Split(nn.Module):
    """The remainder and the trend: a centred mean, with the window's ends repeated so that nothing beyond is read."""

    means: Tensor

    def __init__(self, length: int) -> None:
        super().__init__()
        read = (torch.arange(length)[:, None] + torch.arange(_TREND_ROWS) - _TREND_ROWS // 2).clamp(0, length - 1)
        means = torch.zeros(length, length).scatter_add(1, read, torch.ones(read.shape)) / _TREND_ROWS
        self.register_buffer("means", means, persistent=False)  # one product is several times faster than pooling

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        trend = self.means @ rows
        return rows - trend, trend


class MLP(Windowed):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.width)
        self.layers = _two_layers(shape.window * shape.features, shape.width)
        favour_newest(self.layers.get_parameter("0.weight"), shape.window)

    def summarise(self, windows: Tensor) -> Tensor:
        return self.layers(windows.flatten(1))


class TickMLP(Windowed):
    """The MLP on the last row alone, for features that carry their own history."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.width)
        self.layers = _two_layers(shape.features, shape.width)

    def summarise(self, windows: Tensor) -> Tensor:
        return self.layers(windows[:, -1])


class LSTM(Windowed):
    """It recurs over time; the published code's recurs across the batch."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.window)
        self.lstm = nn.LSTM(shape.features, shape.width, 2, batch_first=True)
        # At torch's usual scale, each layer would pass on a tenth of its input.
        nn.init.normal_(self.lstm.get_parameter("weight_ih_l1"), std=4 / shape.width**0.5)
        self.path = nn.Linear(shape.window * shape.width, shape.window)
        favour_newest(self.path.weight, shape.window)

    def summarise(self, windows: Tensor) -> Tensor:
        return self.path(self.lstm(windows)[0].flatten(1))


class DLSTM(Windowed):
    """One LSTM for the trend and one for the remainder. As published, they step over the columns."""

    over_time = False
    gains_from_bf16 = True

    def __init__(self, shape: Shape) -> None:
        steps, inputs = (shape.window, shape.features) if self.over_time else (shape.features, shape.window)
        super().__init__(shape, steps * shape.width)
        self.split = Split(shape.window)
        self.remainder, self.trend = (nn.LSTM(inputs, shape.width, batch_first=True) for _ in range(2))

    def summarise(self, windows: Tensor) -> Tensor:
        if self.over_time:
            remainder, trend = self.split(windows)
        else:  # laid out once as both LSTMs want it, with the steps outermost
            columns = windows.permute(2, 0, 1).contiguous()
            means = columns @ self.split.means.T
            remainder, trend = (columns.to(means.dtype) - means).transpose(0, 1), means.transpose(0, 1)
        return (self.remainder(remainder)[0] + self.trend(trend)[0]).flatten(1)


class TimeDLSTM(DLSTM):
    over_time = True


@torch.no_grad()
def favour_newest(weight: Tensor, steps: int) -> None:
    """Start a layer that reads all the steps with most of its weight on the last few, at the same total variance.

    With even weights the newest tick, which says most, is one part in a hundred, and a weak signal is never found.
    """
    shares = torch.arange(steps, 0, -1.0) ** -2
    weight.view(len(weight), steps, -1).mul_((shares / shares.mean()).sqrt()[:, None])


def positions(length: int, width: int) -> Tensor:
    """The sinusoidal code of each step."""
    angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def _two_layers(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
