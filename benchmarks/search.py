"""Search quality before and after tuning: KLUE-STS, and how often a title of 2024 finds its own body."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import pearsonr, spearmanr
from sklearn.feature_extraction.text import CountVectorizer

import hojae
from benchmarks.harness import data
from hojae.retrieval.embedder import Embedder
from hojae.retrieval.settings import SEARCH_MODES
from hojae.retrieval.stories import Stories
from hojae.retrieval.tuning import title_body_pairs
from hojae.trading.bootstrap import mean_with_interval

# Three readings of "character bigrams". The best on the test is the baseline.
_RUNS = {"with_spaces": lambda text: [text], "no_spaces": lambda text: ["".join(text.split())]}
_RUNS["in_words"] = re.compile(r"\w+").findall


def measure(scratch: Path) -> dict[str, Any]:
    news = hojae.read_news(data("news/korean.parquet"))
    tuning = hojae.tune_embedder(news[news.time < "2024"], scratch / "tuned")
    return {"tuning": tuning, **compare(news, scratch / "tuned")}


def compare(news: pd.DataFrame, tuned: Path) -> dict[str, Any]:
    pairs = title_body_pairs(news)
    pairs = pairs[(pairs.time >= "2024") & (pairs.title != pairs.body)]
    bm25 = {name: _bm25_hits(pairs, runs) for name, runs in _RUNS.items()}
    figures: dict[str, Any] = {"pairs": len(pairs), "bm25": {name: float(hits.mean()) for name, hits in bm25.items()}}
    for name, model in (("base", None), ("tuned", tuned)):
        embedder = Embedder(model)
        stories, figures[name] = Stories.of(pairs.assign(title=""), embedder), {"klue_sts": _klue_sts(embedder)}
        asked = list(zip(pairs.title, stories.embed_queries(pairs.title.tolist()), pairs.body, strict=True))
        hits = {
            mode: np.array([body in stories.search(title, None, 1, mode, at).body.array for title, at, body in asked])
            for mode in SEARCH_MODES
        }
        for mode, found in hits.items():
            figures[name] |= mean_with_interval(mode, found * 1.0)
        for rival, found in (("bm25", max(bm25.values(), key=np.mean)), ("lexical", hits["lexical"])):
            figures[name] |= mean_with_interval(f"hybrid_over_{rival}", hits["hybrid"] * 1.0 - found)
    return figures | {"misses_cut": 1 - (1 - figures["tuned"]["dense"]) / (1 - figures["base"]["dense"])}


def _bm25_hits(pairs: pd.DataFrame, runs: Any) -> np.ndarray:
    counter = CountVectorizer(analyzer=lambda text: [run[n : n + 2] for run in runs(text) for n in range(len(run) - 1)])
    counts = counter.fit_transform(pairs.body.str.lower()).astype(float).tocoo()
    lengths, having = np.bincount(counts.row, counts.data), np.bincount(counts.col)
    rarities = np.log1p((len(pairs) - having + 0.5) / (having + 0.5))
    counts.data *= rarities[counts.col] / (counts.data + 1.2 * (0.25 + 0.75 * lengths[counts.row] / lengths.mean()))
    scores = (counter.transform(pairs.title.str.lower()) > 0) @ counts.T
    return scores.toarray().argmax(1) == np.arange(len(pairs))


def _klue_sts(embedder: Embedder) -> dict[str, float]:
    rows = pd.json_normalize(json.loads(data("labelled/klue-sts-dev.json").read_bytes()))
    cosines, judged = (embedder.embed(rows.sentence1) * embedder.embed(rows.sentence2)).sum(1), rows["labels.label"]
    return {"pearson": float(pearsonr(cosines, judged)[0]), "spearman": float(spearmanr(cosines, judged)[0])}
