"""Fresh stock models of each architecture and size."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForMaskedLM, PreTrainedModel

from hojae.pretrain.settings import MODEL_TYPES, SIZES, PretrainSettings
from hojae.pretrain.tokenizer.settings import CLS, PAD, SEP

_HEAD_SIZE = 64


def new_model(settings: PretrainSettings, vocab_size: int) -> PreTrainedModel:
    arch, size = settings.arch or "bert", SIZES[settings.size or "tiny"]
    length = settings.length or size.length
    own: dict[str, dict[str, Any]] = {
        "bert": {},
        "roberta": {"max_position_embeddings": length + PAD + 1},  # its positions start after the padding id
        "deberta": {
            "relative_attention": True,
            "position_buckets": min(length, 512) // 2,
            "pos_att_type": ["p2c", "c2p"],
            "share_att_key": True,
            "norm_rel_ebd": "layer_norm",
            "position_biased_input": False,
        },
    }
    shared = {
        "vocab_size": vocab_size,
        "num_hidden_layers": size.layers,
        "hidden_size": size.width,
        "intermediate_size": 4 * size.width,
        "num_attention_heads": size.width // _HEAD_SIZE,
        "max_position_embeddings": length,
        "type_vocab_size": 2,
        "pad_token_id": PAD,
        "bos_token_id": CLS,
        "eos_token_id": SEP,
    }
    config = AutoConfig.for_model(MODEL_TYPES[arch], **shared | own[arch])
    return with_dropout(AutoModelForMaskedLM.from_config(config), settings.dropout)


def with_dropout(model: PreTrainedModel, share: float) -> PreTrainedModel:
    """For this run alone. The configuration keeps its own, since whoever fine-tunes the saved model gets that."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = share
    return model
