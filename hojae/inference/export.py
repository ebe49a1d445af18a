"""A classifier's first use: find the fastest way to run it that agrees with the stock model on this machine."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hojae.data.errors import InputError
from hojae.data.labels import LABELS
from hojae.data.terminal import say
from hojae.encoder.checkpoints import Checkpoint, load_classifier
from hojae.encoder.forward import can_pack
from hojae.inference.compiled import NETWORK, Compiled, has_bf16
from hojae.inference.eager import Eager
from hojae.inference.probes import PROBES, agreement
from hojae.inference.runtime import Runtime, Tokens, probabilities_of
from hojae.inference.texts import Reader

_TRIED_ALONE = 20  # probes


def export(source: Path, name: str, folder: Path, device: str) -> dict[str, Any]:
    """Write the tokenizer and the network into `folder`, and return how to run them."""
    checkpoint = load_classifier(source, attn_implementation="eager" if device == "cpu" else None)
    config = checkpoint.model.config
    if checkpoint.new_weights:
        raise InputError(f"{name} has no trained classifier; make one with `hojae finetune FILE --base {name}`")
    if config.num_labels != len(LABELS):
        raise InputError(f"{name} has {config.num_labels} labels, and hojae needs {', '.join(LABELS)}; choose another")
    reader = Reader(checkpoint.plain_tokenizer(), getattr(config, "reads_bodies", True))
    reader.tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    probes = [Tokens.of(text.encoding) for text in reader.read(PROBES)]
    expected = probabilities_of(Eager(checkpoint, "cpu", "fp32"), probes)
    if not np.isfinite(expected).all():
        raise InputError(f"{name} gives scores that are not numbers; its weights are damaged")
    surest = int(expected.max(1).argmax())  # every later load runs this one again
    facts = {
        "labels": [str(label) for _, label in sorted(config.id2label.items())],
        "reads_bodies": reader.reads_bodies,
        "probe": probes[surest],
        "expected": expected[surest].tolist(),
        "spreads": False,
    }
    with suppress(RuntimeError):  # what torch's exporter and OpenVINO raise for a network that they cannot take
        for backend, precision, runtime in _fast_paths(checkpoint, folder, device, probes[-1]):
            ours = probabilities_of(runtime, probes)
            if (found := agreement(ours, expected, precision))["passed"]:
                alone = [probabilities_of(runtime, [probe])[0] for probe in probes[:_TRIED_ALONE]]
                facts["spreads"] = np.array_equal(alone, ours[:_TRIED_ALONE])  # only if that changes no score
                return facts | {"backend": backend, "precision": precision, "agreement": found}
    say(f"{name} has no fast path here, and will run as it is in torch")
    return facts | {"backend": "cpu", "precision": "fp32", "agreement": agreement(expected, expected, "fp32")}


def _fast_paths(
    checkpoint: Checkpoint, folder: Path, device: str, example: Tokens
) -> Iterator[tuple[str, str, Runtime]]:
    if device == "cuda":
        yield from ((device, precision, Eager(checkpoint, device, precision)) for precision in ("fp16", "fp32"))
        return
    _to_onnx(checkpoint, example, folder / NETWORK)
    for precision in ("bf16", "mixed", "fp32") if has_bf16() else ("fp32",):
        yield "openvino", precision, Compiled(folder, precision)


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, segments: torch.Tensor | None = None) -> torch.Tensor:
        return self.model(input_ids=ids, **({} if segments is None else {"token_type_ids": segments})).logits


def _to_onnx(checkpoint: Checkpoint, example: Tokens, path: Path) -> None:
    if can_pack(checkpoint.model.config):  # the head reads the first token alone, so the last layer skips the rest
        last = checkpoint.model.base_model.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda _, inputs: tuple(states[:, :1] for states in inputs))
    inputs = tuple(torch.tensor([row, row]) for row in example[: 1 + checkpoint.uses_segments])
    any_size = [{0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}] * len(inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(_Logits(checkpoint.model).eval(), inputs, path, dynamic_shapes=any_size, verbose=False)
