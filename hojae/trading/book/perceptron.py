"""The two MLPs on arrays, so that the default model, once saved, runs without importing torch."""

from collections.abc import Callable, Mapping

import numpy as np

from hojae.trading.book.kernels import three_layers
from hojae.trading.networks.shape import Shape

Runner = Callable[[], np.ndarray]  # reads its window in place; its result may be overwritten by its next call


class Perceptron:
    def __init__(self, weights: Mapping[str, np.ndarray], shape: Shape) -> None:
        self._layers = [
            (weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in ("layers.0", "layers.2", "head")
        ]
        self._inputs, self._outputs = self._layers[0][0].shape[1], (shape.horizons, shape.outputs)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        *hidden, (head, head_bias) = self._layers
        values = windows.reshape(len(windows), -1)[:, -self._inputs :]
        for weight, bias in hidden:
            values = np.maximum(values @ weight.T + bias, 0)
        return (values @ head.T + head_bias).reshape(-1, *self._outputs)

    def runner(self, window: np.ndarray) -> Runner:
        weights = tuple(part for layer in self._layers for part in layer)
        read, outputs = window.reshape(-1)[-self._inputs :], np.zeros((1, *self._outputs), np.float32)
        flat = outputs.reshape(-1)

        def run() -> np.ndarray:
            three_layers(read, flat, *weights)
            return outputs

        return run
