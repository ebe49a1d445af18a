"""The `hojae` command. Each subcommand parses flags, makes one Python call and prints what it returns."""

from typing import Annotated

from typer import Option

from hojae import __version__
from hojae.cli import backtest, book, classifiers, execute, forecast, retrieval, trade
from hojae.cli.build import build
from hojae.cli.crawl import crawl
from hojae.cli.demo import demo
from hojae.cli.publish import publish
from hojae.cli.score import score
from hojae.cli.tokenizer import tokenizer
from hojae.data.command import new_app, run
from hojae.pretrain.command import pretrain

corpus = new_app("Collect and clean text for pretraining.\n\nExample: hojae corpus build news.csv --out corpus")
for step in (crawl, build, tokenizer):
    corpus.command()(step)

app = new_app("From Korean crypto text to a trade.\n\nExample: hojae demo")
app.add_typer(corpus, name="corpus")
for command in (demo, pretrain, classifiers.finetune, classifiers.distill, classifiers.evaluate, score, publish):
    app.command()(command)
for stage in (retrieval, forecast, backtest, book, execute, trade):
    app.add_typer(stage.commands)


@app.callback(invoke_without_command=True)
def _version(version: Annotated[bool, Option("--version", help="Print hojae's version.")] = False) -> None:
    if version:
        print(f"hojae {__version__}")


def main() -> None:
    run(app, "hojae")
