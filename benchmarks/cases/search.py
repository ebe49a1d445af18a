"""Scoring, evaluation, fine-tuning and retrieval with the default models.

The pipeline and sentence-transformers get their faster precision, bf16 where the CPU has it, and their texts in order
of length. `python -m benchmarks scoring` has the stock runtimes, and `python -m benchmarks serve` the HTTP API.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import hojae
from benchmarks.cases import Case, Code
from benchmarks.harness import data
from hojae.finetune.settings import DEFAULT_BASE
from hojae.hub.download import model_folder
from hojae.inference.compiled import has_bf16
from hojae.retrieval.settings import DEFAULT_EMBEDDER
from hojae.workflows.default_model import default_model

_SENTIMENT = "import hojae; sentiment = hojae.Sentiment.load()"
_PIPELINE = "transformers' pipeline"
_QUERY = "SEC delays its decision on a spot bitcoin ETF"


def one_headline(folder: Path, scale: int) -> Case:
    titles = _korean().title.str.replace(r"['\"\\]|^-", "", regex=True)[:scale].tolist()
    return Case(
        f"{scale} typed",
        Code(_SENTIMENT, f"[sentiment(title) for title in {titles}]"),
        Code(_pipeline(), f"[classify(title) for title in {titles}]"),
        _PIPELINE,
        command=" ".join(["score", *map(repr, titles)]),
    )


def headlines_to_csv(folder: Path, scale: int) -> Case:
    return _file_case(_korean()[["title"]][: 150 * scale], "headlines", folder, "csv")


def articles_to_xlsx(folder: Path, scale: int) -> Case:
    articles = _korean().loc[lambda news: news.body.str.len().between(1_000, 30_000), ["title", "body"]]
    return _file_case(articles[: 15 * scale], "articles", folder, "xlsx")


def evaluate(folder: Path, scale: int) -> Case:
    file = _labelled(folder, 100 * scale)
    return Case(
        f"{100 * scale:,} headlines",
        Code(_SENTIMENT, f"hojae.evaluate({file!r}, sentiment)"),
        Code(
            f"{_pipeline()}\nimport pandas as pd; from sklearn.metrics import classification_report",
            f"rows = pd.read_csv({file!r}).sort_values('title', key=lambda titles: titles.str.len())\n"
            "classification_report(rows.label, [row['label'] for row in classify(rows.title.tolist(), batch_size=32)])",
        ),
        f"{_PIPELINE} and scikit-learn",
        command=f"evaluate {file}",
    )


def finetune(folder: Path, scale: int) -> Case:
    file, base = _labelled(folder, 32 * scale), str(model_folder(DEFAULT_BASE))
    return Case(
        f"an epoch of {32 * scale} headlines",
        Code("import hojae", f"hojae.finetune_classifier({file!r}, out, epochs=1, validation=0)"),
        Code(
            "import pandas as pd; from benchmarks.stock_trainer import train",
            f"train({base!r}, pd.read_csv({file!r}), out, 1)",
        ),
        "transformers' Trainer",
        command=f"finetune {file} --epochs 1 --validation 0 --out OUT",
    )


def index(folder: Path, scale: int) -> Case:
    _korean()[: 30 * scale].to_parquet(file := str(folder / "news.parquet"))
    return Case(
        f"{30 * scale} items with bodies",
        Code("import hojae", f"hojae.index_news({file!r}, out)"),
        Code(
            _embedder(),
            f"news = pd.read_parquet({file!r}); out.mkdir(); news.to_parquet(out / 'items.parquet')\n"
            "texts = (news.title + ' ' + news.body).str[:1536].tolist()\n"
            "np.save(out / 'vectors.npy', model.encode(texts, batch_size=8, normalize_embeddings=True))",
        ),
        "sentence-transformers",
        command=f"index {file} --out OUT",
    )


def search(folder: Path, scale: int) -> Case:
    hojae.index_news(hojae.read_news(data("news/english.parquet"))[-100 * scale :], made := folder / "index")
    np.save(vectors := str(folder / "vectors.npy"), np.load(made / "vectors.npy").astype(np.float32))
    return Case(
        f"{100 * scale:,} headlines",
        Code("import hojae", f"hojae.search({_QUERY!r}, {str(made)!r})"),
        Code(
            f"{_embedder()}\nnews, vectors = pd.read_parquet({str(made / 'items.parquet')!r}), np.load({vectors!r})",
            f"news.iloc[np.argpartition(vectors @ model.encode({_QUERY!r}), -10)[-10:]]",
        ),
        "sentence-transformers and numpy",
        command=f"search {_QUERY!r} --index {made}",
    )


def match(folder: Path, scale: int) -> Case:
    hojae.read_bars(data("bars/ethusdt-1h.parquet"))[-6_000 * scale :].to_parquet(file := str(folder / "bars.parquet"))
    return Case(
        f"{6_000 * scale:,} hourly bars",
        Code("import hojae", f"hojae.match({file!r})"),
        Code(
            "import numpy as np, pandas as pd",
            "rules = {'open': 'first', 'high': 'max', 'low': 'min', 'close': 'last', 'volume': 'sum'}\n"
            f"bars = pd.read_parquet({file!r}).resample('4h', on='time').agg(rules).dropna().to_numpy()\n"
            "charts = np.lib.stride_tricks.sliding_window_view(bars, 6, axis=0); charts = charts / charts[..., -1:]\n"
            "np.argpartition(((charts[:-6] - charts[-1]) ** 2).sum((1, 2)), 10)[:10]",
        ),
        "pandas and numpy: read, merge, and take the ten nearest windows",
        is_floor=True,
        command=f"match --bars {file}",
    )


def _file_case(rows: pd.DataFrame, kind: str, folder: Path, suffix: str) -> Case:
    rows.to_csv(file := str(folder / "in.csv"), index=False)
    texts = "[{'text': title, 'text_pair': body[:1000]} for title, body in rows.values]"
    texts, size = (texts, 4) if "body" in rows else ("rows.title.tolist()", 32)
    return Case(
        f"{len(rows):,} {kind}",
        Code(_SENTIMENT, f"hojae.score_file({file!r}, out.with_suffix('.{suffix}'), model=sentiment)"),
        Code(
            f"{_pipeline()}\nimport pandas as pd",
            f"rows = pd.read_csv({file!r}).sort_values('title', key=lambda titles: titles.str.len())\n"
            f"scores = pd.DataFrame(classify({texts}, batch_size={size}), rows.index)\n"
            f"rows.join(scores).sort_index().to_{suffix.replace('xlsx', 'excel')}(out.with_suffix('.{suffix}'))",
        ),
        _PIPELINE,
        command=f"score --file {file} --out OUT.{suffix}",
    )


def _korean() -> pd.DataFrame:
    return hojae.read_news(data("news/korean.parquet")).drop_duplicates("title").sample(frac=1, random_state=1)


def _labelled(folder: Path, count: int) -> str:
    rows = hojae.read_labelled(data("labelled/crypto-headlines.csv")).sample(count, random_state=1)
    rows[["title", "label"]].to_csv(file := folder / "labelled.csv", index=False)
    return str(file)


def _dtype() -> str:
    return "bfloat16" if has_bf16() else "float32"


def _pipeline() -> str:
    options = f"{str(default_model())!r}, dtype={_dtype()!r}, truncation=True"
    return f"import transformers; classify = transformers.pipeline('text-classification', {options})"


def _embedder() -> str:
    model = f"SentenceTransformer({str(model_folder(DEFAULT_EMBEDDER))!r}, model_kwargs={{'dtype': {_dtype()!r}}})"
    return f"import numpy as np, pandas as pd; from sentence_transformers import SentenceTransformer; model = {model}"


CASES = [one_headline, headlines_to_csv, articles_to_xlsx, evaluate, finetune, index, search, match]
