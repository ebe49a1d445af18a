"""Models as their own libraries run them. Every fast path is checked against this."""

from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer

from hojae.data.errors import InputError
from hojae.data.labels import LABELS
from hojae.encoder.checkpoints import load_classifier
from hojae.encoder.forward import can_pack
from hojae.inference.probes import PROBES
from hojae.inference.runtime import Tokens
from hojae.inference.texts import Reader


class Stock(torch.nn.Module):
    """`forward(ids, segments=None, real=None)` gives a row for each text. `real` is 0 at padding."""

    tokenizer: Tokenizer  # which cuts text at the model's limit
    uses_segments: bool
    pad_id: int | None
    separator_id: Any  # None if it has none
    probes: list[Tokens]
    facts: dict[str, Any]  # whatever else is needed to use the model without its library

    def word_table(self) -> torch.nn.Embedding:
        raise NotImplementedError

    def trim(self) -> None:
        """Leave out work on which no result depends."""


class StockClassifier(Stock):
    def __init__(self, folder: Path, name: str, attention: str | None = None) -> None:
        super().__init__()
        checkpoint = load_classifier(folder, attn_implementation=attention)
        config = checkpoint.model.config
        if checkpoint.new_weights:
            raise InputError(f"{name} has no trained classifier; make one with `hojae finetune FILE --base {name}`")
        if (count := config.num_labels) != len(LABELS):
            raise InputError(f"{name} has {count} labels, and hojae needs {', '.join(LABELS)}; choose another")
        reader = Reader(checkpoint.plain_tokenizer(), getattr(config, "reads_bodies", True))
        self.model, self.tokenizer, self.uses_segments = checkpoint.model, reader.tokenizer, checkpoint.uses_segments
        self.pad_id, self.separator_id = config.pad_token_id, checkpoint.tokenizer.sep_token_id
        self.probes = [Tokens.of(text.encoding) for text in reader.read(PROBES)]
        labels = [str(label) for _, label in sorted(config.id2label.items())]
        self.facts = {"labels": labels, "reads_bodies": reader.reads_bodies}

    def forward(
        self, ids: torch.Tensor, segments: torch.Tensor | None = None, real: torch.Tensor | None = None
    ) -> torch.Tensor:
        types = {} if segments is None else {"token_type_ids": segments}
        return self.model(input_ids=ids, attention_mask=real, **types).logits

    def word_table(self) -> torch.nn.Embedding:
        return self.model.get_input_embeddings()

    def trim(self) -> None:
        if can_pack(self.model.config):  # the head reads the first token alone, so the last layer skips the rest
            last = self.model.base_model.encoder.layer[-1].attention.output
            last.register_forward_pre_hook(lambda _, inputs: tuple(states[:, :1] for states in inputs))
