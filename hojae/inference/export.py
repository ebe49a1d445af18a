"""A classifier's first use: export it to ONNX, and check the export against the stock model on this machine."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hojae.data.errors import InputError
from hojae.data.text import LABEL_SPELLINGS, LABELS
from hojae.encoder.checkpoints import Checkpoint, load_classifier
from hojae.inference.runtime import NETWORK, Runtime, has_bf16
from hojae.inference.texts import encode_texts

_TOLERANCE = {"bf16": 0.02, "fp32": 1e-3}  # in probability

# Invented texts of many lengths. Most are mixed news, because rounding moves an unsure score furthest.
_PROBES = (
    ("보합", ""),
    ("비트코인 오를까 내릴까", ""),
    ("ETF 순유입 줄었지만 사흘째 플러스", ""),
    ("당국 '규제 필요하나 금지는 아니다'", ""),
    ("이더리움 소폭 하락, 거래량은 증가", ""),
    ("고래는 사고 개미는 팔았다…엇갈린 코인 시장", ""),
    ("美 금리 동결, 인하 시점은 안갯속", ""),
    ("소형 토큰 하루 새 40% 급등 뒤 반락", ""),
    ("Bitcoin steadies as traders weigh mixed inflation data", ""),
    ("Miners trim holdings while funds keep buying", ""),
    ("거래소 출금 재개", "점검은 끝났으나 일부 이용자의 피해 여부는 아직 확인되지 않았다."),
    ("주간 시황", "주초에는 매도세가 우세했고 주말에는 낙폭의 절반을 되돌렸다. " * 40),
)


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, segments: torch.Tensor | None = None) -> torch.Tensor:
        return self.model(input_ids=ids, **({} if segments is None else {"token_type_ids": segments})).logits


def export(source: Path, name: str, folder: Path) -> dict[str, Any]:
    """Write the network and tokenizer into `folder`. Returns the label order, and the fastest precision that passed."""
    checkpoint = load_classifier(source)
    labels = _labels(checkpoint, name)
    tokenizer = checkpoint.plain_tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    probes = [probe for probe in encode_texts(tokenizer, _PROBES) if probe]
    wanted = 2 if checkpoint.uses_segments else 1
    inputs = [tuple(torch.tensor([row]) for row in (probe.ids, probe.type_ids)[:wanted]) for probe in probes]
    network = _Logits(checkpoint.model).eval()
    with torch.no_grad():
        expected = torch.cat([network(*tensors) for tensors in inputs]).softmax(1).numpy()
    _to_onnx(network, tuple(tensor.repeat(2, 1) for tensor in inputs[-2]), folder / NETWORK, name)

    for precision in ("bf16", "fp32") if has_bf16() else ("fp32",):
        gap = np.abs(Runtime(folder, precision).probabilities(probes) - expected).max()
        if gap <= _TOLERANCE[precision]:
            reads_bodies = getattr(checkpoint.model.config, "reads_bodies", True)
            return {"labels": labels, "precision": precision, "reads_bodies": reads_bodies}
    raise InputError(f"{name} scores differently once exported (by {gap:.3f}), so hojae cannot run it; choose another")


def _labels(checkpoint: Checkpoint, name: str) -> list[str]:
    if checkpoint.new_weights:
        raise InputError(f"{name} has no trained classifier; make one with `hojae finetune FILE --base {name}`")
    named = [str(label) for _, label in sorted(checkpoint.model.config.id2label.items())]
    labels = [LABEL_SPELLINGS.get(label.lower(), label) for label in named]
    if sorted(labels) != sorted(LABELS):
        raise InputError(
            f"{name} has the labels {named[:5]}; "
            f"set id2label in its config.json to {', '.join(LABELS)} in the model's order"
        )
    return labels


def _to_onnx(network: _Logits, example: tuple[torch.Tensor, ...], path: Path, name: str) -> None:
    any_size = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network, example, path, dynamic_shapes=[any_size] * len(example), verbose=False)
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"torch cannot export {name} to ONNX, so hojae cannot run it; choose another") from error
