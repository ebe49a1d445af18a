"""A forward pass over a stock BERT, RoBERTa or DeBERTa's own modules.

It differs from the stock one in two ways: texts that share a row cannot attend to each other, and the last
layer's work after attention is done only where a prediction is wanted.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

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
    device = hidden.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype
    apart = inputs.texts[:, None, :, None] != inputs.texts[:, None, None, :]
    mask = torch.zeros_like(apart, dtype=dtype).masked_fill_(apart, -torch.inf)

    attend = partial(_attention, mask=mask)
    if encoder.config.model_type == "deberta-v2":
        distances = _distances(encoder.encoder, inputs.ids.shape[1], hidden.device)
        attend = partial(_disentangled, mask=mask, table=encoder.encoder.get_rel_embedding(), distances=distances)

    layers = encoder.encoder.layer
    for layer in layers:
        context = attend(layer.attention.self, hidden).transpose(1, 2).flatten(2)
        if layer is layers[-1]:
            context, hidden = (states.flatten(0, 1).index_select(0, picks) for states in (context, hidden))
        hidden = _add_and_norm(layer.attention.output, context, hidden)
        hidden = _add_and_norm(layer.output, layer.intermediate(hidden), hidden)
    return hidden


def _add_and_norm(output: Any, states: Tensor, residual: Tensor) -> Tensor:
    return output.LayerNorm(dropout(output.dropout, output.dense(states)) + residual)


def dropout(module: nn.Dropout, states: Tensor) -> Tensor:
    """What `module` does, with four choices cut from each random number: on a CPU, drawing them is the slow part."""
    if not module.training or not module.p or states.device.type != "cpu":
        return module(states)
    draws = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: states.numel()].view(states.shape) >= round((module.p - 0.5) * 2**16)
    return (states * kept.view(torch.uint8).to(states.dtype)).div_(1 - module.p)


def _project(states: Tensor, heads: int, *linears: nn.Linear) -> tuple[Tensor, ...]:
    """Several projections in one multiplication, each as rows by heads by width by head size."""
    weight = torch.cat([linear.weight for linear in linears])
    bias = torch.cat([linear.bias for linear in linears])
    projected = functional.linear(states, weight, bias).unflatten(-1, (len(linears), heads, -1))
    return tuple(part.transpose(1, 2) for part in projected.unbind(2))


def _attention(module: Any, hidden: Tensor, mask: Tensor) -> Tensor:
    query, key, value = _project(hidden, module.num_attention_heads, module.query, module.key, module.value)
    if query.device.type == "cpu":  # where plain multiplications train faster than the fused kernel
        return _weighted((query * query.shape[-1] ** -0.5) @ key.mT, mask, value, module.dropout)
    return functional.scaled_dot_product_attention(query, key, value, mask, module.dropout.p * module.training)


def _weighted(scores: Tensor, mask: Tensor, value: Tensor, module: nn.Dropout) -> Tensor:
    return dropout(module, (scores + mask).softmax(-1)) @ value


def _distances(stack: Any, width: int, device: torch.device) -> Tensor:
    """For each query and key, the row of DeBERTa's table of relative positions. Packing does not change it."""
    places = torch.arange(width, device=device)
    distances = places[:, None] - places
    if stack.position_buckets > 0:
        distances = make_log_bucket_position(distances, stack.position_buckets, stack.max_relative_positions).long()
    span = stack.rel_embeddings.num_embeddings // 2
    return (distances + span).clamp(0, 2 * span - 1)


def _disentangled(module: Any, hidden: Tensor, mask: Tensor, table: Tensor, distances: Tensor) -> Tensor:
    """Content to content, content to position and position to content."""
    heads, to_query, to_key = module.num_attention_heads, module.query_proj, module.key_proj
    query, key, value = _project(hidden, heads, to_query, to_key, module.value_proj)
    position_query, position_key = _project(module.pos_dropout(table)[None], heads, to_query, to_key)
    scale = (3 * query.shape[-1]) ** -0.5
    query = query * scale
    shape = (*query.shape[:2], *distances.shape)
    scores = (
        query @ key.mT
        + (query @ position_key.mT).gather(-1, distances.expand(shape))
        + ((position_query * scale) @ key.mT).gather(-2, distances.expand(shape))
    )
    return _weighted(scores, mask, value, module.dropout)
