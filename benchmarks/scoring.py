"""The default model beside transformers' pipeline: many headlines, articles, one text, and a cold start.

For many texts the peer gets them sorted by length, and the best of fp32 and bf16 at two batch sizes.
"""

from pathlib import Path
from typing import Any

import numpy as np

import hojae
from benchmarks.harness import apart, data, python, seconds
from hojae.data.text import LABELS
from hojae.workflows.default_model import default_model

HEADLINE = "비트코인, 저항선 뚫고 급등"
Texts = list[tuple[str, str]]


def measure(scratch: Path) -> dict[str, Any]:
    model = default_model()
    news = hojae.read_news(data("news/korean.parquet")).drop_duplicates("title")
    articles = news[news.body.str.len() > 1000].sample(100, random_state=0)
    inputs = {
        "headlines": [(title, "") for title in news.title.sample(2000, random_state=0)],
        "articles": list(zip(articles.title, articles.body.str.replace("\n", " "), strict=True)),
    }
    our_times, our_scores = apart(ours, model, inputs)
    exact_times, exact_scores = apart(pipeline, model, inputs, "float32")
    rounded_times, _ = apart(pipeline, model, inputs, "bfloat16")
    peer_times = {name: min(exact_times[name], rounded_times[name]) for name in our_times}

    stock = f"from transformers import pipeline; print(pipeline('text-classification', {str(model)!r})({HEADLINE!r}))"
    our_times["cold_start"] = seconds(lambda: python("-m", "hojae", "score", HEADLINE), 3)
    peer_times["cold_start"] = seconds(lambda: python("-c", stock), 3)
    return {
        "ratios": {name: peer_times[name] / our_times[name] for name in our_times},
        "seconds": {"hojae": our_times, "pipeline": peer_times, "pipeline_fp32": exact_times},
        "labels_equal_to_fp32": float((our_scores.argmax(1) == exact_scores.argmax(1)).mean()),
        "largest_gap_to_fp32": float(np.abs(our_scores - exact_scores).max()),
    }


def ours(model: Path, inputs: dict[str, Texts]) -> tuple[dict[str, float], np.ndarray]:
    sentiment = hojae.Sentiment.load(model)
    times = {"one_headline": seconds(lambda: sentiment(HEADLINE), 50)}
    for name, texts in inputs.items():
        times[name] = seconds(lambda texts=texts: sentiment.score(*zip(*texts, strict=True)), 2)
    return times, sentiment.score([title for title, _ in inputs["headlines"]])[list(LABELS)].to_numpy()


def pipeline(model: Path, inputs: dict[str, Texts], dtype: str) -> tuple[dict[str, float], np.ndarray]:
    import transformers

    classify = transformers.pipeline("text-classification", str(model), dtype=dtype, top_k=None, truncation=True)
    times = {"one_headline": seconds(lambda: classify(HEADLINE), 50)}
    for name, texts in inputs.items():
        ordered = sorted(texts, key=lambda text: len(classify.tokenizer.tokenize(text[0])))
        rows = [{"text": title, "text_pair": body} if body else title for title, body in ordered]
        sizes = (16, 64) if name == "headlines" else (1, 4)
        times[name] = min(seconds(lambda rows=rows, size=size: classify(rows, batch_size=size)) for size in sizes)
    scores = classify([title for title, _ in inputs["headlines"]], batch_size=16)
    return times, np.array(
        [[{entry["label"]: entry["score"] for entry in row}[label] for label in LABELS] for row in scores]
    )
