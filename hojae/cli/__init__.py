"""The `hojae` command. Each subcommand parses flags, makes one Python call and prints what it returns."""

from hojae.cli import markets, text
from hojae.cli.demo import demo
from hojae.data.command import new_app, run
from hojae.pretrain.command import pretrain

corpus = new_app("Build a corpus for pretraining.\n\nExample: hojae corpus build news.csv --out corpus")
corpus.command()(text.build)

app = new_app("From Korean crypto text to a trade.\n\nExample: hojae demo")
app.add_typer(corpus, name="corpus")
for command in (demo, pretrain, text.finetune, text.evaluate, text.score, markets.forecast, markets.backtest):
    app.command()(command)


def main() -> None:
    run(app, "hojae")
