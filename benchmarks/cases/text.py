"""The corpus, crawling, tokenizers, pretraining and publishing, on articles that nobody wrote."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd

import hojae
from benchmarks.cases import Case, Code
from benchmarks.fresh_text import write_articles

_MENU = "<ul>" + "".join(f'<li><a href="/menu.png?{number}">메뉴 {number}</a></li>' for number in range(150)) + "</ul>"
_TRAINER = """
from transformers import AutoModelForMaskedLM, BertConfig, DataCollatorForLanguageModeling, PreTrainedTokenizerFast
from transformers import Trainer, TrainingArguments
from benchmarks.plain_tokenizers import SPECIAL_TOKENS, train_plain
from benchmarks.trainer import blocks_of
from hojae.training.machine import best_precision, reusing_memory
import torch

def pretrain(corpus, out, steps):
    out.mkdir()
    train_plain(corpus, out / "plain.json", "wordpiece")
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(out / "plain.json"), **SPECIAL_TOKENS)
    config = BertConfig(
        vocab_size=len(tokenizer), hidden_size=256, num_hidden_layers=4, num_attention_heads=4, intermediate_size=1024,
        hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0,
    )
    trainer = Trainer(
        AutoModelForMaskedLM.from_config(config, attn_implementation="eager"),
        TrainingArguments(
            out, per_device_train_batch_size=32, per_device_eval_batch_size=32, max_steps=steps, use_cpu=True,
            bf16=best_precision(torch.device("cpu")) == "bf16", optim="adamw_torch_fused", save_strategy="no",
            prediction_loss_only=True, report_to="none",
        ),
        DataCollatorForLanguageModeling(tokenizer),
        *(blocks_of(corpus, split, tokenizer, 128) for split in ("train", "validation")),
    )
    with reusing_memory(torch.device("cpu")):
        trainer.train()
        trainer.evaluate()
    trainer.save_model()
