"""A forward pass over a stock BERT, RoBERTa or DeBERTa's own modules.

It differs from the stock one in two ways: texts that share a row cannot attend to each other, and the last
layer's work after attention is done only where a prediction is wanted.
"""

from typing import Any

from torch import Tensor
from transformers import PreTrainedModel

from hojae.encoder.attention import attention_of
from hojae.encoder.layers import dropout, linear, working_dtype
from hojae.encoder.packing import Packed


def can_pack(config: Any) -> bool:
    """Whether `encode` computes what this model's stock forward does."""
    if config.model_type == "deberta-v2":
        return bool(
            config.relative_attention
            and getattr(config, "share_att_key", False)
            and set(config.pos_att_type or ()) == {"c2p", "p2c"}
            and not getattr(config, "conv_kernel_size", 0)  # a convolution would reach into the next text
        )
    return config.model_type in ("bert", "roberta", "xlm-roberta") and not config.is_decoder


def first_position(encoder: PreTrainedModel) -> int:
    """RoBERTa counts positions from just after its padding id."""
    padding_id = getattr(getattr(encoder, "embeddings", None), "padding_idx", None)
    return 0 if padding_id is None else padding_id + 1


def encode(encoder: PreTrainedModel, inputs: Packed, picks: Tensor) -> Tensor:
    """The last hidden states at `picks`, which count places across rows."""
    hidden = encoder.embeddings(
        input_ids=inputs.ids,
        token_type_ids=inputs.segments,
        position_ids=inputs.positions + first_position(encoder),
    )
    hidden = hidden.to(working_dtype(hidden)).flatten(0, 1)
    attend, layers = attention_of(encoder, inputs.texts, hidden.dtype), encoder.encoder.layer
    for number, layer in enumerate(layers, 1):
        context = attend(layer.attention.self, hidden)
        if number == len(layers):
            context, hidden = context.index_select(0, picks), hidden.index_select(0, picks)
        hidden = _add_and_norm(layer.attention.output, context, hidden)
        widened = linear(hidden, layer.intermediate.dense.weight, layer.intermediate.dense.bias)
        hidden = _add_and_norm(layer.output, layer.intermediate.intermediate_act_fn(widened), hidden)
    return hidden


def _add_and_norm(output: Any, states: Tensor, residual: Tensor) -> Tensor:
    return output.LayerNorm(
        dropout(output.dropout, linear(states, output.dense.weight, output.dense.bias)).add_(residual)
    )
