"""Default fine-tuning on the finance sentences, under their published split, beside transformers' Trainer.

Times run from the table to a saved folder.
"""

import shutil
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import train_test_split

import hojae
from benchmarks.harness import apart, data, seconds
from hojae.data.text import LABELS
from hojae.finetune.metrics.figures import figures_of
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
    rows = published_split()[0]
    import_module("hojae.finetune.train"), model_folder(base)  # neither the imports nor the download are timed
    return {"seconds": seconds(lambda: hojae.finetune_classifier(rows, out, base=base, seed=seed)), **judged(out)}


def trainer(out: Path) -> dict[str, float]:
    """With as many rows and epochs as ours, which holds out a tenth."""
    from benchmarks.stock_trainer import train

    base, rows = model_folder(DEFAULT_BASE), published_split()[0].sample(frac=0.9, random_state=0)
    return {"seconds": seconds(lambda: train(base, rows, out, epochs=4)), **judged(out)}


def judged(folder: Path) -> dict[str, Any]:
    """By the stock pipeline, whoever trained it."""
    from transformers import pipeline

    test = published_split()[1].sort_values("title", key=lambda titles: titles.str.len())
    classify = pipeline("text-classification", str(folder), dtype="bfloat16", batch_size=32, top_k=None)
    guesses = classify(test.title.tolist(), truncation=True)
    probabilities = pd.DataFrame([{entry["label"]: entry["score"] for entry in row} for row in guesses])[list(LABELS)]
    shutil.rmtree(folder)
    figures = figures_of(probabilities.to_numpy(), test.label.map(LABELS.index).to_numpy(int))
    return {name: figures[name] for name in ("accuracy", "accuracy_interval", "macro_f1", "ece")}
