"""The two tasks on top of the fast forward pass. Each `forward` returns a batch's summed loss."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from hojae.encoder.forward import can_pack, encode
from hojae.encoder.packing import Batch


class _SummedCrossEntropy(torch.autograd.Function):
    """Cross-entropy whose gradient is its own softmax, edited in place: no further vocabulary-wide tensor is made."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor) -> Tensor:
        counted, cells = (
            targets >= 0,
            (torch.arange(len(targets), device=targets.device), targets.clamp(min=0)),
        )
        probabilities = logits.softmax(-1, dtype=logits.dtype)
        right = probabilities[cells]
        context.save_for_backward(probabilities.index_put_(cells, right - 1), counted[:, None])
        return -(right.float().clamp(min=1e-37).log() * counted).sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        errors, counted = context.saved_tensors
        return errors.mul_((gradient * counted).to(errors.dtype)), None


class MaskedWords(nn.Module):
    """Masked-language modelling, with the vocabulary head on the masked positions alone."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def logits(self, batch: Batch) -> Tensor:
        head = self.model.lm_head if hasattr(self.model, "lm_head") else self.model.cls
        return head(encode(self.model.base_model, batch.inputs, batch.picks))

    def forward(self, batch: Batch) -> Tensor:
        return _SummedCrossEntropy.apply(self.logits(batch), batch.targets)


class Classes(nn.Module):
    """One class for each text, whose first token is the pick. An encoder that cannot pack takes one text to a row."""

    def __init__(self, model: PreTrainedModel, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.model, self.label_smoothing = model, label_smoothing

    def logits(self, batch: Batch) -> Tensor:
        model, inputs = self.model, batch.inputs
        if not can_pack(model.config):
            segments = {"token_type_ids": inputs.segments} if inputs.segments.any() else {}
            return model(input_ids=inputs.ids, attention_mask=(inputs.texts >= 0).long(), **segments).logits
        first = encode(model.base_model, inputs, batch.picks)[:, None]
        if model.config.model_type in ("roberta", "xlm-roberta"):
            return model.classifier(first)
        pooler = model.pooler if model.config.model_type == "deberta-v2" else model.base_model.pooler
        return model.classifier(model.dropout(pooler(first)))

    def forward(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(
            self.logits(batch), batch.targets, reduction="sum", label_smoothing=self.label_smoothing
        )
