"""The hierarchical contrastive loss."""

from typing import Any

import torch
from torch import Tensor

from hojae.retrieval.ts2vec.encoder import convolve

_LARGE = 192  # vectors in a group, from which oneDNN's product is worth a call for each group


def hierarchical_loss(views: Tensor) -> Tensor:
    """Of two views by series by steps by channels.

    A step's twin in the other view is to be told from the other series at that step, and from the other steps of its
    series; then time is halved by max pooling, down to one step.
    """
    total, levels = views.new_zeros(()), 0
    while True:
        _, series, steps, _ = views.shape
        if series > 1:
            total = total + _Twins.apply(views.permute(2, 0, 1, 3).flatten(1, 2))
        levels += 1
        if steps == 1:
            return total / (2 * levels)
        total = total + _Twins.apply(views.transpose(0, 1).flatten(1, 2))
        views = torch.maximum(views[:, :, : steps - 1 : 2], views[:, :, 1::2])


class _Twins(torch.autograd.Function):
    """The mean cross-entropy of finding, for each vector of a group, the one half the group away.

    The similarities are symmetric, so the gradient takes one product where autograd would take two, and the large
    matrix is worked on in place.
    """

    @staticmethod
    def forward(context: Any, groups: Tensor) -> Tensor:
        half = groups.shape[1] // 2
        logits = _products(groups, groups)
        logits.diagonal(0, 1, 2).fill_(-torch.inf)
        logits -= logits.amax(2, keepdim=True)
        twins = logits.diagonal(half, 1, 2).sum() + logits.diagonal(-half, 1, 2).sum()
        # Odds too small to matter would be subnormal numbers, on which a CPU crawls.
        odds = logits.clamp_(min=-40).exp_()
        sums = odds.sum(2, keepdim=True)
        context.save_for_backward(groups, odds.div_(sums))
        return (sums.log().sum() - twins) / sums.numel()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        groups, chances = context.saved_tensors
        pushed = _products(chances.mT.contiguous().add_(chances), groups.mT)
        pushed.sub_(groups.roll(groups.shape[1] // 2, 1), alpha=2)
        return pushed.mul_(gradient / (groups.shape[0] * groups.shape[1]))


def _products(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.mT`."""
    if not left.is_cpu or left.shape[1] < _LARGE:
        return left @ right.mT
    return torch.cat([convolve(rows[None], other[..., None], None) for rows, other in zip(left, right, strict=True)])
