"""Two bodies, a regression and a two-layer LSTM, under two losses: one that knows the classes' order, and one that
does not. Each is given every row and the first rows' classes, and returns every row's probabilities."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.networks.fitting import Rows, fit_network, repeatable, shuffled
from hojae.trading.networks.recurrent import Recurrent, zeroed
from hojae.trading.panel.settings import CLASSES

_PENALTIES = (100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.001)  # on the weights, beside the mean loss
_CHUNK, _CHUNKS, _STEPS, _LEARNING_RATE = 50, 8, 180, 0.002


class Unordered(nn.Module):
    inputs = CLASSES

    def forward(self, outputs: Tensor) -> Tensor:
        return outputs.log_softmax(-1)


class Ordered(nn.Module):
    """The cumulative logit: a logistic variable falls between two of ten cuts.

    The body gives its scale as well as its centre, since how far prices move is easier to tell than which way.
    """

    inputs = 2

    def __init__(self) -> None:
        super().__init__()
        cuts = (torch.arange(1, CLASSES) / CLASSES).logit()
        self.first, self.log_gaps = nn.Parameter(cuts[:1].clone()), nn.Parameter(cuts.diff().log())

    def forward(self, outputs: Tensor) -> Tensor:
        centre, sharpness, gaps = outputs[..., :1], outputs[..., 1:].clamp(-5, 5).exp(), self.log_gaps.exp()
        cuts = (torch.cat([self.first, gaps]).cumsum(0) - centre) * sharpness
        # The logarithm of sigmoid(upper) - sigmoid(lower), as three terms that cannot cancel.
        below, above = functional.logsigmoid(cuts), functional.logsigmoid(-cuts)
        between = (-torch.expm1(-gaps * sharpness)).log()
        return functional.pad(below, (0, 1)) + functional.pad(above, (1, 0)) + functional.pad(between, (1, 1))


Head = Ordered | Unordered  # from a body's outputs to log probabilities


class Classifier(nn.Module):
    def __init__(self, body: nn.Module, head: Head) -> None:
        super().__init__()
        self.body, self.head = body, head

    def forward(self, rows: Rows) -> Tensor:
        scores = self.head(self.body(*rows.inputs)).flatten(0, -2)
        return functional.nll_loss(scores, rows.targets.flatten(), ignore_index=-1, reduction="sum")


def forecast(model: str, values: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    rows, targets = torch.tensor(values, dtype=torch.float32), torch.tensor(classes)
    head, trained = Ordered() if model.startswith("ordinal") else Unordered(), len(classes) * 4 // 5
    with repeatable(seed):
        if model.endswith("lstm"):
            fitted = _lstm(head, rows, targets, trained, seed)
        else:
            fitted = _regression(head, rows, targets, trained)
        with torch.no_grad():
            return fitted.head.double()(fitted.body(rows[None])[0].double()).exp().numpy()


def minimise(classifier: Classifier, rows: Rows, penalty: float) -> None:
    """Ridge regression, from the weights that it has."""
    weight = classifier.get_parameter("body.weight")
    optimizer = torch.optim.LBFGS(
        classifier.parameters(), max_iter=100, history_size=10, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = classifier(rows) / len(rows.targets) + penalty / 2 * weight.square().sum()
        total.backward()
        return total.detach()

    optimizer.step(loss)


def _regression(head: Head, rows: Tensor, targets: Tensor, trained: int) -> Classifier:
    """The penalty is eased for as long as that helps on the latest rows; then those are fitted on too."""
    classifier = Classifier(zeroed(rows.shape[1], head.inputs), head)
    held_out, tried = Rows((rows[trained : len(targets)],), targets[trained:]), []
    for penalty in _PENALTIES:
        minimise(classifier, Rows((rows[:trained],), targets[:trained]), penalty)
        tried.append((classifier(held_out).item(), penalty, copy.deepcopy(classifier)))
        if len(tried) > 2 and tried[-1][0] > tried[-2][0] > tried[-3][0]:
            break
    _, penalty, classifier = min(tried, key=lambda trial: trial[0])
    minimise(classifier, Rows((rows[: len(targets)],), targets), penalty)
    return classifier


def _lstm(head: Head, rows: Tensor, targets: Tensor, trained: int, seed: int) -> Classifier:
    """It learns from stretches of the earlier rows, and keeps the weights that did best on the latest."""
    classifier = Classifier(Recurrent(rows.shape[1], head.inputs, width=100, layers=2, dropout=0), head)
    starts = shuffled(np.arange(trained - _CHUNK + 1), _CHUNKS, _STEPS, seed)
    random, doubled, shape = np.random.default_rng(seed), 2 * rows.numpy(), (_CHUNKS, _CHUNK, rows.shape[1])

    def batch(step: int) -> Rows:
        """Half of the inputs are dropped. A random bit for each is many times cheaper than torch's dropout."""
        places, kept = starts[step][:, None] + np.arange(_CHUNK), random.integers(2, size=shape, dtype=bool)
        return Rows((torch.from_numpy(doubled[places] * kept),), targets[places])

    warm_up = torch.full([_CHUNK], -1)
    held_out = Rows((rows[None, trained - _CHUNK : len(targets)],), torch.cat([warm_up, targets[trained:]]))
    fit_network(classifier, batch, held_out, _STEPS, _LEARNING_RATE, seed)
    return classifier
