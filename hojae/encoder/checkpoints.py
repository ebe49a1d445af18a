"""Stock transformers folders, loaded and saved without the library's chatter."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from hojae.data.errors import InputError
from hojae.encoder.forward import first_position

_LONGEST = 512  # tokens


class Checkpoint(NamedTuple):
    model: PreTrainedModel
    tokenizer: Any
    new_weights: list[str]  # those that the folder did not hold, and so are random

    @property
    def uses_segments(self) -> bool:
        """Whether stock transformers tells this model where the body starts."""
        return getattr(self.model.config, "type_vocab_size", 0) > 1 and "token_type_ids" in self.tokenizer("a", "b")

    def plain_tokenizer(self) -> Tokenizer:
        """The tokenizer without transformers around it, set to cut text at the model's limit."""
        places = getattr(self.model.config, "max_position_embeddings", _LONGEST) - first_position(self.model.base_model)
        tokenizer = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(_LONGEST, places, self.tokenizer.model_max_length))
        return tokenizer


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_classifier(folder: Path, **changes: Any) -> Checkpoint:
    """Load any encoder under a classification head, with `changes` made to its configuration."""
    local = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _quietly():
            tokenizer = AutoTokenizer.from_pretrained(folder, **local)
            model, loaded = AutoModelForSequenceClassification.from_pretrained(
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
    return Checkpoint(
        model, tokenizer, sorted({*loaded["missing_keys"], *(key for key, *_ in loaded["mismatched_keys"])})
    )


def save(folder: Path, model: PreTrainedModel, tokenizer: Any) -> None:
    with _quietly():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
