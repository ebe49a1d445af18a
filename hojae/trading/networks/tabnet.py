"""TabNet, from Arik and Pfister, "TabNet: Attentive Interpretable Tabular Learning", with pytorch-tabnet's defaults.

Activations are laid out as ghost batch x feature x row. A ghost batch norm is then one call of the group norm's kernel,
where a loop over the ghost batches would spend most of a step on calls.
"""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

SPARSITY = 1e-3  # the weight of the masks' entropy in the loss
_EPSILON = 1e-5
_SHARED = _OWN = 2  # gated layers in a feature transformer


class TabNet(nn.Module):
    def __init__(
        self,
        features: int,
        outputs: int,
        width: int = 8,
        steps: int = 3,
        reuse: float = 1.3,
        ghost_rows: int = 128,
        momentum: float = 0.02,
    ) -> None:
        """`width` is the paper's n_d and n_a, and `reuse` its gamma."""
        super().__init__()
        self._width, self._reuse, self._ghost_rows = width, reuse, ghost_rows
        self.input_norm = nn.BatchNorm1d(features, momentum=momentum / 2)
        sizes = [features, *[2 * width] * (_SHARED - 1)]
        self.shared = nn.ParameterList(_weight(size, 4 * width, gated=True) for size in sizes)
        self.transformers = nn.ModuleList(_Transformer(2 * width, momentum) for _ in range(steps + 1))
        self.attention = nn.ParameterList(_weight(width, features) for _ in range(steps))
        self.attention_norms = nn.ModuleList(_GhostNorm(features, momentum) for _ in range(steps))
        self.head = _weight(width, outputs)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and the entropy of the masks: summed over the rows, averaged over the steps."""
        rows = self.input_norm(rows)
        ghosts = -(-len(rows) // self._ghost_rows) if self.training else 1
        size = -(-len(rows) // ghosts)
        whole = len(rows) // size * size
        parts = [rows[:whole].view(-1, size, rows.shape[1]), *([rows[None, whole:]] if whole < len(rows) else [])]
        decisions, entropies = zip(*(self._decide(part.mT.contiguous()) for part in parts), strict=True)
        return torch.cat(decisions) @ self.head.T, torch.stack(entropies).sum() / len(self.attention)

    def _decide(self, values: Tensor) -> tuple[Tensor, Tensor]:
        shared, (first, *transformers) = list(self.shared), self.transformers
        state, prior = first(values, shared), values.new_ones(())
        decision = entropy = values.new_zeros(())
        for weight, norm, transformer in zip(self.attention, self.attention_norms, transformers, strict=True):
            mask = sparsemax(prior * norm(_linear(weight, state[:, self._width :])))
            entropy = entropy - (mask * (mask + 1e-15).log()).sum()
            prior = prior * (self._reuse - mask)
            state = transformer(mask * values, shared)
            decision = decision + state[:, : self._width].relu()
        return decision.mT.flatten(0, 1), entropy


def sparsemax(scores: Tensor) -> Tensor:
    """The nearest point of the simplex, along dimension 1. Newton's method finds the support sooner than a sort."""
    with torch.no_grad():
        threshold, before = scores.amax(1, keepdim=True) - 1, None
        for _ in range(scores.shape[1]):  # each turn drops a feature, or is the last
            excess = (scores - threshold).relu_()
            support = excess.sign()
            count = support.sum(1, keepdim=True)
            if before is not None and torch.equal(count, before):
                break
            threshold, before = threshold + ((excess.sum(1, keepdim=True) - 1) / count).relu_(), count
    kept = scores * support
    return torch.addcmul(kept, support, (1 - kept.sum(1, keepdim=True)) / count).relu()


class _Transformer(nn.Module):
    def __init__(self, width: int, momentum: float) -> None:
        super().__init__()
        self.own = nn.ParameterList(_weight(width, 2 * width, gated=True) for _ in range(_OWN))
        self.norms = nn.ModuleList(_GhostNorm(2 * width, momentum) for _ in range(_SHARED + _OWN))

    def forward(self, values: Tensor, shared: Sequence[Tensor]) -> Tensor:
        for depth, (weight, norm) in enumerate(zip([*shared, *self.own], self.norms, strict=True)):
            gated = functional.glu(norm(_linear(weight, values)), dim=1)
            values = (values + gated) * 0.5**0.5 if depth else gated
        return values


class _GhostNorm(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int, momentum: float) -> None:
        super().__init__()
        self._momentum = momentum
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return functional.batch_norm(
                values, self.running_mean, self.running_var, self.weight, self.bias, eps=_EPSILON
            )
        ghosts, width, rows = values.shape
        normed, means, scales = torch.native_group_norm(
            values, self.weight, self.bias, ghosts, width, rows, width, _EPSILON
        )
        with torch.no_grad():  # as if the ghost batches had come one after another
            shares, left = _shares(ghosts, self._momentum).to(means), (1 - self._momentum) ** ghosts
            self.running_mean.addmv_(means.T, shares, beta=left)
            self.running_var.addmv_((scales**-2 - _EPSILON).T, shares, beta=left, alpha=rows / max(rows - 1, 1))
        return normed


@cache
def _shares(ghosts: int, momentum: float) -> Tensor:
    return momentum * (1 - momentum) ** torch.arange(ghosts - 1, -1, -1, dtype=torch.float64)


def _linear(weight: Tensor, values: Tensor) -> Tensor:
    return torch.bmm(weight.expand(len(values), -1, -1), values)


def _weight(inputs: int, outputs: int, gated: bool = False) -> nn.Parameter:
    """Xavier's normal, at pytorch-tabnet's gains."""
    return nn.Parameter(torch.randn(outputs, inputs) * ((2 if gated else 1) / inputs**0.5) ** 0.5)
