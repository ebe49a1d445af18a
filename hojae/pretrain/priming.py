"""First weights that already do what training would spend its first hundreds of steps on.

The model starts out guessing pieces by their frequency, and favouring those that it sees in the text.
"""

import numpy as np
import torch
from transformers import PreTrainedModel

from hojae.encoder.heads import head_of

_OWN_LOGIT = 10.0  # of a piece whose embedding reaches the head unchanged; 5 and 15 both learn more slowly
_CARRIED = 2.0  # how much of what it attends to a token takes on, over all the layers
_NEVER = -10.0  # the logarithm of the count of a piece that is never asked for


@torch.no_grad()
def prime_head(model: PreTrainedModel, counts: np.ndarray, is_new: bool) -> None:
    """`counts` are those of the pieces that are to be predicted, and -1 for the others."""
    words = model.get_output_embeddings()
    counts = np.pad(counts, (0, len(words.bias) - len(counts)), constant_values=-1)
    logs = np.where(counts < 0, _NEVER, np.log1p(counts.clip(0)))
    words.bias.copy_(torch.from_numpy(logs - logs.mean()))
    dense, _, norm = head_of(model)
    if is_new and dense.in_features == dense.out_features:
        torch.nn.init.eye_(dense.weight)
        dense.bias.fill_(1)  # which lifts most of a state to where GELU is nearly straight
        norm.weight.fill_(_OWN_LOGIT / (words.weight.norm(dim=1).mean() * dense.out_features**0.5))


@torch.no_grad()
def prime_layers(model: PreTrainedModel) -> None:
    """Each output projection undoes its value projection, as in "Mimetic Initialization of Self-Attention Layers"."""
    layers = model.base_model.encoder.layer
    for attention in (layer.attention for layer in layers):
        value = attention.self.value if hasattr(attention.self, "value") else attention.self.value_proj
        torch.nn.init.orthogonal_(value.weight, gain=(_CARRIED / len(layers)) ** 0.5)
        attention.output.dense.weight.copy_(value.weight.T)
