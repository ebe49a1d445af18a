"""`hojae demo`: every stage once, small."""

import time
from typing import Any

import numpy as np
import pandas as pd

from hojae.corpus.build import build_corpus
from hojae.data.candles import read_bars
from hojae.data.errors import InputError
from hojae.data.formats import Source
from hojae.data.readers import read_labelled, read_news
from hojae.data.storage import PathLike, as_path, check_replaceable
from hojae.data.terminal import say
from hojae.finetune.starter import STARTER_FILES
from hojae.trading.backtest.run import backtest
from hojae.trading.forecast.plugin import Plugin
from hojae.trading.forecast.run import settle
from hojae.trading.forecast.settings import ForecastSettings
from hojae.trading.simulated import simulate
from hojae.workflows.forecasting import forecast
from hojae.workflows.sentiment import Sentiment

# Invented, and not in the starter set.
HEADLINES = (
    "대형 연기금, 비트코인 첫 매입…시장 일제히 강세",
    "대형 거래소 해킹 여파로 비트코인 급락, 투자심리 급랭",
    "블록체인 학회, 다음 달 부산서 정기 학술대회",
    "Bitcoin slides as funds log a week of outflows",
)
_PRETRAINING_STEPS = 60
_SIMULATED_BARS, _PLANTED_CORRELATION = 10_000, 0.15


def demo(
    out: PathLike = "hojae-demo",
    *,
    bars: Source | None = None,
    news: Source | None = None,
    tz: str | None = None,
    symbol: str | None = None,
) -> dict[str, Any]:
    """Build a corpus, pretrain, load the default model, score, forecast and backtest, all under `out`.

    Without `bars`, the market is simulated, and starter-set headlines are planted in it as a weak signal.
    """
    started, folder = time.monotonic(), as_path(out)
    for kind in ("corpus", "encoder", "run"):
        check_replaceable(folder / kind, kind)
    if bars is None:
        if news is not None:
            raise InputError("real news cannot explain a simulated market; give --bars too")
        bars, news = _simulated_market()
    # Bad files are refused now, not after minutes of training.
    bars = read_bars(bars, tz)
    news = None if news is None else read_news(news, tz)
    settle(bars, news, ForecastSettings(symbol=symbol), Plugin())

    say("[1/5] A corpus from the starter set")
    corpus = build_corpus(STARTER_FILES, folder / "corpus")
    say("[2/5] Pretraining a tiny BERT on it")
    from hojae.pretrain.train import pretrain_encoder

    pretraining = pretrain_encoder(folder / "corpus", folder / "encoder", steps=_PRETRAINING_STEPS)
    say("[3/5] The default sentiment model")
    sentiment = Sentiment.load()
    say("[4/5] Forecasting")
    forecasts = forecast(bars, folder / "run", news=news, sentiment=sentiment, symbol=symbol)
    say("[5/5] Backtesting")
    results = backtest(folder / "run")
    return {
        "simulated": results["simulated"],
        "corpus": corpus,
        "pretrain": pretraining,
        "headlines": [{"title": title, **sentiment(title)._asdict()} for title in HEADLINES],
        "forecast": forecasts,
        "backtest": results,
        "report": results["report"],
        "seconds": time.monotonic() - started,
    }


def _simulated_market() -> tuple[pd.DataFrame, pd.DataFrame]:
    starter = pd.concat(map(read_labelled, STARTER_FILES))
    news = starter.sample(_SIMULATED_BARS, replace=True, random_state=0, ignore_index=True)
    tones = np.select([news.label == "bullish", news.label == "bearish"], [1.0, -1.0], 0.0)
    bars, times = simulate(tones, _PLANTED_CORRELATION, seed=0)
    return bars, news.assign(time=times)
