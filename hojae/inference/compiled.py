"""An exported classifier, run by OpenVINO on the CPU."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from hojae.inference.runtime import Tokens

# Importing OpenVINO reports home unless this package is missing, so it is made to look missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

NETWORK = "model.onnx"
_TOKENS_AT_ONCE = 512


def describe_machine() -> str:
    """What an export's accuracy check holds for."""
    return f"{openvino.Core().get_property('CPU', 'FULL_DEVICE_NAME')}, bf16 {has_bf16()}, {openvino.__version__}"


def has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class Compiled:
    """`precision` is fp32, bf16, or mixed: bf16, and fp32 again for a text of which the model is unsure.

    Batches run side by side, each on a core. With `spreads`, a lone batch is spread over all of them instead.
    """

    def __init__(self, folder: Path, precision: str, spreads: bool = True) -> None:
        self._file, self._spreads = folder / NETWORK, spreads
        self._type = "f32" if precision == "fp32" else "bf16"
        self._queues: dict[bool, openvino.AsyncInferQueue] = {}
        self.careful = Compiled(folder, "fp32", spreads) if precision == "mixed" else None

    def group_of(self, text: Tokens) -> tuple[int, int]:
        """Only texts of one length share a batch, so there is no padding."""
        return len(text.ids), max(1, _TOKENS_AT_ONCE // len(text.ids))

    def logits(self, batches: Iterable[Sequence[Tokens]]) -> list[np.ndarray]:
        first = list(islice(batches := iter(batches), 2))
        queue, results = self._queue(lone=self._spreads and len(first) == 1), []
        for batch in chain(first, batches):
            results.append(result := list[np.ndarray]())
            inputs = [np.array(rows, np.int64) for rows in zip(*batch, strict=True)]
            queue.start_async(inputs[: self._inputs], result)
        queue.wait_all()
        return [logits for (logits,) in results]

    def _queue(self, lone: bool) -> openvino.AsyncInferQueue:
        if lone not in self._queues:
            hints = {"INFERENCE_PRECISION_HINT": self._type, "PERFORMANCE_HINT": "LATENCY" if lone else "THROUGHPUT"}
            compiled = openvino.Core().compile_model(self._file, "CPU", hints)
            self._inputs = len(compiled.inputs)  # ids, then segments if the model uses them
            queue = self._queues[lone] = openvino.AsyncInferQueue(compiled)
            queue.set_callback(lambda request, result: result.append(request.get_output_tensor().data.copy()))
        return self._queues[lone]
