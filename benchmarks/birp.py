"""BIRP's table, walk-forward over 2021-2024: does any ranker's vote improve a forecast?

Asked twice: of the paper's features and trees, by accuracy, and of hojae's default forecaster, by log loss.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import f1_score
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

import hojae
from benchmarks.harness import data
from hojae.data.terminal import say
from hojae.retrieval.news import News
from hojae.retrieval.retriever import VOTERS, Retriever
from hojae.retrieval.settings import RANKERS, RetrievalSettings
from hojae.retrieval.similar_news import news_features
from hojae.trading.bars import PERIOD, merge
from hojae.trading.bootstrap import mean_with_interval
from hojae.trading.features.papers import birp
from hojae.trading.forecast.history import History
from hojae.trading.forecast.labels import LABELS, next_outcomes
from hojae.trading.forecast.models import built_in
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.forecast.skill import losses
from hojae.trading.forecast.table import Features
from hojae.trading.forecast.walk import fit_folds, forecast_folds, schedule
from hojae.workflows.text_models import CachedTextModels

START = pd.Timestamp("2021-01-01", tz="UTC")
Tables = dict[str, pd.DataFrame]


def measure(scratch: Path) -> dict[str, Any]:
    history, items = btc(), hojae.read_news(data("news/english.parquet"))
    added = retrieved(history, News(items.known_at, CachedTextModels().embed(items), "default"))
    return {"paper": papers_table(history, added), "default": default_table(history, added)}


def btc() -> History:
    bars = merge(hojae.read_bars(data("bars/btcusdt-1h.parquet")))
    return History(bars, next_outcomes(bars, 0.0075, PERIOD))


def retrieved(history: History, news: News) -> Tables:
    bars, outcomes = history.bars, history.outcomes
    votes = {
        ranker: Retriever.fit(bars, START, news, RetrievalSettings(ranker=ranker)).votes(bars, outcomes, news)
        for ranker in RANKERS
    }
    return votes | {"similar_news": news_features(bars, outcomes, news)}


def papers_table(history: History, added: Tables) -> dict[str, Any]:
    """As in the paper, there is a model for each K, given the softmax of the votes, and their figures are averaged."""
    outcomes, labels = history.outcomes, history.outcomes.label.cat.codes.to_numpy()
    with np.errstate(all="ignore"):
        chart = pd.DataFrame(birp(history.bars)).replace([np.inf, -np.inf], np.nan).to_numpy()
    tested = (history.bars.end >= START).to_numpy() & (labels >= 0)

    def walk(features: np.ndarray) -> np.ndarray:
        guesses = np.full(len(labels), -1)
        for fold in schedule(history.bars.end, START, 366):
            known = (outcomes.known_at <= fold.fitted_at).to_numpy() & (labels >= 0)
            trees = XGBClassifier(n_estimators=200, learning_rate=0.3, max_depth=6, max_bin=32, n_jobs=1)
            trees.fit(features[known], labels[known], sample_weight=compute_sample_weight("balanced", labels[known]))
            guesses[fold.rows] = trees.predict(features[fold.rows])
        return guesses[tested]

    def shares(ranker: str, k: int) -> np.ndarray:
        return added[ranker][[f"vote_{label}_{k}" for label in LABELS]].to_numpy()

    answers, rows, hits = labels[tested], {}, {}
    for ranker in ("none", *RANKERS):
        say(f"The paper's trees with the votes of: {ranker}")
        extras = [chart[:, :0]] if ranker == "none" else [softmax(k * shares(ranker, k), axis=1) for k in VOTERS]
        guesses = np.array([walk(np.hstack([chart, extra])) for extra in extras])
        hits[ranker] = (guesses == answers).mean(0)
        row = rows[ranker] = mean_with_interval("accuracy", hits[ranker])
        row["weighted_f1"] = float(np.mean([f1_score(answers, one, average="weighted") for one in guesses]))
        if ranker != "none":
            row["by_k"] = dict(zip(VOTERS, (guesses == answers).mean(1).tolist(), strict=True))
            row["vote_alone"] = float((shares(ranker, VOTERS[-1])[tested].argmax(1) == answers).mean())
            for rival in {"none", "random"} - {ranker}:
                row |= mean_with_interval(f"gain_over_{rival}", hits[ranker] - hits[rival])
    return {"bars": len(answers), "commonest_label": float(np.bincount(answers).max() / len(answers)), **rows}


def default_table(history: History, added: Tables) -> dict[str, Any]:
    """All K at once, as `hojae forecast --votes` takes them."""
    settings, outcomes = ForecastSettings(), history.outcomes
    chart, folds = Features(settings, Plugin()).table(history, ["chart"]), schedule(history.bars.end, START, 180)
    rows, loss = {}, {}
    for name, extra in {"none": chart.iloc[:, :0], **added}.items():
        features = chart.join(extra.astype(np.float32))
        bundles = fit_folds(partial(built_in, settings.model, settings.seed), folds, features, outcomes, name)
        loss[name] = losses(forecast_folds(bundles, folds, features).join(outcomes[["label", "next_return"]]))
        rows[name] = {"log_loss": float(loss[name].mean()), **mean_with_interval("gain", loss["none"] - loss[name])}
    return rows
