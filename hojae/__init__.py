"""hojae takes Korean crypto text to a trade. Names load on first use, so importing it is free."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from hojae.corpus.build import build_corpus as build_corpus
    from hojae.corpus.crawl.run import crawl as crawl
    from hojae.data.books import read_book as read_book
    from hojae.data.candles import read_bars as read_bars
    from hojae.data.errors import InputError as InputError
    from hojae.data.funding import read_funding as read_funding
    from hojae.data.readers import read_labelled as read_labelled
    from hojae.data.readers import read_news as read_news
    from hojae.feeds.download import download as download
    from hojae.hub.publish import publish as publish
    from hojae.pretrain.tokenizer.run import train_tokenizer as train_tokenizer
    from hojae.pretrain.train import pretrain_encoder as pretrain_encoder
    from hojae.retrieval.tuning import tune_embedder as tune_embedder
    from hojae.trading.backtest.run import backtest as backtest
    from hojae.trading.backtest.sweep import sweep as sweep
    from hojae.trading.execution.run import execute as execute
    from hojae.trading.panel.run import panel as panel
    from hojae.web.server import serve as serve
    from hojae.workflows.audit import audit as audit
    from hojae.workflows.book import BookModel as BookModel
    from hojae.workflows.book import book as book
    from hojae.workflows.demo import demo as demo
    from hojae.workflows.distillation import distill as distill
    from hojae.workflows.evaluation import evaluate as evaluate
    from hojae.workflows.finetuning import finetune_classifier as finetune_classifier
    from hojae.workflows.forecasting import forecast as forecast
    from hojae.workflows.retrieval import index_news as index_news
    from hojae.workflows.retrieval import match as match
    from hojae.workflows.retrieval import search as search
    from hojae.workflows.scoring import score_file as score_file
    from hojae.workflows.sentiment import Score as Score
    from hojae.workflows.sentiment import Sentiment as Sentiment
    from hojae.workflows.trade import flatten as flatten
    from hojae.workflows.trade import resume_trading as resume_trading
    from hojae.workflows.trade import trade as trade
    from hojae.workflows.trade import trade_history as trade_history
    from hojae.workflows.trade import trade_status as trade_status

_MODULES = {
    "BookModel": "workflows.book",
    "InputError": "data.errors",
    "Score": "workflows.sentiment",
    "Sentiment": "workflows.sentiment",
    "audit": "workflows.audit",
    "backtest": "trading.backtest.run",
    "book": "workflows.book",
    "build_corpus": "corpus.build",
    "crawl": "corpus.crawl.run",
    "demo": "workflows.demo",
    "distill": "workflows.distillation",
    "download": "feeds.download",
    "evaluate": "workflows.evaluation",
    "execute": "trading.execution.run",
    "finetune_classifier": "workflows.finetuning",
    "flatten": "workflows.trade",
    "forecast": "workflows.forecasting",
    "index_news": "workflows.retrieval",
    "match": "workflows.retrieval",
    "panel": "trading.panel.run",
    "pretrain_encoder": "pretrain.train",
    "publish": "hub.publish",
    "read_bars": "data.candles",
    "read_book": "data.books",
    "read_funding": "data.funding",
    "read_labelled": "data.readers",
    "read_news": "data.readers",
    "resume_trading": "workflows.trade",
    "score_file": "workflows.scoring",
    "search": "workflows.retrieval",
    "serve": "web.server",
    "sweep": "trading.backtest.sweep",
    "trade": "workflows.trade",
    "trade_history": "workflows.trade",
    "trade_status": "workflows.trade",
    "train_tokenizer": "pretrain.tokenizer.run",
    "tune_embedder": "retrieval.tuning",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hojae' has no attribute {name!r}")
    return getattr(import_module(f"hojae.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
