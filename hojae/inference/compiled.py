"""An exported classifier, run by OpenVINO on the CPU."""

import sys
from collections.abc import Iterable, Sequence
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
    def __init__(self, folder: Path, precision: str) -> None:
        hints = {
            "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[precision],
            "PERFORMANCE_HINT": "THROUGHPUT",
        }
        compiled = openvino.Core().compile_model(folder / NETWORK, "CPU", hints)
        self._inputs = len(compiled.inputs)  # ids, then segments if the model uses them
        self._queue = openvino.AsyncInferQueue(compiled)
        self._queue.set_callback(lambda request, result: result.append(request.get_output_tensor().data.copy()))

    def group_of(self, text: Tokens) -> tuple[int, int]:
        """Only texts of one length share a batch, so there is no padding."""
        return len(text.ids), max(1, _TOKENS_AT_ONCE // len(text.ids))

    def logits(self, batches: Iterable[Sequence[Tokens]]) -> list[np.ndarray]:
        results: list[list[np.ndarray]] = []
        for batch in batches:
            results.append([])
            inputs = [np.array(rows, np.int64) for rows in zip(*batch, strict=True)]
            self._queue.start_async(inputs[: self._inputs], results[-1])
        self._queue.wait_all()
        return [logits for (logits,) in results]
