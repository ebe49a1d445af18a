"""The LSTM, TabNet, fusion and sequence networks. Like the trees, each corrects the linear model's log odds."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.features.news import EMBEDDING
from hojae.trading.features.scaling import fit_scale, scaled
from hojae.trading.forecast.calibration import fit_trust
from hojae.trading.forecast.labels import OUTCOMES, from_odds, questions
from hojae.trading.forecast.linear import Linear
from hojae.trading.networks import tabnet
from hojae.trading.networks.fitting import Rows, fit_network, repeatable, shuffled
from hojae.trading.networks.recurrent import Fused, Recurrent
from hojae.trading.networks.shape import Shape, build

_QUESTIONS = 3
_HELD_OUT, _LONGEST_STRETCH = 6, 42  # every sixth stretch of so many bars, so that the newest are trained on too
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 6, 150, 400
_TRUST = 0.3  # in a correction, before the held-out rows have spoken
_OFTEN_MISSING = 0.02


class _Corrector(ABC):
    lookback = 0
    _batch_size: int
    _learning_rate: float

    def __init__(self, seed: int) -> None:
        self._seed, self._linear = seed, Linear()
        self._state: dict[str, np.ndarray] = {}  # all that is fitted, but for the weights
        self._network = nn.Module()

    @abstractmethod
    def _build(self, features: int, embedding: int) -> nn.Module: ...

    @staticmethod
    @abstractmethod
    def _correct(network: nn.Module, windows: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor | float]:
        """The corrections for these windows' last rows, and a penalty to add to their loss."""

    def fit(self, features: pd.DataFrame, outcomes: np.ndarray) -> None:
        plain, embeddings = _split(features)
        self._linear.fit(plain, outcomes)
        self._state = {
            "scale": fit_scale(plain.to_numpy()),
            "embedding_scale": fit_scale(embeddings),
            "flagged": _flagged(plain.to_numpy()),
        }
        odds = self._linear.odds(plain)
        inputs = [tensor.float() for tensor in (*self._inputs(features), torch.from_numpy(odds))]

        def rows(places: np.ndarray) -> Rows:
            windows = _windows(inputs[0], places, self.lookback)
            return Rows((windows, inputs[1][places], inputs[2][places]), torch.from_numpy(outcomes[places]))

        stretch = np.clip(len(outcomes) // (5 * _HELD_OUT), 1, _LONGEST_STRETCH)
        is_held = np.arange(len(outcomes))[::-1] // stretch % _HELD_OUT == _HELD_OUT // 2
        held, trained = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        steps = int(np.clip(_EPOCHS * len(trained) // self._batch_size, _FEWEST_STEPS, _MOST_STEPS))
        order = shuffled(trained, self._batch_size, steps, self._seed)
        with repeatable(self._seed):
            scored = _Scored(self._new_network(), self)
            fit_network(scored, lambda step: rows(order[step]), rows(held), steps, self._learning_rate, self._seed)
        self._network = scored.network.double()

        corrections = self._corrections(features, held)
        self._state["trust"] = np.array(
            [
                fit_trust(odds[held][asked, question], corrections[asked, question], yes, _TRUST)
                for question, (asked, yes) in enumerate(questions(outcomes[held]))
            ]
        )

    def predict_proba(self, features: pd.DataFrame) -> np.ndarray:
        corrections = self._corrections(features, np.arange(len(features)))
        return from_odds(self._linear.odds(_split(features)[0]) + self._state["trust"] * corrections)

    def save(self, stem: Path) -> None:
        self._linear.save(stem)
        weights = {f"network.{name}": tensor.numpy() for name, tensor in self._network.state_dict().items()}
        save_file(self._state | weights, f"{stem}-network.safetensors")

    def load(self, stem: Path) -> None:
        self._linear.load(stem)
        self._state = load_file(f"{stem}-network.safetensors")
        with repeatable(self._seed):
            self._network = self._new_network().double().eval()
        names = self._network.state_dict()
        self._network.load_state_dict({name: torch.tensor(self._state.pop(f"network.{name}")) for name in names})

    def _new_network(self) -> nn.Module:
        state = self._state
        return self._build(state["scale"].shape[1] + len(state["flagged"]), state["embedding_scale"].shape[1])

    def _inputs(self, features: pd.DataFrame) -> tuple[Tensor, Tensor]:
        plain, embeddings = _split(features)
        values = plain.to_numpy()
        values = np.hstack([scaled(values, self._state["scale"]), np.isnan(values[:, self._state["flagged"]])])
        embeddings = scaled(embeddings, self._state["embedding_scale"])
        return torch.from_numpy(values).contiguous(), torch.from_numpy(embeddings).contiguous()

    @torch.no_grad()
    def _corrections(self, features: pd.DataFrame, places: np.ndarray) -> np.ndarray:
        """In double precision, then rounded: kernels round by the number of rows, and a forecast must not."""
        values, embeddings = self._inputs(features)
        corrections, _ = self._correct(self._network, _windows(values, places, self.lookback), embeddings[places])
        return corrections.float().numpy()


class LSTM(_Corrector):
    lookback, _batch_size, _learning_rate = 5, 256, 0.01

    def _build(self, features: int, embedding: int) -> nn.Module:
        return _chart_reader(features)

    @staticmethod
    def _correct(network: nn.Module, windows: Tensor, embeddings: Tensor) -> tuple[Tensor, float]:
        if isinstance(network, Fused):
            return network(windows, embeddings), 0.0
        return network(windows)[:, -1], 0.0


class Fusion(LSTM):
    """The LSTM, and the mean embedding of the bar's news. Given no embeddings, as in an ablation, it is the LSTM."""

    reads_embeddings = True

    def _build(self, features: int, embedding: int) -> nn.Module:
        chart = _chart_reader(features)
        return Fused(chart, embedding, width=16, dropout=0.3) if embedding else chart


class TabNet(_Corrector):
    _batch_size, _learning_rate = 512, 0.02

    def _build(self, features: int, embedding: int) -> nn.Module:
        # At the usual momentum, the norms of a short fit would still hold their first values.
        network = tabnet.TabNet(features, _QUESTIONS, momentum=0.1)
        nn.init.zeros_(network.head)
        return network

    @staticmethod
    def _correct(network: nn.Module, windows: Tensor, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        corrections, entropy = network(windows[:, -1])
        return corrections, tabnet.SPARSITY * entropy


class Sequence(_Corrector):
    """One of the order-book study's networks, over the last 16 bars."""

    lookback, _batch_size, _learning_rate = 15, 64, 0.003

    def __init__(self, seed: int, name: str) -> None:
        super().__init__(seed)
        self._name = name

    def _build(self, features: int, embedding: int) -> nn.Module:
        return build(self._name, Shape(window=self.lookback + 1, features=features, width=16, outputs=_QUESTIONS))

    @staticmethod
    def _correct(network: nn.Module, windows: Tensor, embeddings: Tensor) -> tuple[Tensor, float]:
        return torch.cat([network(part)[:, 0] for part in windows.split(512)]), 0.0


class _Scored(nn.Module):
    """A network whose forward is the outcomes' log loss, as the sum of their questions'."""

    asked: Tensor
    answers: Tensor

    def __init__(self, network: nn.Module, corrector: _Corrector) -> None:
        super().__init__()
        self.network, self._correct = network, corrector._correct
        asked, answers = np.zeros((2, len(OUTCOMES), _QUESTIONS), np.float32)
        for question, (rows, yes) in enumerate(questions(np.array(OUTCOMES))):
            asked[rows, question], answers[rows, question] = 1, yes
        self.register_buffer("asked", torch.from_numpy(asked))
        self.register_buffer("answers", torch.from_numpy(answers))

    def forward(self, rows: Rows) -> Tensor:
        windows, embeddings, odds = rows.inputs
        corrections, penalty = self._correct(self.network, windows, embeddings)
        answers, asked = self.answers[rows.targets], self.asked[rows.targets]
        loss = functional.binary_cross_entropy_with_logits(odds + corrections, answers, asked, reduction="sum")
        return loss + penalty if self.training else loss


def _chart_reader(features: int) -> Recurrent:
    return Recurrent(features, _QUESTIONS, width=32, layers=1, dropout=0.3)


def _split(features: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    is_embedding = features.columns.str.startswith(EMBEDDING)
    return features.loc[:, ~is_embedding], features.to_numpy()[:, is_embedding]


def _flagged(values: np.ndarray) -> np.ndarray:
    """A column for each pattern of absence, which gets a flag: a network must tell no news from no feed."""
    missing = np.isnan(values)
    often = np.flatnonzero(np.abs(missing.mean(0) - 0.5) < 0.5 - _OFTEN_MISSING)
    return np.array(list({missing[:, column].tobytes(): column for column in often}.values()), np.int64)


def _windows(values: Tensor, places: np.ndarray, lookback: int) -> Tensor:
    """Each place's row, after those before it. The first row stands in for any that precede it."""
    return values[(places[:, None] + np.arange(-lookback, 1)).clip(0)]