"""


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def build(scratch: Path, scale: int) -> Case:
    """datatrove takes minutes over these; `python -m benchmarks corpus` times it on a slice."""
    write_articles(articles := scratch / "articles", 3_000_000 * scale)
    read = f"pd.concat(pd.read_json(path, lines=True) for path in Path({str(articles)!r}).iterdir())"
    return Case(
        f"{3 * scale} MB of articles",
        Code("import hojae", f"hojae.build_corpus({str(articles)!r}, out)"),
        Code("import pandas as pd", f"{read}.drop_duplicates('text').to_parquet(out, compression='zstd')"),
        "pandas drops exact copies and writes Parquet, and cleans nothing",
        is_floor=True,
        command=f"corpus build {articles} --out OUT",
    )


def build_from_pages(scratch: Path, scale: int) -> Case:
    pages = _write_pages(scratch, 50 * scale)
    extract = f"[trafilatura.extract(path.read_bytes()) for path in Path({str(pages)!r}).iterdir()]"
    return Case(
        f"{50 * scale} web pages",
        Code("import hojae", f"hojae.build_corpus({str(pages)!r}, out)"),
        Code("import pandas as pd, trafilatura", f"pd.DataFrame({{'text': {extract}}}).to_parquet(out)"),
        "trafilatura",
        command=f"corpus build {pages} --out OUT",
    )


def crawl(scratch: Path, scale: int) -> Case:
    pages = _write_pages(scratch, 50 * scale)
    site = _serve(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=pages)))
    (listing := scratch / "urls.txt").write_text("\n".join(f"{site}/{path.name}" for path in pages.iterdir()))
    urls = f"Path({str(listing)!r}).read_text().split()"
    extract = f"[trafilatura.extract(urllib3.request('GET', url).data, with_metadata=True) for url in {urls}]"
    return Case(
        f"{50 * scale} pages on loopback, with no delay",
        Code("import hojae", f"hojae.crawl({str(listing)!r}, out, depth=0, delay=0)"),
        Code("import pandas as pd, trafilatura, urllib3", f"pd.DataFrame({{'text': {extract}}}).to_parquet(out)"),
        "urllib3 and trafilatura",
        command=f"corpus crawl {listing} --depth 0 --delay 0 --out OUT",
    )


def tokenizer(scratch: Path, scale: int) -> Case:
    corpus = _corpus(scratch, 2_000_000 * scale)
    return Case(
        f"WordPiece from {2 * scale} MB",
        Code("import hojae", f"hojae.train_tokenizer({str(corpus)!r}, out)"),
        Code("from benchmarks.plain_tokenizers import train_plain", f"train_plain(Path('{corpus}'), out, 'wordpiece')"),
        "tokenizers",
        command=f"corpus tokenizer {corpus} --out OUT",
    )


def pretrain(scratch: Path, scale: int) -> Case:
    corpus, steps = _corpus(scratch, 500_000 * scale), 2 * scale
    return Case(
        f"a tokenizer, {steps} steps of a tiny BERT and its held-out loss, from {0.5 * scale} MB",
        Code("import hojae", f"hojae.pretrain_encoder({str(corpus)!r}, out, steps={steps})"),
        Code(_TRAINER, f"pretrain(Path({str(corpus)!r}), out, {steps})"),
        "tokenizers and transformers' Trainer",
        command=f"pretrain --corpus {corpus} --steps {steps} --out OUT",
    )


def publish(scratch: Path, scale: int) -> Case:
    from transformers import BertConfig, BertForMaskedLM, BertTokenizer

    from tests.loopback_hub import Hub

    _serve(hub := Hub(scratch / "hub"))
    sizes = {"hidden_size": 256, "num_hidden_layers": scale, "num_attention_heads": 4, "intermediate_size": 1_024}
    model, folder = BertForMaskedLM(BertConfig(vocab_size=3_000 * scale, **sizes)), scratch / "encoder"
    model.save_pretrained(folder)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(str, range(3_000 * scale - 5))]
    BertTokenizer({piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    setup, repo = f"os.environ.update({hub.environment})\n", "f'team/a{out.parent.name}-{out.name}'"
    return Case(
        f"an encoder of {4 * model.num_parameters() / 1e6:.0f} MB, to a hub on loopback; the command is a dry run",
        Code(setup + "import hojae", f"hojae.publish({str(folder)!r}, {repo})"),
        Code(
            setup + "from transformers import AutoModelForMaskedLM, AutoTokenizer",
            "for auto in (AutoModelForMaskedLM, AutoTokenizer):\n"
            f"    auto.from_pretrained({str(folder)!r}).push_to_hub({repo}, private=True)",
        ),
        "transformers' push_to_hub",
        command=f"publish {folder} team/encoder --dry-run",
    )


def _corpus(scratch: Path, size: int) -> Path:
    write_articles(scratch / "articles", size)
    hojae.build_corpus(scratch / "articles", scratch / "corpus")
    return scratch / "corpus"


def _write_pages(scratch: Path, count: int) -> Path:
    """Articles between a news site's menus."""
    write_articles(scratch / "articles", 4_000 * count)
    (pages := scratch / "pages").mkdir()
    for number, text in enumerate(pd.read_json(scratch / "articles/000.jsonl", lines=True).text[:count]):
        title, *lines = text.replace("<", "&lt;").split("\n")
        head = f'<title>{title} | 예시일보</title><meta property="article:published_time" content="2024-04-11T09:00Z">'
        body = f'<div>{_MENU}</div><h1>{title}</h1><div class="view">{"<br><br>".join(lines)}</div><div>{_MENU}</div>'
        (pages / f"{number}.html").write_text(f"<html><head>{head}</head><body>{body}</body></html>", "utf-8")
    return pages


def _serve(server: ThreadingHTTPServer) -> str:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


CASES = (build, build_from_pages, crawl, tokenizer, pretrain, publish)
