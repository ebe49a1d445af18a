"""The two tasks on top of the fast forward pass. Each `forward` returns a batch's summed loss."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from hojae.encoder.forward import can_pack, encode
from hojae.encoder.layers import linear, working_dtype
from hojae.encoder.packing import Batch


class _WordLoss(torch.autograd.Function):
    """The vocabulary's layer and the summed cross-entropy, whose gradient is its own softmax, edited in place."""

    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        states, weight = states.to(working_dtype(states)), weight.to(working_dtype(states))
        cells = torch.arange(len(targets), device=targets.device), targets.clamp(min=0)
        logits = linear(states, weight, bias)
        probabilities = torch.softmax(logits, -1, dtype=logits.dtype, out=logits)
        right, counted = probabilities[cells], targets >= 0
        context.save_for_backward(probabilities.index_put_(cells, right - 1), states, weight, counted[:, None])
        return -(right.float().clamp(min=1e-37).log() * counted).sum()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        errors, states, weight, counted = context.saved_tensors
        # The scale goes on the narrow side of each product, not on the tensor that is as wide as the vocabulary.
        scale = (gradient * counted).to(errors.dtype)
        return (errors @ weight) * scale, errors.T @ (states * scale), (scale.T @ errors)[0], None


class MaskedWords(nn.Module):
    """Masked-language modelling, with the vocabulary head on the masked positions alone."""

    def __init__(self, model: PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def logits(self, batch: Batch) -> Tensor:
        return self.model.get_output_embeddings()(self._states(batch))

    def forward(self, batch: Batch) -> Tensor:
        if not batch.targets.is_cpu or torch.compiler.is_compiling():  # the compiler fuses this by itself
            return functional.cross_entropy(self.logits(batch).float(), batch.targets, reduction="sum")
        words = self.model.get_output_embeddings()
        return _WordLoss.apply(self._states(batch), words.weight, words.bias, batch.targets)

    def _states(self, batch: Batch) -> Tensor:
        model, inputs = self.model, batch.inputs
        if can_pack(model.config):
            hidden = encode(model.base_model, inputs, batch.picks)
        else:
            hidden = model.base_model(inputs.ids, (inputs.texts >= 0).long())[0].flatten(0, 1)[batch.picks]
        dense, activation, norm = head_of(model)
        return norm(activation(dense(hidden)))


def head_of(model: Any) -> tuple[nn.Linear, Any, nn.LayerNorm]:
    """What stands between the encoder and the vocabulary's layer."""
    if hasattr(model, "lm_head"):
        return model.lm_head.dense, functional.gelu, model.lm_head.layer_norm
    transform = model.cls.predictions.transform
    return transform.dense, transform.transform_act_fn, transform.LayerNorm


class Classes(nn.Module):
    """One class for each text, whose first token is the pick. An encoder that cannot pack takes one text to a row."""

    def __init__(
        self, model: PreTrainedModel, weights: list[float] | None = None, label_smoothing: float = 0.0
    ) -> None:
        super().__init__()
        self.model, self.label_smoothing = model, label_smoothing
        self.weights = nn.Buffer(torch.tensor(weights or [1.0] * model.config.num_labels), persistent=False)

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
            self.logits(batch), batch.targets, self.weights, reduction="sum", label_smoothing=self.label_smoothing
        )
