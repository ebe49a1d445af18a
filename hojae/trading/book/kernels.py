"""Layers for one window, compiled. At this size, torch's calls cost more than their arithmetic."""

import numpy as np
from numba import njit

_HALF, _ONE, _TWO, _FLAT_FROM, _TINY = map(np.float32, (0.5, 1, 2, 9, 1e-24))
_ODD, _EVEN = (np.array(terms, np.float32) / 135_135 for terms in ([17_325, 378, 1], [62_370, 3_150, 28]))
UNBOUNDED = -1e30  # as the least output of a layer that has no ReLU


@njit(cache=True)
def three_layers(inputs: np.ndarray, outputs: np.ndarray, *weights: np.ndarray) -> None:
    """An MLP, given each layer's matrix and bias."""
    hidden = np.empty((2, len(weights[1])), np.float32)
    linear(inputs, hidden[0], weights[0], weights[1], 0.0)
    linear(hidden[0], hidden[1], weights[2], weights[3], 0.0)
    linear(hidden[1], outputs, weights[4], weights[5], UNBOUNDED)


@njit(cache=True, fastmath=True)
def linear(inputs: np.ndarray, outputs: np.ndarray, weight: np.ndarray, bias: np.ndarray, least: float) -> None:
    for place in range(len(outputs)):
        total = bias[place]
        for other in range(len(inputs)):
            total += weight[place, other] * inputs[other]
        outputs[place] = max(total, least)


@njit(cache=True, fastmath=True, error_model="numpy")
def recur(gates: np.ndarray, bias: np.ndarray, recurrent: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """An LSTM's state after each step, given what each step's input adds to the gates. `cell` is left as it ends."""
    width = len(recurrent)
    states, sums = np.empty((len(gates), width), np.float32), np.empty(4 * width, np.float32)
    entry, forget, new, out = sums[:width], sums[width : 2 * width], sums[2 * width : 3 * width], sums[3 * width :]
    state, cell[:] = np.zeros(width, np.float32), 0
    for step in range(len(gates)):
        for place in range(4 * width):
            sums[place] = gates[step, place] + bias[place]
        # Four rows at once, so that the sums are stored less often; to and fro, so that the last are still cached.
        for done in range(0, width, 4):
            first = width - 4 - done if step % 2 else done
            a, b, c, d = state[first], state[first + 1], state[first + 2], state[first + 3]
            rows = recurrent[first : first + 4]
            for place in range(4 * width):
                sums[place] += a * rows[0, place] + b * rows[1, place] + c * rows[2, place] + d * rows[3, place]
        for place in range(width):  # a sigmoid is half of one plus the tanh of half
            kept = (_ONE + _tanh(_HALF * forget[place])) * cell[place]
            cell[place] = _HALF * (kept + (_ONE + _tanh(_HALF * entry[place])) * _tanh(new[place]))
        for place in range(width):
            state[place] = _HALF * (_ONE + _tanh(_HALF * out[place])) * _tanh(cell[place])
            states[step, place] = state[place]
    return states


@njit(cache=True, fastmath=True, error_model="numpy")
def attend_in_chunks(queries: np.ndarray, values: np.ndarray, buckets: np.ndarray, chunk: int) -> np.ndarray:
    """Reformer's attention for one head, given each step's bucket in each round.

    To weigh each round by its share of the scores is to take one softmax over the keys of every round.
    """
    (length, channels), rounds = queries.shape, len(buckets)
    near = np.empty((length, rounds, 2 * chunk), np.uint32)
    for turn in range(rounds):
        order = np.argsort(buckets[turn] * length + np.arange(length))
        for rank in range(length):
            for place in range(2 * chunk):  # from the start of the chunk before, which for the first is the last
                near[order[rank], turn, place] = order[(rank // chunk - 1) * chunk + place]

    scales = _ONE / np.sqrt(((queries * queries).sum(1) + _TINY) * np.float32(channels))
    mixed, scores = np.zeros_like(values), np.empty(rounds * 2 * chunk, np.float32)
    for step, others in enumerate(near.reshape(length, -1)):
        for place, other in enumerate(others):
            product = np.float32(0)
            for channel in range(channels):
                product += queries[step, channel] * queries[other, channel]
            scores[place] = UNBOUNDED if other == step else product * scales[other]
        most, total = scores.max(), np.float32(0)
        for place, other in enumerate(others):
            weight = np.exp(scores[place] - most)
            total += weight
            for channel in range(channels):
                mixed[step, channel] += weight * values[other, channel]
        for channel in range(channels):
            mixed[step, channel] /= total
    return mixed


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction at half the angle, then doubled. It is within 1e-6, and unlike libm's vectorises."""
    half = min(max(value, -_FLAT_FROM), _FLAT_FROM) * _HALF
    square = half * half
    top = half * (_ONE + square * (_ODD[0] + square * (_ODD[1] + square * _ODD[2])))
    bottom = _ONE + square * (_EVEN[0] + square * (_EVEN[1] + square * _EVEN[2]))
    return _TWO * top * bottom / (top * top + bottom * bottom)
