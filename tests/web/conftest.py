import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hojae
from hojae.finetune.starter import STARTER_FILES
from hojae.trading.simulated import simulate


@pytest.fixture(scope="session")
def markup():
    return '<img src=x onerror="document.title=1"><b>비트코인</b> & 급등'


@pytest.fixture(scope="session")
def files(pretrained, markup, tmp_path_factory):
    """A folder with an index and bars. Item 100 is made of markup."""
    folder = tmp_path_factory.mktemp("served")
    bars, times = simulate(np.arange(300) % 3, 0.0, seed=0)
    news = pd.read_csv(STARTER_FILES[-1])[["title"]][:300].assign(body="", source="", time=times)
    news.loc[100, ["title", "body", "source"]] = markup
    hojae.index_news(news, folder / "index", embedder=pretrained("bert"))
    bars.to_parquet(folder / "bars.parquet")
    return folder


@pytest.fixture(scope="session")
def url(files, classifier):
    """Of a real `hojae serve`, which must stop cleanly on an interrupt, having logged no error."""
    line = f"-m hojae serve --port 0 --json --index {files}/index --bars {files}/bars.parquet --model {classifier}"
    with subprocess.Popen([sys.executable, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGINT)
            _, logged = server.communicate(timeout=120)
    assert (server.returncode, b"Traceback" in logged) == (0, False), logged
