"""`hojae corpus build` beside datatrove on the same cores, each timed from the start of its process.

The peer reads a slice of each text; its start-up, timed on a few documents, is taken off. hojae's is not.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import loky
import pandas as pd
import psutil

import hojae
from benchmarks.fresh_text import write_articles
from benchmarks.harness import data, peer_python, seconds
from hojae.data.text import one_line

SIZES = {"100mb": 10**8, "1gb": 10**9}
SLICE_BYTES = 1_500_000
WORKERS = loky.cpu_count()


def measure(scratch: Path) -> dict[str, Any]:
    news = pd.read_parquet(data("news/korean.parquet"))
    news = news.assign(text=news.title + "\n" + news.body, url="news-" + news.index.astype("str"))
    prose = [pd.read_json(path, lines=True) for path in sorted(data("prose").glob("*.jsonl.gz"))]
    real = (
        pd.concat([news, *prose])[["text", "source", "url"]]
        .fillna("")
        .to_json(orient="records", lines=True, force_ascii=False)
    )
    real_text = spread(real.encode().splitlines(keepends=True), scratch / "real")

    figures: dict[str, Any] = {"real": ours(real_text, scratch)}
    hojae.build_corpus(news, scratch / "news")
    kept = pd.concat(map(pd.read_parquet, (scratch / "news").glob("*.parquet"))).origin
    items = news.text.map(one_line)
    figures["distinct_news_kept"] = items[news.url.isin(kept)].nunique() / items.nunique()

    for name, size in SIZES.items():
        planted = write_articles(scratch / name, size)
        figures[name] = ours(scratch / name, scratch)
        matches = pd.read_json(scratch / "corpus/duplicates.jsonl", lines=True)
        found = int((matches["copy"].map(planted) == matches["match"]).sum())
        figures[name] |= {"planted_found": found / len(planted), "other_matches": len(matches) - found}

    start_up = peer(lines_of(scratch / "100mb")[: 2 * WORKERS], scratch / "few")
    speeds = {}
    for name in ("real", "100mb"):
        lines = lines_of(scratch / name)
        some = lines[:: max(1, sum(map(len, lines)) // SLICE_BYTES)]
        speeds[name] = sum(map(len, some)) / 1e6 / (peer(some, scratch / f"some-{name}") - start_up)
    ratios = {
        "datatrove": figures["1gb"]["mb_per_second"] / speeds["100mb"],
        "datatrove_real": figures["real"]["mb_per_second"] / speeds["real"],
    }
    return {"ratios": ratios, "datatrove_mb_per_second": speeds, **figures}


def ours(source: Path, scratch: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "hojae", "corpus", "build", source, "--out", scratch / "corpus"]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=sys.stderr) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    spent = time.perf_counter() - started
    return {"seconds": spent, "mb_per_second": megabytes(source) / spent, "peak_mb_of_all_processes": peak / 1e6}


def peer(lines: list[bytes], source: Path) -> float:
    work = spread(lines, source).with_suffix(".work")
    python = peer_python("datatrove[io,processing]==0.10.1", "kiwipiepy<0.22", "spacy")
    command = [python, "-P", Path(__file__).with_name("datatrove_korean.py"), source, work, str(WORKERS)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def spread(lines: list[bytes], folder: Path) -> Path:
    """An even file for each worker, since datatrove shares out whole files."""
    folder.mkdir()
    for worker in range(WORKERS):
        (folder / f"{worker}.jsonl").write_bytes(b"".join(lines[worker::WORKERS]))
    return folder


def lines_of(folder: Path) -> list[bytes]:
    return [line for path in sorted(folder.iterdir()) for line in path.read_bytes().splitlines(keepends=True)]


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6
