"""Using a folder as a stranger would: with the stock libraries alone, no remote code and no network."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

TEXTS = ["비트코인, 현물 ETF 승인에 급등", "Bitcoin falls"]
_LOCAL = {"local_files_only": True, "trust_remote_code": False}


class UnfitError(Exception):
    """The folder loads, but is not what a user would expect."""


def fault_of(kind: str, folder: Path) -> str | None:
    """Why the folder cannot be used, if it cannot."""
    try:
        if kind == "corpus":
            corpus(folder)
        else:
            from hojae.hub.chatter import quietly

            with quietly():
                {test.__name__: test for test in (tokenizer, encoder, classifier, embedder)}[kind](folder)
    except UnfitError as error:
        return str(error)
    except Exception as error:  # each library has its own
        return f"{type(error).__name__} ({' '.join(str(error).split())[:300]}); mend it or save it again"
    return None


def tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(folder, **_LOCAL)
    if len(loaded) <= len(loaded.all_special_ids):  # what transformers makes up when it finds no vocabulary
        raise UnfitError("its tokenizer has no vocabulary; save the tokenizer beside the weights")
    probes = json.loads((folder / "probes.json").read_bytes()) if (folder / "probes.json").exists() else {}
    for text, ids in probes.items():
        if loaded(text).input_ids != ids:
            raise UnfitError(f"AutoTokenizer splits {text!r} otherwise than in training; restore the tokenizer's files")
    if not all(loaded(TEXTS, add_special_tokens=False).input_ids):
        raise UnfitError("its tokenizer turns text into nothing; restore the tokenizer's files")
    return loaded


def encoder(folder: Path, head: str | None = None) -> Any:
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
    if head is None:
        head = "ForMaskedLM" if any(name.endswith("ForMaskedLM") for name in config.architectures or ()) else ""
    model, loading = getattr(transformers, f"AutoModel{head}").from_pretrained(
        folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_LOCAL
    )
    if missing := sorted(key for key in loading["missing_keys"] if head or "pooler" not in key):
        raise UnfitError(f"it lacks weights, such as {missing[0]}; save the whole model again")
    if broken := [name for name, weights in model.named_parameters() if not weights.detach().sum().isfinite()]:
        raise UnfitError(f"{broken[0]} is not finite; train it again")
    encode = tokenizer(folder)
    if encode.vocab_size > model.get_input_embeddings().num_embeddings:
        raise UnfitError("its tokenizer has more pieces than the model; save the one it was trained with")
    with torch.inference_mode():
        _check_finite(model(**encode(TEXTS, padding=True, return_tensors="pt"))[0])
    return config


def classifier(folder: Path) -> None:
    config = encoder(folder, "ForSequenceClassification")
    names = [config.id2label.get(number, f"LABEL_{number}") for number in range(config.num_labels)]
    if len(set(names)) < len(names) or any(name.startswith("LABEL_") for name in names):
        raise UnfitError(f"its labels are {', '.join(names)}; give each a name in config.json's id2label")
    if config.label2id and [config.label2id.get(name) for name in names] != list(range(len(names))):
        raise UnfitError("id2label and label2id in its config.json disagree; mend the wrong one")


def embedder(folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    for module in json.loads((folder / "modules.json").read_bytes()):
        if module["type"].endswith(".Transformer"):  # sentence-transformers fills in missing weights at random
            encoder(folder / module["path"], "")
    model = SentenceTransformer(str(folder), device="cpu", **_LOCAL)
    _check_finite(model.encode(TEXTS, convert_to_tensor=True))


def corpus(folder: Path) -> None:
    from datasets import load_dataset

    with TemporaryDirectory() as cache:
        splits = load_dataset(str(folder), streaming=True, cache_dir=cache)  # every row is read, and no copy is made
        rows = {
            name: sum(len(part["text"]) for part in split.with_format("arrow").iter(2000))
            for name, split in splits.items()
        }
    if not rows.get("train"):
        raise UnfitError("it has no training text; check the splits in its README.md")


def _check_finite(output: Any) -> None:
    if not output.isfinite().all():
        raise UnfitError("its output is not finite; train it again")
