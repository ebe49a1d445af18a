"""CBITS's claim, at a scale that two cores can test: does pretraining on crypto text make a better classifier?

Each encoder is fine-tuned with default settings on the 2021-2022 headlines and tested on those of 2024. No news from
2024 is in a corpus, nor any text that overlaps a test headline.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score
from transformers import pipeline

import hojae
from benchmarks.harness import data, headlines
from hojae.data.terminal import say
from hojae.finetune.settings import DEFAULT_BASE

OUR_STEPS, FURTHER_STEPS, SEEDS = 600, 100, (0, 1, 2)
HUB = {"mbert": "google-bert/bert-base-multilingual-cased", "xlm_r": "FacebookAI/xlm-roberta-base"}


def measure(scratch: Path) -> dict[str, Any]:
    losses = pretrain(scratch)
    return compare({name: scratch / name for name in losses}, scratch) | {"pretraining": losses}


def pretrain(scratch: Path) -> dict[str, Any]:
    news, cut = data("news/korean.parquet"), {"exclude": headlines()[1], "until": "2024-01-01", "keep_undated": True}
    hojae.build_corpus([data("prose"), news], scratch / "mixed", **cut)
    hojae.build_corpus(news, scratch / "news", **cut)

    losses = {}
    for arch in ("bert", "roberta", "deberta"):
        losses[arch] = hojae.pretrain_encoder(scratch / "mixed", scratch / arch, arch=arch, steps=OUR_STEPS)
    further = {
        "base": DEFAULT_BASE,
        "steps": FURTHER_STEPS,
        "save_every": FURTHER_STEPS,
        "length": 128,
        "batch_size": 32,
    }
    losses["minilm_further"] = hojae.pretrain_encoder(scratch / "news", scratch / "minilm_further", **further)
    return losses


def compare(ours: dict[str, Path], scratch: Path) -> dict[str, Any]:
    train, test = headlines()
    bases = ours | {"minilm": DEFAULT_BASE, **HUB}
    draws = np.random.default_rng(0).integers(len(test), size=(1_000, len(test)))
    table, resampled = {}, {}
    for name, base in bases.items():
        guesses = [predict(base, seed, train, test, scratch) for seed in (SEEDS if "minilm" in name else SEEDS[:1])]
        truth = pd.factorize(test.label, sort=True)[0]
        by_seed = [f1_score(truth, guess, average="macro") for guess in guesses]
        resampled[name] = np.mean(
            [[f1_score(truth[d], guess[d], average="macro") for d in draws] for guess in guesses], 0
        )
        table[name] = {
            "macro_f1": float(np.mean(by_seed)),
            "macro_f1_interval": interval(resampled[name]),
            "seeds": by_seed,
        }
        say(f"{name}: {table[name]}")
    commonest = np.full_like(truth, np.bincount(truth).argmax())
    return {
        "encoders": table,
        "commonest_label": f1_score(truth, commonest, average="macro"),
        "gain": table["minilm_further"]["macro_f1"] - table["minilm"]["macro_f1"],
        "gain_interval": interval(resampled["minilm_further"] - resampled["minilm"]),
    }


def predict(base: str | Path, seed: int, train: pd.DataFrame, test: pd.DataFrame, scratch: Path) -> np.ndarray:
    """Each test headline's label, as its place in the alphabet."""
    hojae.finetune_classifier(train, scratch / "classifier", base=base, seed=seed)
    classify = pipeline("text-classification", str(scratch / "classifier"), dtype=torch.bfloat16, batch_size=32)
    labels = [guess["label"] for guess in classify(test.title.tolist(), truncation=True)]
    shutil.rmtree(scratch / "classifier")
    return np.searchsorted(sorted(set(test.label)), labels)


def interval(draws: np.ndarray) -> list[float]:
    return np.quantile(draws, [0.025, 0.975]).tolist()
