"""The default model: a multilingual MiniLM fine-tuned on the starter set, on first use."""

import hashlib
import os
from pathlib import Path
from typing import Any

from hojae.data.cache import cache_folder, sole_writer
from hojae.data.errors import InputError
from hojae.data.storage import PathLike, digest
from hojae.data.terminal import say
from hojae.finetune.settings import DEFAULT_BASE, FinetuneSettings
from hojae.finetune.starter import STARTER_FILES

# Real news is harder than the starter set, and more of it is neutral, so held-out starter text could calibrate nothing.
_RECIPE: dict[str, Any] = {"epochs": 3, "validation": 0, "label_smoothing": 0.2, "neutral_bias": 1.0}


def default_model() -> Path:
    """The model's folder. It appears only once whole, and of two processes that want it, one builds and one waits."""
    recipe = f"{DEFAULT_BASE} {_RECIPE} {digest(*STARTER_FILES)}"
    folder = cache_folder() / "models" / f"default-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    with sole_writer(folder):
        if not folder.exists():
            if os.environ.get("WORLD_SIZE", "1") != "1":  # the one that builds would wait for those that wait for it
                raise InputError("the default model is not built yet; use it once without `accelerate launch`")
            say(f"Building the default model from {DEFAULT_BASE}; this takes some minutes, once")
            from hojae.finetune.examples import Examples
            from hojae.finetune.train import train_classifier

            train_classifier(Examples.read(STARTER_FILES), folder, DEFAULT_BASE, FinetuneSettings(**_RECIPE))
    return folder


def or_default(model: PathLike | None) -> PathLike:
    """No model means the default one, and so does the word, unless a folder has that name."""
    return default_model() if model is None or (model == "default" and not Path(model).exists()) else model
