"""TabNet's training beside pytorch-tabnet's: the same rows, network, batches and number of steps."""

import warnings
from functools import partial

import numpy as np
import torch
from pytorch_tabnet.tab_model import TabNetClassifier
from torch.nn import functional

from benchmarks.harness import seconds
from hojae.trading.networks.fitting import Rows, fit_network, repeatable, shuffled
from hojae.trading.networks.tabnet import SPARSITY, TabNet

_ROWS, _FEATURES, _BATCH, _EPOCHS = 16_384, 37, 1_024, 10  # about 7 years of 4-hour bars, with CBITS's features


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = TabNet(_FEATURES, 3)

    def forward(self, rows: Rows) -> torch.Tensor:
        scores, entropy = self.network(*rows.inputs)
        return functional.cross_entropy(scores, rows.targets, reduction="sum") + SPARSITY * entropy


def tabnet_seconds() -> dict[str, float]:
    """Ours trains on one thread, and also checks a held-out batch; the peer has the better of one thread and all."""
    values = np.random.default_rng(0).standard_normal((_ROWS, _FEATURES), np.float32)
    classes = np.digitize(values[:, 0] * values[:, 1] + values[:, 2], [-0.5, 0.5])
    threads = dict.fromkeys([1, torch.get_num_threads()])  # which leaves the count as it was
    return {
        "hojae": seconds(partial(_ours, values, classes), 3),
        "pytorch_tabnet": min(seconds(partial(_theirs, values, classes, count), 2) for count in threads),
    }


def _ours(values: np.ndarray, classes: np.ndarray) -> None:
    def rows(places: np.ndarray) -> Rows:
        return Rows((torch.from_numpy(values[places]),), torch.from_numpy(classes[places]))

    steps = _EPOCHS * _ROWS // _BATCH
    order = shuffled(np.arange(_ROWS), _BATCH, steps, seed=0)
    with repeatable(0):
        fit_network(Classifier(), lambda step: rows(order[step]), rows(order[0]), steps, 0.02, seed=0)


def _theirs(values: np.ndarray, classes: np.ndarray, threads: int) -> None:
    torch.set_num_threads(threads)
    with warnings.catch_warnings(action="ignore"):  # that it will not stop early
        peer = TabNetClassifier(verbose=0, device_name="cpu")
        peer.fit(values, classes, max_epochs=_EPOCHS, batch_size=_BATCH, compute_importance=False)
