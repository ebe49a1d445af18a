"""Default fine-tuning on the finance sentences, under their published split, beside transformers' Trainer.

Times run from the table to a saved folder.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import hojae
from benchmarks.harness import apart, data, seconds
from hojae.data.text import LABELS
from hojae.finetune.metrics.metrics import SentimentMetrics
from hojae.finetune.settings import DEFAULT_BASE
from hojae.hub.download import model_folder

XLM_R, SEEDS = "FacebookAI/xlm-roberta-base", (0, 1, 2)


def measure(scratch: Path) -> dict[str, Any]:
    return speed(scratch) | {"xlm_r": [apart(ours, XLM_R, scratch / "xlm_r", seed) for seed in SEEDS]}


def speed(scratch: Path) -> dict[str, Any]:
    runs = {"hojae": apart(ours, DEFAULT_BASE, scratch / "hojae"), "trainer": apart(trainer, scratch / "trainer")}
    return {"ratios": {"trainer": runs["trainer"]["seconds"] / runs["hojae"]["seconds"]}, **runs}


def published_split() -> list[pd.DataFrame]:
    rows = pd.read_csv(data("labelled/finance-sentences.csv")).drop_duplicates("kor_sentence")
    rows = hojae.read_labelled(pd.DataFrame({"title": rows.kor_sentence, "label": rows.labels}))
    numbers = rows.label.map({"neutral": 0, "bullish": 1, "bearish": 2})
    return train_test_split(rows, test_size=0.2, random_state=0, stratify=numbers)


def ours(base: str, out: Path, seed: int = 0) -> dict[str, float]:
    finetune, rows = hojae.finetune_classifier, published_split()[0]
    model_folder(base)  # the download is not timed
    return {"seconds": seconds(lambda: finetune(rows, out, base=base, seed=seed)), **judged(out)}


def trainer(out: Path) -> dict[str, float]:
    """Its own rate and as many epochs as ours, with bf16, batches grouped by length and the faster attention kernel."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    from hojae.training.machine import best_precision

    base, labelled = model_folder(DEFAULT_BASE), published_split()[0]

    def train() -> None:
        tokenizer = AutoTokenizer.from_pretrained(base)
        ids = tokenizer(labelled.title.tolist())["input_ids"]
        rows = [
            {"input_ids": row, "labels": LABELS.index(label)} for row, label in zip(ids, labelled.label, strict=True)
        ]
        model = AutoModelForSequenceClassification.from_pretrained(
            base, id2label=dict(enumerate(LABELS)), attn_implementation="eager"
        )
        settings = TrainingArguments(
            out,
            per_device_train_batch_size=32,
            num_train_epochs=4,
            bf16=best_precision(torch.device("cpu")) == "bf16",
            use_cpu=not torch.cuda.is_available(),
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            report_to="none",
        )
        peer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
        peer.train()
        peer.save_model()

    return {"seconds": seconds(train), **judged(out)}


def judged(folder: Path) -> dict[str, Any]:
    """By the stock pipeline, whoever trained it."""
    from transformers import pipeline

    test = published_split()[1].sort_values("title", key=lambda titles: titles.str.len())
    classify = pipeline("text-classification", str(folder), dtype="bfloat16", batch_size=32, top_k=None)
    guesses = classify(test.title.tolist(), truncation=True)
    probabilities = pd.DataFrame([{entry["label"]: entry["score"] for entry in row} for row in guesses])[list(LABELS)]
    shutil.rmtree(folder)
    figures = SentimentMetrics(keep_in_memory=True).compute(
        predictions=np.asarray(probabilities).tolist(), references=test.label.map(LABELS.index).tolist()
    )
    return {name: figures[name] for name in ("accuracy", "accuracy_interval", "macro_f1", "ece")}
