"""The default model on real news, and how near the starter set comes to any real headline."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

import hojae
from benchmarks.harness import data, headlines
from hojae.finetune.overlap import stories
from hojae.finetune.starter import read_starter

NEAR_COPY = 0.7


def measure(scratch: Path) -> dict[str, Any]:
    sentiment, (early, late) = hojae.Sentiment.load(), headlines()
    english = pd.read_csv(data("labelled/finance-sentences.csv"))[["sentence", "labels"]]
    tests = {"all": pd.concat([early, late]), "2021_2022": early, "2024": late}
    tests["english_finance"] = english.set_axis(["title", "label"], axis=1).drop_duplicates("title")
    nearest = likeness_to_real(read_starter())
    return {
        **{name: hojae.evaluate(rows, sentiment) for name, rows in tests.items()},
        "near_copies": int((nearest >= NEAR_COPY).sum()),
        "largest_likeness": float(nearest.max()),
    }


def likeness_to_real(items: pd.DataFrame) -> np.ndarray:
    """Each title's greatest Jaccard similarity to a real one, over runs of three characters, with all numbers alike."""
    real = pd.concat(hojae.read_news(data(f"news/{language}.parquet")) for language in ("korean", "english"))
    shapes = stories(pd.concat([items, real], ignore_index=True)).str.replace(r"\d+", "0", regex=True)
    runs = CountVectorizer(analyzer="char", ngram_range=(3, 3), binary=True, dtype=np.float32).fit_transform(shapes)
    sizes, theirs, nearest = runs.getnnz(1), runs[len(items) :].T.tocsr(), np.zeros(len(items))
    for start in range(0, len(items), 200):
        shared = (runs[start : min(start + 200, len(items))] @ theirs).tocoo()
        union = sizes[start + shared.row] + sizes[len(items) + shared.col] - shared.data
        np.maximum.at(nearest, start + shared.row, shared.data / union)
    return nearest
