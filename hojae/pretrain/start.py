"""What a run starts from: a tokenizer, the corpus in its ids, and a model, new or continued."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from transformers import PreTrainedModel, PreTrainedTokenizerFast

from hojae.corpus.shards import read_split
from hojae.data.errors import InputError
from hojae.data.storage import as_path
from hojae.data.terminal import say
from hojae.encoder.checkpoints import Checkpoint
from hojae.hub.cards import Provenance, public_name
from hojae.hub.download import model_folder
from hojae.pretrain.continued import load_base, move_vocabulary
from hojae.pretrain.models import new_model
from hojae.pretrain.priming import prime_head, prime_layers
from hojae.pretrain.rows import Rows
from hojae.pretrain.settings import SIZES, USUAL_TOKENIZERS, PretrainSettings
from hojae.pretrain.tokenizer.encoding import encode
from hojae.pretrain.tokenizer.run import learn_tokenizer, open_tokenizer, save_tokenizer
from hojae.pretrain.tokenizer.settings import KINDS, TokenizerSettings
from hojae.pretrain.vocabulary import Vocabulary, encode_plainly

_CONTINUED_RATE = 0.5  # of the rate for a new model of that width


class Start:
    def __init__(self, settings: PretrainSettings) -> None:
        """Find what the settings name, and fill in what they leave open."""
        self.provenance = Provenance()
        self._base: Checkpoint | None = None
        self._given: Tokenizer | None = None
        if settings.base is None:
            arch, size = settings.arch or "bert", settings.size or "tiny"
            settings = replace(settings, arch=arch, size=size, tokenizer=settings.tokenizer or USUAL_TOKENIZERS[arch])
            usual, self.summary = SIZES[size], f"A {size} {arch} encoder, pretrained by masking whole words."
            self.limit = settings.length or usual.length
        else:
            folder = model_folder(settings.base)
            name = public_name(settings.base)
            self._base, self.provenance = load_base(folder, name, settings.dropout), Provenance.of(folder)
            self.limit, self.summary = self._base.limit, f"`{name}`, pretrained further by masking whole words."
            if (settings.length or 0) > self.limit:
                raise InputError(f"length is {settings.length}, but {name} reads at most {self.limit} tokens")
            width = self._base.model.config.hidden_size
            usual = min(SIZES.values(), key=lambda size: abs(np.log(size.width / width)))
            usual = usual._replace(
                length=min(usual.length, self.limit), learning_rate=_CONTINUED_RATE * usual.learning_rate
            )
            settings = replace(settings, base=name)

        tokenizer = settings.tokenizer
        if tokenizer is not None and tokenizer not in KINDS:
            self._given, dates = open_tokenizer(as_path(tokenizer))
            self.provenance, tokenizer = self.provenance | dates, str(as_path(tokenizer).resolve())
        self.length, self.batch_size = settings.length or usual.length, settings.batch_size or usual.batch_size
        self.learning_rate = settings.learning_rate or usual.learning_rate
        self.settings = replace(
            settings,
            tokenizer=tokenizer,
            length=self.length,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )

    def write_rows(self, corpus: Path, folder: Path) -> None:
        """Train the tokenizer if there is none yet, on the training split alone, and tokenise both splits."""
        settings = self.settings
        if self._given:
            save_tokenizer(folder, self._given)
        elif settings.tokenizer:
            recipe = TokenizerSettings(kind=str(settings.tokenizer), vocab_size=settings.vocab_size)
            save_tokenizer(folder, learn_tokenizer(corpus, recipe))
        say("Tokenising the corpus")
        tokenizer, encoder = self.tokenizer(folder), encode if settings.tokenizer else encode_plainly
        vocabulary = Vocabulary.of(tokenizer)
        for split in ("train", "validation"):
            encoded = encoder(read_split(corpus, split), tokenizer.backend_tokenizer)
            Rows.write(folder / split, encoded, vocabulary, self.length)

    def tokenizer(self, folder: Path) -> Any:
        if self._base and not self.settings.tokenizer:
            return self._base.tokenizer
        has_segments = not self._base or getattr(self._base.model.config, "type_vocab_size", 0) > 1
        inputs = ["input_ids", *["token_type_ids"] * has_segments, "attention_mask"]
        return PreTrainedTokenizerFast.from_pretrained(folder, model_max_length=self.limit, model_input_names=inputs)

    def model(self, tokenizer: Any, counts: np.ndarray) -> tuple[PreTrainedModel, list[str]]:
        """The model, and what its user should be told about it. `counts` are as `prime_head` takes them."""
        if not self._base:
            model = new_model(self.settings, len(tokenizer))
            prime_layers(model)
            prime_head(model, counts, is_new=True)
            return model, []
        model, notes = self._base.model, []
        if self._base.new_weights:
            notes.append("The base had no masked-language head that transformers loads, so the head is new.")
        if self.settings.tokenizer:
            share = move_vocabulary(model, self._base.tokenizer, tokenizer)
            notes.append(f"The vocabulary is new; {share:.0%} of its embeddings started from the base's own pieces.")
        if notes:
            prime_head(model, counts, is_new=bool(self._base.new_weights))
        return model, notes
