"""hojae takes Korean crypto text to a trade. Names load on first use, so importing it is free."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from hojae.corpus.build import build_corpus as build_corpus
    from hojae.corpus.crawl.run import crawl as crawl
    from hojae.data.errors import InputError as InputError
    from hojae.data.readers import read_bars as read_bars
    from hojae.data.readers import read_labelled as read_labelled
    from hojae.data.readers import read_news as read_news
    from hojae.finetune.train import finetune_classifier as finetune_classifier
    from hojae.hub.publish import publish as publish
    from hojae.pretrain.tokenizer.run import train_tokenizer as train_tokenizer
    from hojae.pretrain.train import pretrain_encoder as pretrain_encoder
    from hojae.trading.backtest.run import backtest as backtest
    from hojae.workflows.demo import demo as demo
    from hojae.workflows.evaluation import evaluate as evaluate
    from hojae.workflows.forecasting import forecast as forecast
    from hojae.workflows.scoring import score_file as score_file
    from hojae.workflows.sentiment import Score as Score
    from hojae.workflows.sentiment import Sentiment as Sentiment

_MODULES = {
    "InputError": "data.errors",
    "Score": "workflows.sentiment",
    "Sentiment": "workflows.sentiment",
    "backtest": "trading.backtest.run",
    "build_corpus": "corpus.build",
    "crawl": "corpus.crawl.run",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluation",
    "finetune_classifier": "finetune.train",
    "forecast": "workflows.forecasting",
    "pretrain_encoder": "pretrain.train",
    "publish": "hub.publish",
    "read_bars": "data.readers",
    "read_labelled": "data.readers",
    "read_news": "data.readers",
    "score_file": "workflows.scoring",
    "train_tokenizer": "pretrain.tokenizer.run",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hojae' has no attribute {name!r}")
    return getattr(import_module(f"hojae.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
