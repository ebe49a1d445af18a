"""An exported network, run by OpenVINO on the CPU."""

import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from hojae.inference.runtime import Tokens

# Importing OpenVINO reports home unless this package is missing, so it is made to look missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

# The table of word vectors is most of a multilingual model. OpenVINO would read it through at every start, so it is
# kept apart, and only the rows that are wanted are read.
NETWORK, WORDS = "model.xml", "words.npy"
_SPREAD, _SIDE_BY_SIDE = "LATENCY", "THROUGHPUT"  # OpenVINO's names
_TOKENS_AT_ONCE = 512
_WORTH_COMPILING = 48  # batches; fewer are done sooner by the network that is compiled already


@cache
def _core() -> openvino.Core:
    return openvino.Core()


def describe_cpu() -> str:
    return f"{_core().get_property('CPU', 'FULL_DEVICE_NAME')}, bf16 {has_bf16()}, {openvino.__version__}"


def has_bf16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class Compiled:
    """`precision` is fp32, bf16, or mixed: bf16, with fp32 as its `careful` twin.

    Batches run side by side, each on a core. With `spreads`, a few are instead each spread over all cores.
    """

    def __init__(self, folder: Path, precision: str, spreads: bool = True) -> None:
        # Read now, though compiled when needed: by then another process may have exported a newer model here.
        self._network, self._spreads = _core().read_model(folder / NETWORK), spreads
        self._words = np.load(folder / WORDS, mmap_mode="r")
        self._inputs = len(self._network.inputs)  # word vectors, ids, then segments if the model uses them
        self._type = "f32" if precision == "fp32" else "bf16"
        self._queues: dict[str, openvino.AsyncInferQueue] = {}
        self._batches = 0  # so far, that could have run side by side
        self.careful = Compiled(folder, "fp32", spreads) if precision == "mixed" else None

    def group_of(self, text: Tokens) -> tuple[int, int]:
        """Only texts of one length share a batch, so there is no padding."""
        return len(text.ids), max(1, _TOKENS_AT_ONCE // len(text.ids))

    def outputs(self, batches: Iterable[Sequence[Tokens]], count: int) -> list[np.ndarray]:
        queue = self._queue_for(count)
        if count == 1:  # with nothing to overlap, handing it to another thread would only add a wait
            return [queue[0].infer(self._inputs_of(batch))[0] for batch in batches]
        results = []
        for batch in batches:
            results.append(result := list[np.ndarray]())
            queue.start_async(self._inputs_of(batch), result)
        queue.wait_all()
        return [rows for (rows,) in results]

    def _inputs_of(self, batch: Sequence[Tokens]) -> list[np.ndarray]:
        ids, segments = (np.array(rows, np.int64) for rows in zip(*batch, strict=True))
        return [np.asarray(self._words[ids]), ids, segments][: self._inputs]

    def _queue_for(self, count: int) -> openvino.AsyncInferQueue:
        self._batches += count if count > 1 else 0
        is_compiled = _SIDE_BY_SIDE in self._queues
        if self._spreads and (count == 1 or (self._batches < _WORTH_COMPILING and not is_compiled)):
            return self._queue(_SPREAD)
        if self.careful and not is_compiled:
            with ThreadPoolExecutor() as pool:  # compiling takes one core, and so much work will need both twins
                list(pool.map(lambda twin: twin._queue(_SIDE_BY_SIDE), (self, self.careful)))
        return self._queue(_SIDE_BY_SIDE)

    def _queue(self, aim: str) -> openvino.AsyncInferQueue:
        if aim not in self._queues:
            hints = {"INFERENCE_PRECISION_HINT": self._type, "PERFORMANCE_HINT": aim}
            queue = self._queues[aim] = openvino.AsyncInferQueue(_core().compile_model(self._network, "CPU", hints))
            queue.set_callback(lambda request, result: result.append(request.get_output_tensor().data.copy()))
        return self._queues[aim]
