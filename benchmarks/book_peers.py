"""DLSTM and DeepLOB as they are usually written and trained. The tests prove ours equal to these."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset


class DLSTM(nn.Module):
    def __init__(self, window: int, features: int, width: int) -> None:
        super().__init__()
        self.head = nn.Linear(features * width, 3)
        self.remainder, self.trend = (nn.LSTM(window, width, batch_first=True) for _ in range(2))

    def forward(self, windows: Tensor) -> Tensor:
        columns = windows.permute(0, 2, 1)
        trend = functional.avg_pool1d(functional.pad(columns, (12, 12), "replicate"), 25, stride=1)
        return self.head((self.remainder(columns - trend)[0] + self.trend(trend)[0]).flatten(1))


class DeepLOB(nn.Module):
    def __init__(self, window: int, features: int, width: int) -> None:
        super().__init__()
        narrow = width // 2

        def layer(inputs, outputs, kernel, activation=nn.LeakyReLU, **options):
            return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, **options), activation(), nn.BatchNorm2d(outputs))

        def block(inputs, columns, activation):
            across = layer(inputs, narrow, (1, columns), activation, stride=(1, columns))
            return nn.Sequential(across, *(layer(narrow, narrow, (4, 1), activation) for _ in range(2)))

        def branch(rows):
            return nn.Sequential(layer(narrow, width, 1), layer(width, width, (rows, 1), padding="same"))

        self.head = nn.Linear(width, 3)
        self.blocks = nn.Sequential(
            block(1, 2, nn.LeakyReLU), block(narrow, 2, nn.Tanh), block(narrow, features // 4, nn.LeakyReLU)
        )
        pooled = nn.Sequential(nn.MaxPool2d((3, 1), 1, (1, 0)), layer(narrow, width, 1))
        self.branches = nn.ModuleList([branch(3), branch(5), pooled])
        self.lstm = nn.LSTM(3 * width, width, batch_first=True)

    def forward(self, windows: Tensor) -> Tensor:
        mapped = self.blocks(windows[:, None])
        steps = torch.cat([branch(mapped) for branch in self.branches], 1)[..., 0].permute(0, 2, 1)
        return self.head(self.lstm(steps)[0][:, -1])


PLAIN = {"dlstm": DLSTM, "deeplob": DeepLOB}


def twin(name: str, ours: nn.Module) -> nn.Module:
    """The plain network, with our weights."""
    plain = PLAIN[name](ours.shape.window, ours.shape.features, ours.shape.width)
    plain.load_state_dict(dict(zip(plain.state_dict(), ours.state_dict().values(), strict=True)))
    return plain


class Windows(Dataset):
    def __init__(self, rows: np.ndarray, places: np.ndarray, classes: np.ndarray, window: int) -> None:
        self.rows, self.places, self.classes, self.window = torch.tensor(rows), places, classes, window

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, number: int) -> tuple[Tensor, int]:
        end = self.places[number] + 1
        return self.rows[end - self.window : end], int(self.classes[number])


def train(network: nn.Module, windows: Windows, steps: int, batch_size: int, rate: float) -> None:
    optimizer = torch.optim.Adam(network.train().parameters(), rate)
    for _, (inputs, classes) in zip(range(steps), DataLoader(windows, batch_size, shuffle=True), strict=False):
        optimizer.zero_grad()
        functional.cross_entropy(network(inputs), classes).backward()
        optimizer.step()
