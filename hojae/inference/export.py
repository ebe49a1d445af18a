"""A model's first use: find the fastest way to run it that agrees with the stock model on this machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hojae.data.errors import InputError
from hojae.data.terminal import say
from hojae.inference.compiled import Compiled, has_bf16, openvino
from hojae.inference.convert import convert
from hojae.inference.eager import Eager
from hojae.inference.runtime import Runtime
from hojae.inference.stock import Stock
from hojae.inference.task import Task

_TRIED_ALONE = 20  # probes
_CANNOT_RUN = RuntimeError, openvino.frontend.OpConversionFailure, openvino.frontend.OpValidationFailure


def export(task: Task, source: Path, name: str, folder: Path, device: str) -> dict[str, Any]:
    """Write the tokenizer and the network into `folder`, and return how to run them."""
    stock = task.load(source, name, "eager" if device == "cpu" else None)
    stock.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    expected = task.results(Eager(stock, "cpu", "fp32"), stock.probes, None)
    if not np.isfinite(expected).all():
        raise InputError(f"{name} gives results that are not numbers; its weights are damaged")
    surest = int(expected.max(1).argmax())  # every later load runs this one again
    facts = stock.facts | {"probe": stock.probes[surest], "expected": expected[surest].tolist()}
    try:
        for backend, precision, runtime in _fast_paths(task, stock, folder, device):
            ours = task.results(runtime, stock.probes, None)
            if (found := task.agreement(ours, expected, precision))["passed"]:
                spreads = backend == "openvino" and _can_spread(task, stock, Compiled(folder, precision), ours)
                return facts | {"backend": backend, "precision": precision, "spreads": spreads, "agreement": found}
    except torch.OutOfMemoryError:  # which passes, and so must not be remembered
        raise InputError(f"the GPU has no room for {name}; free it, or hide it with CUDA_VISIBLE_DEVICES=") from None
    except _CANNOT_RUN:
        pass
    say(f"{name} has no fast path here, and will run as it is in torch")
    return facts | {"backend": "cpu", "precision": "fp32", "agreement": task.agreement(expected, expected, "fp32")}


def _fast_paths(task: Task, stock: Stock, folder: Path, device: str) -> Iterator[tuple[str, str, Runtime]]:
    stock.trim()
    if device == "cuda":
        yield from ((device, precision, Eager(stock, device, precision)) for precision in ("fp16", "fp32"))
        return
    convert(stock, folder)
    for precision in ("bf16", "mixed", "fp32") if has_bf16() else ("fp32",):
        if precision in task.tolerances:
            yield "openvino", precision, Compiled(folder, precision, spreads=False)


def _can_spread(task: Task, stock: Stock, spread: Runtime, together: np.ndarray) -> bool:
    """Only if that changes no result."""
    alone = [task.results(spread, [probe], None)[0] for probe in stock.probes[:_TRIED_ALONE]]
    return np.array_equal(alone, together[:_TRIED_ALONE])
