"""The hierarchical contrastive loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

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
        views = functional.max_pool2d(views.permute(0, 3, 1, 2), (1, 2)).permute(0, 2, 3, 1)


class _Twins(torch.autograd.Function):
    """The mean cross-entropy of finding, for each vector of a group, the one half the group away.

    The gradient is worked out along with it, a large group at a time, while the similarities are still in the cache.
    """

    @staticmethod
    def forward(context: Any, groups: Tensor) -> Tensor:
        total, pushes = groups.new_zeros(()), torch.empty_like(groups, memory_format=torch.contiguous_format)
        size = 1 if groups.is_cpu and groups.shape[1] >= _LARGE else len(groups)
        for some, out in zip(groups.split(size), pushes.split(size), strict=True):
            total += _summed_loss(some, out)
        context.save_for_backward(pushes)
        return total / groups.shape[:2].numel()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (pushes,) = context.saved_tensors
        return pushes * (gradient / pushes.shape[:2].numel())


def _summed_loss(groups: Tensor, gradient: Tensor) -> Tensor:
    """Fills in `gradient`. The similarities are symmetric, so that takes one product where autograd would take two."""
    half = groups.shape[1] // 2
    logits = _products(groups, groups)
    logits.diagonal(0, 1, 2).fill_(-torch.inf)
    peaks = logits.amax(2, keepdim=True)
    # Odds too small to matter would be subnormal numbers, on which a CPU crawls.
    odds = (logits - peaks).clamp_(min=-40).exp_()
    sums = odds.sum(2, keepdim=True)
    norms = sums.log() + peaks
    loss = (norms[..., 0] - logits.diagonal(half, 1, 2).repeat(1, 2)).sum()
    both_ways = logits.sub_(norms.mT).clamp_(min=-40).exp_().addcmul_(odds, 1 / sums)
    torch.sub(_products(both_ways, groups.mT), groups.roll(half, 1), alpha=2, out=gradient)
    return loss


def _products(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.mT`."""
    return convolve(left, right[0, :, :, None], None) if len(left) == 1 else left @ right.mT
