"""Small models made once from the starter set, offline."""

import json
import os
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest

import hojae
from hojae.cli import main
from hojae.finetune.starter import STARTER_FILES
from tests.loopback_hub import Hub

TONES = {"bullish": "급등", "bearish": "급락", "neutral": "보합"}
TWO = ("-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2")
LOOPBACK = {"ACCELERATE_USE_CPU": "true", "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(scope="session", autouse=True)
def _home(tmp_path_factory):
    os.environ["HOJAE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session", autouse=True)
def _interruptible():
    """A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    hojae.build_corpus(STARTER_FILES, folder)
    return folder


@pytest.fixture(scope="session")
def pretrained(corpus, tmp_path_factory):
    """A function from an architecture to its encoder's folder."""
    root = tmp_path_factory.mktemp("encoders")

    def encoder(arch):
        if not (root / arch).exists():
            hojae.pretrain_encoder(corpus, root / arch, arch=arch, steps=20, batch_size=8, vocab_size=3000)
        return root / arch

    return encoder


@pytest.fixture(scope="session")
def easy_labelled():
    """Texts whose last word gives the label."""
    subjects = ["비트코인", "이더리움", "코인 시장", "오늘 BTC", "가상자산 시세", "주말 사이 ETH 가격"]
    rows = [(f"{subject} {word}", label) for subject in subjects for label, word in TONES.items()]
    return pd.DataFrame(rows * 4, columns=["title", "label"]).assign(date="2000-03-01")


@pytest.fixture(scope="session")
def classifier(pretrained, easy_labelled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    hojae.finetune_classifier(easy_labelled, folder, base=pretrained("bert"), batch_size=8, epochs=8)
    return folder


@pytest.fixture(scope="session")
def sentiment(classifier):
    return hojae.Sentiment.load(classifier)


@pytest.fixture
def python():
    """Run a fresh interpreter, and return the finished process."""

    def run(*arguments, status=0, **environment):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def hub(tmp_path):
    """A hub on loopback, which a process reaches when given `hub.environment`."""
    with Hub(tmp_path / "hf") as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["hojae", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert (ended.value.code or 0) == status, printed.err
        return json.loads(printed.out) if "--json" in line else printed.err if status else printed.out

    return run
