"""Ways to run a network on one window, which each reads in place."""

import timeit
import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor, nn

from hojae.data.terminal import say
from hojae.trading.book import kernels
from hojae.trading.book.perceptron import Perceptron, Runner
from hojae.trading.networks.attention import CHUNK
from hojae.trading.networks.deeplob import DeepLOB, Seq2Seq
from hojae.trading.networks.transformers import Attention, Reformer
from hojae.trading.networks.windowed import DLSTM, LSTM, MLP, TickMLP, Windowed

Layer = Callable[[np.ndarray], np.ndarray]

_HINTS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1}


def eager(network: nn.Module, window: np.ndarray) -> Runner:
    shared = torch.from_numpy(window)

    def run() -> np.ndarray:
        with torch.inference_mode():
            return network(shared).numpy()

    return run


def fastest(network: Windowed, window: np.ndarray) -> Runner:
    """A compiled runner, if it agrees with torch and is quicker."""
    plain = eager(network, window)

    def slide() -> None:  # as at each tick, of which a runner may take advantage
        window[0, :-1] = window[0, 1:]

    with suppress(RuntimeError):
        run = compiled(network, window)
        window[:] = np.random.default_rng(0).standard_normal(window.shape)
        if np.allclose(run(), plain(), atol=1e-4):
            return min(run, plain, key=lambda runner: min(timeit.repeat(runner, slide, number=1)))
    say("This network has no fast path here, and will run as it is in torch")
    return plain


@singledispatch
def compiled(network: Windowed, window: np.ndarray) -> Runner:
    """By OpenVINO, unless a network has a way of its own below: OpenVINO's LSTM is slower than torch's."""
    return _exported(network, window)


@compiled.register
def _mlp(network: MLP | TickMLP, window: np.ndarray) -> Runner:
    return Perceptron({name: _array(held) for name, held in network.state_dict().items()}, network.shape).runner(window)


@compiled.register
def _two_lstms(network: LSTM, window: np.ndarray) -> Runner:
    first, second = (_LSTMLayer(network.lstm, layer) for layer in range(2))
    # Nothing stands between the last two linear layers, so they are one.
    head = _head(network, network.head.weight @ network.path.weight, network.head(network.path.bias))
    return lambda: head(second(first(window[0])))


@compiled.register
def _dlstm(network: DLSTM, window: np.ndarray) -> Runner:
    means, rows, head = _array(network.split.means), window[0], _head(network, *network.head.parameters())
    of_remainder, of_trend = _LSTMLayer(network.remainder), _LSTMLayer(network.trend)

    def run() -> np.ndarray:
        trend = means @ rows
        if network.over_time:
            return head(of_remainder(rows - trend) + of_trend(trend))
        return head(of_remainder((rows - trend).T) + of_trend(trend.T))

    return run


@compiled.register
def _deeplob(network: DeepLOB, window: np.ndarray) -> Runner:
    """A step of the convolutions' blocks reads a few rows, so after one more tick only the newest step is new."""
    convolutions, rows = network.convolutions, window[0]
    reach, before = convolutions.reach, np.full_like(rows, np.nan)
    read = np.zeros((1, reach, rows.shape[1]), np.float32)
    steps = np.zeros((1, convolutions.channels, len(rows) - reach + 1, 1), np.float32)
    others = np.zeros((1, steps.shape[2], rows.shape[1] - convolutions.book), np.float32)
    one_step = _exported(_Method(convolutions, "mapped"), read)
    inception = _exported(_Method(convolutions, "inception"), steps, others)
    lstm, head = _LSTMLayer(network.lstm), _head(network, *network.head.parameters())

    def run() -> np.ndarray:
        has_moved_by_one = np.array_equal(rows[:-1], before[1:])
        before[:], steps[:, :, :-1] = rows, steps[:, :, 1:]
        for step in range(steps.shape[2] - 1 if has_moved_by_one else 0, steps.shape[2]):
            read[0] = rows[step : step + reach]
            steps[:, :, step] = one_step()[:, :, 0]
        others[0] = rows[reach - 1 :, convolutions.book :]
        return head(lstm(inception()[0])[-1])

    return run


@compiled.register
def _seq2seq(network: Seq2Seq, window: np.ndarray) -> Runner:
    convolve, encode = _exported(network.convolutions, window), _LSTMLayer(network.encoder)
    encoded = np.zeros((1, network.shape.window, network.shape.width), np.float32)
    decode = _exported(_Method(network, "decode"), encoded, encode.cell[None, None])

    def run() -> np.ndarray:
        encoded[0] = encode(convolve()[0])
        return decode()

    return run


@compiled.register
def _reformer(network: Reformer, window: np.ndarray) -> Runner:
    """Sorting and gathering are most of its time, and OpenVINO is slower at those than torch."""
    network = deepcopy(network)
    for attention in [part for part in network.modules() if isinstance(part, Attention)]:
        attention.mix = _HashedByKernel(attention.mix.get_buffer("rotations"))
    return eager(network, window)


class _HashedByKernel(nn.Module):
    def __init__(self, rotations: Tensor) -> None:
        super().__init__()
        self._rotations = _array(torch.cat([rotations, -rotations], 2))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        heads = zip(_array(queries[0]), _array(values[0]), strict=True)
        mixed = [kernels.attend_in_chunks(*head, (head[0] @ self._rotations).argmax(2), CHUNK) for head in heads]
        return torch.from_numpy(np.stack(mixed)[None])


class _Method(nn.Module):
    """A module's method as a module, which is what can be exported."""

    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.name = module, name

    def forward(self, *inputs: Tensor) -> Tensor:
        return getattr(self.module, self.name)(*inputs)


def _exported(network: nn.Module, *inputs: np.ndarray) -> Runner:
    from hojae.inference.compiled import openvino

    examples = tuple(map(torch.from_numpy, inputs))
    try:
        with warnings.catch_warnings(action="ignore"):
            graph = openvino.convert_model(network.eval(), example_input=examples, input=[x.shape for x in inputs])
    except openvino.frontend.OpConversionFailure as error:
        raise RuntimeError(error) from None
    request = openvino.Core().compile_model(graph, "CPU", _HINTS).create_infer_request()
    for place, values in enumerate(inputs):
        if values.size:
            request.set_input_tensor(place, openvino.Tensor(values, shared_memory=True))
    outputs = request.get_output_tensor().data

    def run() -> np.ndarray:
        request.infer(share_outputs=True)
        return outputs

    return run


class _LSTMLayer:
    def __init__(self, lstm: nn.LSTM, layer: int = 0) -> None:
        of_inputs, of_state, *biases = lstm.all_weights[layer]
        self._weight, self._bias, self._recurrent = map(_array, (of_inputs.T, biases[0] + biases[1], of_state.T))
        self.cell = np.zeros(lstm.hidden_size, np.float32)

    def __call__(self, sequence: np.ndarray) -> np.ndarray:
        return kernels.recur(sequence @ self._weight, self._bias, self._recurrent, self.cell)


def _head(network: Windowed, weight: Tensor, bias: Tensor) -> Layer:
    outputs = np.zeros((1, network.shape.horizons, network.shape.outputs), np.float32)
    flat, weights = outputs.reshape(-1), (_array(weight), _array(bias))

    def run(summary: np.ndarray) -> np.ndarray:
        kernels.linear(summary.reshape(-1), flat, *weights, kernels.UNBOUNDED)
        return outputs

    return run


def _array(weights: Tensor) -> np.ndarray:
    return weights.detach().contiguous().numpy()
