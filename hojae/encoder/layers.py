"""A linear layer and dropout, as fast as a CPU does them."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def working_dtype(states: Tensor) -> torch.dtype:
    device = states.device.type
    return torch.get_autocast_dtype(device) if device != "meta" and torch.is_autocast_enabled(device) else states.dtype


def linear(states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Of a matrix of states. On a CPU the stock one copies the bias into every row first, and loses a quarter by it."""
    if not states.is_cpu:
        return functional.linear(states, weight, bias)
    product = states @ weight.T
    return product.add_(bias.to(product.dtype))


def dropout(module: nn.Dropout, states: Tensor) -> Tensor:
    """What `module` does, with four choices cut from each random number: on a CPU, drawing them is the slow part."""
    if not module.training or not module.p or not states.is_cpu or torch.compiler.is_compiling():
        return module(states)
    draws = torch.empty(-(-states.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: states.numel()].view(states.shape) >= round((module.p - 0.5) * 2**16)
    return (states * kept.view(torch.uint8).to(states.dtype)).div_(1 - module.p)
