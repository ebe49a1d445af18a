"""TabNet, from Arik and Pfister, "TabNet: Attentive Interpretable Tabular Learning", with pytorch-tabnet's defaults.

Activations are laid out as ghost batch x feature x row. A ghost batch norm is then one call of the group norm's kernel,
where a loop over the ghost batches would spend most of a step on calls. For the same reason, like layers keep their
weights in one tensor.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

SPARSITY = 1e-3  # the weight of the masks' entropy in the loss
_EPSILON = 1e-5
_OWN = 2  # gated layers of a feature transformer, after the two that all share

Norm = Callable[[Tensor], Tensor]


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
        self.shared = nn.ParameterList([_weights(4 * width, features, gain=2), _weights(4 * width, 2 * width, gain=2)])
        self.own = _weights(steps + 1, _OWN, 4 * width, 2 * width, gain=2)
        self.norms = _GhostNorms((steps + 1) * (len(self.shared) + _OWN), 4 * width, momentum)
        self.attention = _weights(steps, features, width)
        self.attention_norms = _GhostNorms(steps, features, momentum)
        self.head = _weights(outputs, width)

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
        first, *transformers = ([*self.shared, *own] for own in self.own)
        prior, decision, entropy = values.new_ones(()), values.new_zeros(()), values.new_zeros(())
        with self.norms.in_turn() as norm, self.attention_norms.in_turn() as attention_norm:
            state = _transform(values, first, norm)[:, self._width :]
            for attention, transformer in zip(self.attention, transformers, strict=True):
                mask = sparsemax(prior * attention_norm(_linear(attention, state)))
                entropy = entropy - (mask * (mask + 1e-15).log()).sum()
                prior = prior * (self._reuse - mask)
                decided, state = _transform(mask * values, transformer, norm).chunk(2, dim=1)
                decision = decision + decided.relu()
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


class _GhostNorms(nn.Module):
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, count: int, width: int, momentum: float) -> None:
        super().__init__()
        self._width, self._momentum = width, momentum
        self.weight, self.bias = nn.Parameter(torch.ones(count * width)), nn.Parameter(torch.zeros(count * width))
        self.register_buffer("running_mean", torch.zeros(count * width))
        self.register_buffer("running_var", torch.ones(count * width))

    @contextmanager
    def in_turn(self) -> Iterator[Norm]:
        """Yield a function that applies the next norm at each call."""
        tensors, seen = (self.running_mean, self.running_var, self.weight, self.bias), []
        turns = zip(*(tensor.split(self._width) for tensor in tensors), strict=True)

        def norm(values: Tensor) -> Tensor:
            mean, variance, weight, bias = next(turns)
            if not self.training:
                return functional.batch_norm(values, mean, variance, weight, bias, eps=_EPSILON)
            ghosts, width, rows = values.shape
            normed, means, scales = torch.native_group_norm(values, weight, bias, ghosts, width, rows, width, _EPSILON)
            seen.append((means, scales, rows))
            return normed

        yield norm
        if self.training:
            means, scales, (rows, *_) = zip(*seen, strict=True)
            self._track(torch.cat(means, 1).detach(), torch.cat(scales, 1).detach(), rows)

    def _track(self, means: Tensor, scales: Tensor, rows: int) -> None:
        """As if the ghost batches had come one after another."""
        kept, ages = 1 - self._momentum, torch.arange(len(means)).flip(0).to(means)
        shares, left = self._momentum * kept**ages, kept ** len(means)
        self.running_mean.addmv_(means.T, shares, beta=left)
        self.running_var.addmv_((scales**-2 - _EPSILON).T, shares, beta=left, alpha=rows / max(rows - 1, 1))


def _transform(values: Tensor, weights: list[Tensor], norm: Norm) -> Tensor:
    for depth, weight in enumerate(weights):
        gated = functional.glu(norm(_linear(weight, values)), dim=1)
        values = (values + gated) * 0.5**0.5 if depth else gated
    return values


def _linear(weight: Tensor, values: Tensor) -> Tensor:
    return torch.bmm(weight.expand(len(values), -1, -1), values)


def _weights(*shape: int, gain: float = 1) -> nn.Parameter:
    """Xavier's normal, as pytorch-tabnet scales it. The last dimension is the inputs'."""
    return nn.Parameter(torch.randn(shape) * (gain / shape[-1] ** 0.5) ** 0.5)
