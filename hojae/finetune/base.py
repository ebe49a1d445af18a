"""An encoder or a classifier, made ready to learn hojae's three labels."""

from pathlib import Path

import torch

from hojae.data.errors import InputError
from hojae.data.labels import LABELS, LabelMap, label_order
from hojae.data.storage import read_json
from hojae.encoder.checkpoints import Checkpoint, load_classifier
from hojae.finetune.calibration import output_layer


def load_base(source: Path, name: str, labels: LabelMap | None = None) -> Checkpoint:
    checkpoint = load_classifier(
        source,
        id2label=dict(enumerate(LABELS)),
        label2id={label: number for number, label in enumerate(LABELS)},
        problem_type="single_label_classification",
    )
    checkpoint.check_encoder(name)
    if order := known_order(source, labels):  # it keeps what it knows
        for parameter in output_layer(checkpoint.model).parameters():
            parameter.data = parameter.data[order]
    # The vocabulary is most of a multilingual model. Left alone it costs nothing, and its languages stay aligned.
    checkpoint.model.get_input_embeddings().requires_grad_(False)
    return checkpoint


def known_order(source: Path, labels: LabelMap | None = None) -> list[int] | None:
    """Where each of hojae's labels is among the outputs of a base that already tells them apart."""
    names = read_json(source / "config.json").get("id2label", {})
    return label_order([names[number] for number in sorted(names, key=int)], labels)


def layers_of(model: torch.nn.Module) -> torch.nn.ModuleList:
    return next(module for module in model.modules() if isinstance(module, torch.nn.ModuleList))


def freeze(checkpoint: Checkpoint, count: int) -> None:
    """Leave the lowest layers and all below them as they are, so that no gradient goes through them."""
    layers = layers_of(checkpoint.model)
    if count >= len(layers):
        raise InputError(f"frozen_layers is {count}, and the base has {len(layers)}; leave at least one to train")
    if count:
        for module in (checkpoint.model.base_model.embeddings, *layers[:count]):
            module.requires_grad_(False)
