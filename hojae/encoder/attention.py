"""Attention within each text of a row: BERT's, and DeBERTa's disentangled kind.

States come and go as a matrix with a line for each token. In between they are heads by rows by width by head size.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from hojae.encoder.layers import dropout, linear
from hojae.encoder.packing import cell_width, is_in_cells

Attend = Callable[[Any, Tensor], Tensor]  # from a stock self-attention module and its input


def attention_of(encoder: Any, texts: Tensor, dtype: torch.dtype) -> Attend:
    """`texts` says, for each row and place, which text is there."""
    config = encoder.config
    drops = encoder.training and encoder.encoder.layer[0].attention.self.dropout.p > 0
    if texts.is_cuda and torch.compiler.is_compiling() and config.model_type != "deberta-v2" and not drops:
        return flex_of(texts)
    apart = [group[:, :, None] != group[:, None, :] for group in _groups(texts)]
    masks = [torch.zeros_like(group, dtype=dtype).masked_fill_(group, -torch.inf) for group in apart]
    if config.model_type != "deberta-v2":
        return partial(_plain, masks=masks)
    windows = [_windows(encoder.encoder, mask.shape[1], texts.device) for mask in masks]
    return partial(_disentangled, masks=masks, table=encoder.encoder.get_rel_embedding(), windows=windows)


def flex_of(texts: Tensor) -> Attend:
    """A kernel that skips the blocks in which no two tokens share a text. It has no dropout, and must be compiled."""
    rows, width = texts.shape
    blocks = create_block_mask(
        lambda row, _, query, key: texts[row, query] == texts[row, key], rows, None, width, width, texts.device
    )

    def attend(module: Any, hidden: Tensor) -> Tensor:
        [parts] = _project(hidden, module, (module.query, module.key, module.value), [texts.shape])
        query, key, value = (part.transpose(0, 1) for part in parts)
        return _merge([flex_attention(query, key, value, block_mask=blocks).transpose(0, 1)])

    return attend


def _groups(texts: Tensor) -> list[Tensor]:
    """Rows of short texts come first, and on a CPU each of their cells is attended to as a narrow row of its own."""
    if not texts.is_cpu or torch.compiler.is_compiling():
        return [texts]
    narrow = int(is_in_cells(texts).cumprod(0).sum())
    groups = texts[:narrow].reshape(-1, cell_width(texts.shape[1])), texts[narrow:]
    return [group for group in groups if len(group)]


def _plain(module: Any, hidden: Tensor, masks: list[Tensor]) -> Tensor:
    groups = _project(hidden, module, (module.query, module.key, module.value), [mask.shape for mask in masks])
    scale = module.attention_head_size**-0.5
    return _merge([_weigh(parts, mask, scale, module.dropout) for parts, mask in zip(groups, masks, strict=True)])


def _disentangled(module: Any, hidden: Tensor, masks: list[Tensor], table: Tensor, windows: list[Tensor]) -> Tensor:
    """Content to content, content to position and position to content."""
    linears, scale = (module.query_proj, module.key_proj, module.value_proj), (3 * module.attention_head_size) ** -0.5
    table = module.pos_dropout(table)
    position_query, position_key = (linear(table, one.weight, one.bias) * scale for one in linears[:2])
    contexts = []
    groups = _project(hidden, module, linears, [mask.shape for mask in masks])
    for (query, key, value), mask, (ahead, behind) in zip(groups, masks, windows, strict=True):
        by_query, by_key = _by_distance(query, position_key, ahead), _by_distance(key, position_query, behind)
        # A copy turns a matrix over several times faster than a sum reads it crosswise.
        bias = (mask.view(by_query.shape[1:]) + by_query).flatten(2, 3) + by_key.flatten(2, 3).mT.contiguous()
        contexts.append(_weigh((query, key, value), bias, scale, module.dropout))
    return _merge(contexts)


def _by_distance(states: Tensor, positions: Tensor, windows: Tensor) -> Tensor:
    """Each token's product with the position of each other: heads by rows by blocks by block size by width.

    The stock model multiplies with every position and gathers, and scatters on the way back. Here a block of tokens
    meets the window of distances that it needs. Each token's part of that starts one place before the last one's,
    so a view with a shorter stride picks it out.
    """
    heads, rows, width, size = states.shape
    blocks, span = windows.shape
    block = width // blocks
    grouped = states.unflatten(2, (blocks, block)).transpose(1, 2).reshape(heads, blocks, rows * block, size)
    met = positions.index_select(0, windows.flatten()).view(blocks, span, heads, size)
    products = (grouped @ met.permute(2, 0, 1, 3).contiguous().mT).contiguous()
    strides = (blocks * rows * block * span, block * span, rows * block * span, span - 1, 1)
    return products.as_strided((heads, rows, blocks, block, width), strides, block - 1)


def _windows(stack: Any, width: int, device: torch.device) -> Tensor:
    """For each block of queries, and then of keys, the rows of DeBERTa's table that its window holds."""
    block = math.gcd(width, 32 if width < 256 else 64)
    lasts = torch.arange(block - 1, width, block, device=device)
    distances = lasts[:, None] - torch.arange(width + block, device=device)
    distances = torch.stack([distances, -distances])
    if stack.position_buckets > 0:
        distances = make_log_bucket_position(distances, stack.position_buckets, stack.max_relative_positions).long()
    middle = stack.rel_embeddings.num_embeddings // 2
    return (distances + middle).clamp(0, 2 * middle - 1)


def _project(
    states: Tensor, module: Any, linears: Sequence[nn.Linear], shapes: list[torch.Size]
) -> Iterator[list[Tensor]]:
    """The queries, keys and values of each group of rows, from one multiplication."""
    projected = linear(states, torch.cat([one.weight for one in linears]), torch.cat([one.bias for one in linears]))
    groups = projected.split([rows * width for rows, width, *_ in shapes]) if len(shapes) > 1 else [projected]
    for group, (rows, width, *_) in zip(groups, shapes, strict=True):
        parts = group.view(rows, width, len(linears), module.num_attention_heads, -1).unbind(2)
        yield [part.permute(2, 0, 1, 3) for part in parts]


def _weigh(parts: Sequence[Tensor], bias: Tensor, scale: float, module: nn.Dropout) -> Tensor:
    query, key, value = parts
    if query.is_cpu:  # where plain multiplications train several times faster than the fused kernel
        scores = ((query * scale) @ key.contiguous().mT).add_(bias)
        return dropout(module, scores.softmax(-1)) @ value
    query, key, value, bias = (part.transpose(0, 1) for part in (*parts, bias if bias.dim() == 4 else bias[None]))
    context = functional.scaled_dot_product_attention(query, key, value, bias, module.p * module.training, scale=scale)
    return context.transpose(0, 1)


def _merge(contexts: list[Tensor]) -> Tensor:
    by_token = [context.permute(1, 2, 0, 3).flatten(0, 1) for context in contexts]
    return (torch.cat(by_token) if len(by_token) > 1 else by_token[0]).flatten(1)
