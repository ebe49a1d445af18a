"""Ways to run a network on one window, which each reads in place. At this size, calls cost more than arithmetic."""

import timeit
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from hojae.data.terminal import say
from hojae.inference.compiled import openvino
from hojae.trading.networks.deeplob import DeepLOB
from hojae.trading.networks.windowed import DLSTM, TickMLP, Windowed

Runner = Callable[[], np.ndarray]  # whose result may be overwritten by its next call

_HINTS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1}
_HALF, _ONE, _TWO, _FLAT_FROM = map(np.float32, (0.5, 1, 2, 9))
_ODD, _EVEN = (np.array(terms, np.float32) / 135_135 for terms in ([17_325, 378, 1], [62_370, 3_150, 28]))


def eager(network: nn.Module, window: np.ndarray) -> Runner:
    shared = torch.from_numpy(window)

    def run() -> np.ndarray:
        with torch.inference_mode():
            return network(shared).numpy()

    return run


def fastest(network: Windowed, window: np.ndarray) -> Runner:
    """A compiled runner, if it agrees with torch and is quicker."""
    plain = eager(network, window)
    with suppress(openvino.frontend.OpConversionFailure, RuntimeError):
        if isinstance(network, TickMLP):
            run = _layered(network, window)
        else:
            run = _recurrent(network, window) if isinstance(network, DLSTM | DeepLOB) else _compiled(network, window)
        window[:] = np.random.default_rng(0).standard_normal(window.shape)
        if np.allclose(run(), plain(), atol=1e-4):
            return min(run, plain, key=lambda runner: min(timeit.repeat(runner, number=1)))
    say("This network has no fast path here, and will run as it is in torch")
    return plain


def _compiled(network: nn.Module, window: np.ndarray) -> Runner:
    with warnings.catch_warnings(action="ignore"):
        graph = openvino.convert_model(network, example_input=torch.from_numpy(window), input=[window.shape])
    request = openvino.Core().compile_model(graph, "CPU", _HINTS).create_infer_request()
    request.set_input_tensor(openvino.Tensor(window, shared_memory=True))
    outputs = request.get_output_tensor().data

    def run() -> np.ndarray:
        request.infer(share_outputs=True)
        return outputs

    return run


def _array(weights: Tensor) -> np.ndarray:
    return weights.detach().contiguous().numpy()


def _outputs(network: Windowed) -> np.ndarray:
    return np.zeros((1, network.shape.horizons, network.shape.outputs), np.float32)


def _layered(network: TickMLP, window: np.ndarray) -> Runner:
    weights = tuple(map(_array, (*network.layers.parameters(), *network.head.parameters())))
    row, outputs = window[0, -1], _outputs(network)
    flat = outputs.reshape(-1)

    def run() -> np.ndarray:
        _three_layers(row, flat, *weights)
        return outputs

    return run


class _Gates(nn.Module):
    """All that comes before the recurrence."""

    def __init__(self, network: DLSTM | DeepLOB) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        gates = []
        for lstm, sequence in self.network.sequences(windows):
            weight, _, first, second = lstm.all_weights[0]
            gates.append(functional.linear(sequence[0], weight, first + second))
        return torch.stack(gates)


def _recurrent(network: DLSTM | DeepLOB, window: np.ndarray) -> Runner:
    """OpenVINO's LSTM is slower than torch's on one window, so the recurrence is ours."""
    gates, outputs = _compiled(_Gates(network).eval(), window), _outputs(network)
    lstms = [lstm for lstm, _ in network.sequences(torch.from_numpy(window))]
    recurrent = np.stack([_array(lstm.get_parameter("weight_hh_l0").T) for lstm in lstms])
    head, flat = tuple(map(_array, network.head.parameters())), outputs.reshape(-1)

    def run() -> np.ndarray:
        _recur(gates(), recurrent, flat, *head)
        return outputs

    return run


@njit(cache=True, fastmath=True)
def _linear(inputs: np.ndarray, outputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, least: float) -> None:
    for place in range(len(outputs)):
        total = bias[place]
        for other in range(len(inputs)):
            total += weight[place, other] * inputs[other]
        outputs[place] = max(total, least)


@njit(cache=True)
def _three_layers(row: np.ndarray, outputs: np.ndarray, *weights: np.ndarray) -> None:
    hidden = np.empty((2, len(weights[1])), np.float32)
    _linear(row, hidden[0], weights[0], weights[1], 0.0)
    _linear(hidden[0], hidden[1], weights[2], weights[3], 0.0)
    _linear(hidden[1], outputs, weights[4], weights[5], -1e30)


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction at half the angle, then doubled. It is within 1e-6, and unlike libm's vectorises."""
    half = min(max(value, -_FLAT_FROM), _FLAT_FROM) * _HALF
    square = half * half
    top = half * (_ONE + square * (_ODD[0] + square * (_ODD[1] + square * _ODD[2])))
    bottom = _ONE + square * (_EVEN[0] + square * (_EVEN[1] + square * _EVEN[2]))
    return _TWO * top * bottom / (top * top + bottom * bottom)


@njit(cache=True, fastmath=True, error_model="numpy")
def _recur(gates: np.ndarray, recurrent: np.ndarray, outputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> None:
    """The LSTMs' states are added, and the head reads as many of the last as it has room for."""
    width = recurrent.shape[1]
    states, sums = np.zeros((gates.shape[1], width), np.float32), np.empty(4 * width, np.float32)
    entry, forget, new, out = sums[:width], sums[width : 2 * width], sums[2 * width : 3 * width], sums[3 * width :]
    for lstm in range(len(gates)):
        state, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
        for step in range(gates.shape[1]):
            for place in range(4 * width):
                sums[place] = gates[lstm, step, place]
            # Four rows at once, so that the sums are stored less often; to and fro, so that the last are still cached.
            for done in range(0, width, 4):
                first = width - 4 - done if step % 2 else done
                a, b, c, d = state[first], state[first + 1], state[first + 2], state[first + 3]
                rows = recurrent[lstm, first : first + 4]
                for place in range(4 * width):
                    sums[place] += a * rows[0, place] + b * rows[1, place] + c * rows[2, place] + d * rows[3, place]
            for place in range(width):  # a sigmoid is half of one plus the tanh of half
                kept = (_ONE + _tanh(_HALF * forget[place])) * cell[place]
                cell[place] = _HALF * (kept + (_ONE + _tanh(_HALF * entry[place])) * _tanh(new[place]))
            for place in range(width):
                state[place] = _HALF * (_ONE + _tanh(_HALF * out[place])) * _tanh(cell[place])
                states[step, place] += state[place]
    _linear(states.reshape(-1)[states.size - weight.shape[1] :], outputs, weight, bias, -1e30)
