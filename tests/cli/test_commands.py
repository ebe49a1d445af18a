import json

import numpy as np
import pandas as pd
import pytest
import typer

import hojae
from hojae.cli import app
from hojae.data.formats import open_table
from hojae.trading.simulated import simulate


def names_under(group, name=""):
    yield name
    for word, inner in getattr(group, "commands", {}).items():
        yield from names_under(inner, f"{name} {word}")


@pytest.mark.parametrize("name", list(names_under(typer.main.get_command(app))))
def test_help_has_an_example(command, name):
    assert "Example: " in command(f"{name} --help")


def test_help_imports_no_heavy_library(python):
    python("-c", "import sys, hojae.cli; assert not {'numpy', 'pandas', 'torch', 'pyarrow'} & set(sys.modules)")


def test_the_version(command):
    assert command("--version") == f"hojae {hojae.__version__}\n"


def test_every_public_name_loads():
    assert all(callable(getattr(hojae, name)) for name in hojae.__all__)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score", "either texts or --file"),
        ("score --file absent.csv", "absent.csv is not a file"),
        ("score text --out scores.pdf", "no known format"),
        ("forecast --out run", "Missing option '--bars'"),
        ("backtest nowhere", "not a hojae run"),
        ("backtest nowhere --fee 0.055", "fee is 0.055"),
        ("pretrain --corpus c --out e --steps many", "Invalid value for '--steps'"),
        ("demo --news news.csv", "give --bars too"),
        ("fly", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, line, message):
    error = command(line, status=2)
    assert message in error
    assert error.count("\n") == 1


def test_the_whole_chain(command, easy_labelled):
    easy_labelled.to_csv("labelled.csv", index=False)
    bars, times = simulate(np.arange(1200) % 3, 0.0, seed=0)
    bars.to_csv("bars.csv", index=False)
    pd.DataFrame({"time": times, "title": [f"코인 {n}일째 급등" for n in range(1200)]}).to_parquet("news.parquet")

    assert command("corpus build labelled.csv news.parquet --out corpus --json")["documents"] == 1218
    assert (
        command("pretrain --corpus corpus --arch roberta --steps 3 --batch-size 2 --out encoder --json")["tokens"] > 700
    )
    assert command("finetune labelled.csv --base encoder --epochs 12 --out model --json")["steps"] == 36
    figures = command("evaluate labelled.csv --model model --json")
    assert figures["confusion"]["bearish"] == {"bullish": 0, "bearish": 24, "neutral": 0}
    assert figures["in_sample_texts"] == figures["trained_on_texts"] == 72
    assert "macro_f1" in command("evaluate labelled.csv --model model")
    assert command("score --model model", "비트코인 급등").startswith("bullish  +0.")
    assert len(command("score --file labelled.csv --model model --json")["scores"]) == 72

    command("score --file labelled.csv --model model --out scored.csv")
    scored = pd.read_csv("scored.csv")
    assert scored.label.tolist() == scored.input_label.tolist() == easy_labelled.label.tolist()

    assert command("forecast --bars bars.csv --news news.parquet --sentiment model --out run --json")["bars"] == 999
    assert {"total_return", "sharpe", "max_drawdown", "trades"} < set(command("backtest run --json"))
    assert "simulated" in command("backtest run")


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".feather"])
def test_scoring_keeps_the_users_own_columns(classifier, tmp_path, monkeypatch, suffix):
    monkeypatch.setenv("HOME", str(tmp_path))
    rows = [
        {"id": 1234567890123456789, "title": "비트코인 급등", "price": 1.234e-11, "change": "-3.2%"},
        {"title": None, "price": 1},
    ]
    (tmp_path / "in.json").write_text(json.dumps(rows))
    hojae.score_file("~/in.json", f"~/out{suffix}", model=classifier)
    written = open_table(tmp_path / f"out{suffix}", ["title"]).cells
    assert len(written) == 2
    assert written.iloc[0][["id", "price", "change", "label"]].map(str).tolist() == [
        "1234567890123456789", "1.234e-11", "-3.2%", "bullish"
    ]  # fmt: skip
