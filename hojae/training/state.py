"""All that a run needs in order to go on, in one file that is never half-written.

There is no random state to keep: a step's batches and dropout follow from the seed and the step's number.
"""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from hojae.data.errors import InputError
from hojae.data.storage import new_file


def trained_weights(network: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: parameter.data for name, parameter in network.named_parameters() if parameter.requires_grad}


def save_state(path: Path, network: torch.nn.Module, optimizer: torch.optim.Optimizer, facts: Any) -> None:
    tensors = {f"weights/{name}": weights for name, weights in trained_weights(network).items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    save_tensors(path, tensors, facts)


def save_tensors(path: Path, tensors: dict[str, torch.Tensor], facts: Any = None) -> None:
    try:
        with new_file(path) as scratch:
            save_file(
                {name: tensor.contiguous() for name, tensor in tensors.items()}, scratch, {"facts": json.dumps(facts)}
            )
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name on no content
    except (SafetensorError, OSError) as error:
        raise OSError(f"cannot write {path} ({error}); make room and run the same command to go on") from None


def load_state(path: Path, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Any:
    """Put the weights and the optimiser back as they were, and return the facts that were saved with them."""
    state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            for name, weights in trained_weights(network).items():
                weights.copy_(file.get_tensor(f"weights/{name}"))
            for index, name in (key.split("/") for key in file.keys() if key[0].isdigit()):  # noqa: SIM118
                state[int(index)][name] = file.get_tensor(f"{index}/{name}").clone()
            facts = json.loads(file.metadata()["facts"])
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}); restore it, or start again with --restart") from None
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    return facts
