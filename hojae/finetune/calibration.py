"""Temperature scaling, from Guo et al., "On Calibration of Modern Neural Networks", folded into the weights."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from hojae.data.labels import LABELS

_BOUNDS = (0.5, 5.0)  # a validation set with no mistake in it would otherwise ask for certainty


def best_temperature(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The divisor of the logits that gives the least loss, and that loss."""

    def loss(temperature: float) -> float:
        return -log_softmax(logits / temperature, 1)[np.arange(len(labels)), labels].mean()

    best = minimize_scalar(loss, bounds=_BOUNDS)
    return float(best.x), float(best.fun)


def output_layer(model: torch.nn.Module) -> torch.nn.Linear:
    *_, output = (module for module in model.modules() if isinstance(module, torch.nn.Linear))
    return output


def apply_temperature(model: torch.nn.Module, temperature: float) -> None:
    for parameter in output_layer(model).parameters():
        parameter.data /= temperature


def favour_neutral(model: torch.nn.Module, bias: float) -> None:
    if bias:
        output_layer(model).bias.data[LABELS.index("neutral")] += bias
