"""An exported classifier, run by OpenVINO on the CPU."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Encoding

# Importing OpenVINO reports home unless this package is missing, so it is made to look missing.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

NETWORK = "model.onnx"
_TOKENS_AT_ONCE = 512


def describe_machine() -> str:
    """What an export's accuracy check holds for."""
    return f"{openvino.Core().get_property('CPU', 'FULL_DEVICE_NAME')}, OpenVINO {openvino.__version__}"


def has_bf16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class Runtime:
    def __init__(self, folder: Path, precision: str) -> None:
        hints = {
            "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[precision],
            "PERFORMANCE_HINT": "THROUGHPUT",
        }
        compiled = openvino.Core().compile_model(folder / NETWORK, "CPU", hints)
        self._inputs = len(compiled.inputs)  # ids, then segments if the model uses them
        self._queue = openvino.AsyncInferQueue(compiled)
        self._queue.set_callback(_store)
        self._one_caller = threading.Lock()

    def probabilities(
        self, encodings: Sequence[Encoding | None], advance: Callable[[int], None] = lambda count: None
    ) -> np.ndarray:
        """A row for each text in the model's own label order; NaN where there is no text.

        Only texts of one length share a batch. With no padding, a text's score cannot depend on its neighbours.
        """
        by_length = defaultdict(list)
        for place, encoding in enumerate(encodings):
            if encoding is not None:
                by_length[len(encoding)].append((place, encoding))
        logits = np.full((len(encodings), 3), np.nan)
        with self._one_caller:
            for length, texts in by_length.items():
                size = max(1, _TOKENS_AT_ONCE // length)
                for start in range(0, len(texts), size):
                    places, batch = zip(*texts[start : start + size], strict=True)
                    inputs = [[text.ids for text in batch], [text.type_ids for text in batch]][: self._inputs]
                    self._queue.start_async([np.array(rows, np.int64) for rows in inputs], (logits, list(places)))
                    advance(len(batch))
            self._queue.wait_all()
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)


def _store(request: openvino.InferRequest, destination: tuple[np.ndarray, list[int]]) -> None:
    logits, places = destination
    logits[places] = request.get_output_tensor().data
