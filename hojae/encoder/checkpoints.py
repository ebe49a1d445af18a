"""Stock transformers folders, loaded and saved without the library's chatter."""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

from hojae.data.errors import InputError
from hojae.data.storage import read_json, write_json
from hojae.encoder.forward import first_position
from hojae.hub.chatter import quietly

_LONGEST = 512  # tokens
# A new transformers has been known to tokenise a saved model differently, without a word.
_PROBES = "probes.json"
_PROBE_TEXTS = ("[속보] 美 SEC, 비트코인 현물 ETF 승인…BTC가 +5.2%", "Ether slips 3% to $2,950 ㅋㅋㅠㅠ")


class Checkpoint(NamedTuple):
    model: PreTrainedModel
    tokenizer: Any
    new_weights: list[str]  # those that the folder did not hold, and so are random

    @property
    def uses_segments(self) -> bool:
        """Whether stock transformers tells this model where the body starts."""
        return getattr(self.model.config, "type_vocab_size", 0) > 1 and "token_type_ids" in self.tokenizer("a", "b")

    @property
    def limit(self) -> int:
        """The most tokens that it reads."""
        places = getattr(self.model.config, "max_position_embeddings", _LONGEST) - first_position(self.model.base_model)
        return min(places, self.tokenizer.model_max_length)

    def check_encoder(self, name: str) -> None:
        """Only a head may be new."""
        for key in self.new_weights:
            if key.startswith(f"{self.model.base_model_prefix}.") and "pooler" not in key:
                raise InputError(f"{name} lacks weights that its config.json calls for, such as {key}; choose another")

    def plain_tokenizer(self, copy: bool = True) -> Tokenizer:
        """The tokenizer without transformers around it, set to cut text at the model's limit.

        A copy of a large vocabulary takes a second. Without one, transformers' next call undoes the setting.
        """
        backend = self.tokenizer.backend_tokenizer
        tokenizer = Tokenizer.from_str(backend.to_str()) if copy else backend
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(_LONGEST, self.limit))
        return tokenizer


def load_classifier(folder: Path, **changes: Any) -> Checkpoint:
    """Load any encoder under a classification head, with `changes` made to its configuration."""
    return load(folder, AutoModelForSequenceClassification, **changes)


def load(folder: Path, auto_class: Any, **changes: Any) -> Checkpoint:
    local = {"local_files_only": True, "trust_remote_code": False}
    try:
        with quietly():
            tokenizer = AutoTokenizer.from_pretrained(folder, **local)
            model, loaded = auto_class.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **local,
                **changes,
            )
    except Exception as error:  # each of the libraries under transformers has its own errors for a damaged file
        raise InputError(f"transformers cannot load {folder}: {str(error)[:200]}") from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{folder} has a tokenizer written in Python; choose a model with a tokenizer.json")
    for text, ids in read_json(folder / _PROBES).items() if (folder / _PROBES).exists() else ():
        if tokenizer(text)["input_ids"] != ids:
            raise InputError(
                f"this transformers tokenises {text!r} otherwise than when {folder} was trained; restore the folder's "
                "tokenizer, or install the transformers_version in its config.json"
            )
    return Checkpoint(
        model, tokenizer, sorted({*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])})
    )


def save(folder: Path, model: PreTrainedModel, tokenizer: Any, halved: bool = False) -> None:
    """`halved` weights are stored in fp16, and transformers still loads them as fp32."""
    weights = {name: tensor.half() for name, tensor in model.state_dict().items()} if halved else None
    with quietly():
        model.save_pretrained(folder, state_dict=weights)
        tokenizer.save_pretrained(folder)
    _for_any_transformers(folder / "tokenizer_config.json")
    for file in folder.glob("*.safetensors"):  # which safetensors leaves for its owner alone to read
        shutil.copymode(folder / "config.json", file)
    write_json(folder / _PROBES, {text: tokenizer(text)["input_ids"] for text in _PROBE_TEXTS})


def _for_any_transformers(path: Path) -> None:
    """Version 5 saves how the tokenizer was loaded, and the generic class under a name that version 4 does not know."""
    config = {name: value for name, value in read_json(path).items() if name not in ("is_local", "local_files_only")}
    if config.get("tokenizer_class") == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    write_json(path, config)
