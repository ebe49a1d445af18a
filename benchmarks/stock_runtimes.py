"""`python stock_runtimes.py RUNTIME FOLDER` times one stock runtime on an ONNX export, and writes RUNTIME.json there.

`optimise FOLDER` comes first. It runs in an environment of its own.
Texts are sorted by length, and each runtime gets its best batch size and mode.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

RUNTIMES = ("onnxruntime", "onnxruntime_int8", "openvino")
BATCH_SIZES = {"headlines": (16, 64), "articles": (2,), "one_headline": (1,)}


def onnxruntime(folder, file="optimised.onnx"):
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(folder / file, providers=["CPUExecutionProvider"])
    return [lambda batches: [session.run(None, batch)[0] for batch in batches]]


def onnxruntime_int8(folder):
    return onnxruntime(folder, "int8.onnx")


def optimise(folder):
    """Fuse the network with ONNX Runtime's transformer optimiser, and quantise the result."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    config = json.loads((folder / "config.json").read_bytes())
    sizes = config["num_attention_heads"], config["hidden_size"]
    fused = optimize_model(str(folder / "model.onnx"), "bert", *sizes, opt_level=0)  # the session does the rest
    assert fused.is_fully_optimized(), fused.get_fused_operator_statistics()
    fused.save_model_to_file(str(folder / "optimised.onnx"))
    floats = {"DefaultTensorType": onnx.TensorProto.FLOAT}  # which it cannot infer for the fused operators
    quantize_dynamic(folder / "optimised.onnx", folder / "int8.onnx", extra_options=floats)


def openvino(folder):
    sys.modules["openvino_telemetry"] = None
    import openvino

    plain = openvino.compile_model(folder / "model.onnx", "CPU")
    queue = openvino.AsyncInferQueue(
        openvino.compile_model(folder / "model.onnx", "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    )
    queue.set_callback(lambda request, result: result.append(request.get_output_tensor().data.copy()))

    def overlapped(batches):
        results = [[] for _ in batches]
        for batch, result in zip(batches, results, strict=True):
            queue.start_async(batch, result)
        queue.wait_all()
        return [logits for (logits,) in results]

    return [lambda batches: [plain(batch)[0] for batch in batches], overlapped]


def score(run, tokenizer, texts, size):
    encodings = tokenizer.encode_batch_fast([(title, body) if body else title for title, body in texts])
    order, batches = np.argsort([len(encoding) for encoding in encodings]), []
    for start in range(0, len(order), size):
        batch = [encodings[place] for place in order[start : start + size]]
        for encoding in batch:
            encoding.pad(len(batch[-1]))
        fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        batches.append({name: np.array([getattr(text, field) for text in batch]) for name, field in fields.items()})
    return np.concatenate(run(batches))[order.argsort()]


def main(runtime, folder):
    tokenizer, modes = Tokenizer.from_file(str(folder / "tokenizer.json")), globals()[runtime](folder)
    result = {"seconds": {}}
    for name, texts in json.loads((folder / "texts.json").read_bytes()).items():
        times = []
        for run in modes * (30 if name == "one_headline" else 1):
            for size in BATCH_SIZES[name]:
                started = time.perf_counter()
                logits = score(run, tokenizer, texts, size)
                times.append(time.perf_counter() - started)
        result["seconds"][name] = min(times)
        if name == "headlines":
            result["probabilities"] = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True)).tolist()
    (folder / f"{runtime}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    if sys.argv[1] == "optimise":
        optimise(Path(sys.argv[2]))
    else:
        main(sys.argv[1], Path(sys.argv[2]))
