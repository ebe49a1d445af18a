"""One epoch of the default base on real headlines, from files to a saved folder, beside transformers' Trainer."""

from pathlib import Path
from typing import Any

import hojae
from benchmarks.harness import apart, data, seconds
from hojae.data.text import LABELS
from hojae.finetune.settings import DEFAULT_BASE
from hojae.hub.download import model_folder


def measure(scratch: Path) -> dict[str, Any]:
    file, base = data("labelled/crypto-headlines.csv"), model_folder(DEFAULT_BASE)
    times = {
        contender.__name__: apart(contender, file, base, scratch / contender.__name__) for contender in (ours, trainer)
    }
    return {"ratios": {"trainer": times["trainer"] / times["ours"]}, "seconds": times}


def ours(file: Path, base: Path, out: Path) -> float:
    finetune = hojae.finetune_classifier
    return seconds(lambda: finetune(file, out, base=base, epochs=1))


def trainer(file: Path, base: Path, out: Path) -> float:
    """With batches grouped by length, frozen word embeddings like ours, and the faster attention kernel."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    from hojae.training.machine import best_precision

    def train() -> None:
        labelled, tokenizer = hojae.read_labelled(file), AutoTokenizer.from_pretrained(base)
        ids = tokenizer(labelled.title.tolist())["input_ids"]
        rows = [
            {"input_ids": row, "labels": LABELS.index(label)} for row, label in zip(ids, labelled.label, strict=True)
        ]
        model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=3, attn_implementation="eager")
        model.get_input_embeddings().requires_grad_(False)
        settings = TrainingArguments(
            out,
            per_device_train_batch_size=32,
            num_train_epochs=1,
            bf16=best_precision(torch.device("cpu")) == "bf16",
            use_cpu=not torch.cuda.is_available(),
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            report_to="none",
        )
        peer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
        peer.train()
        peer.save_model()

    return seconds(train)
