"""One result from one process, from several, from a cluster, and after a kill."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

from hojae import InputError, build_corpus
from hojae.corpus import build as building
from hojae.corpus.read import parcels
from hojae.corpus.work import working_beside


@pytest.fixture(scope="module")
def news(prose, tmp_path_factory):
    texts = [
        f"{prose(seed % 1_500, 30, lines=2)} {'덧붙임' * (seed // 1_000)}\n구독을 부탁드립니다" for seed in range(2_500)
    ]
    path = tmp_path_factory.mktemp("news") / "news.jsonl"
    pd.DataFrame({"text": texts, "time": range(1_700_000_000, 1_699_997_500, -1)}).to_json(
        path, orient="records", lines=True
    )
    return path


@pytest.fixture
def expected(news, tmp_path, monkeypatch):
    """The files of a build in one process, in parcels small enough for there to be many."""
    monkeypatch.setattr(parcels, "PARCEL_BYTES", 40_000)
    report = build_corpus(news, tmp_path / "plain", workers=1)
    assert (report["documents"], report["repeated_lines"]["removed"]) == (1_500, 1_500)
    return files(tmp_path / "plain")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def finished(out):
    return {path: path.stat().st_mtime_ns for path in out.with_name(f".{out.name}.work").glob("?" * 32)}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_more_workers_write_the_same_bytes(news, expected, tmp_path):
    build_corpus(news, tmp_path / "corpus", workers=3)
    assert files(tmp_path / "corpus") == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus", "plain"]


def test_a_rerun_does_no_finished_task_again(news, expected, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    out, results = tmp_path / "corpus", []
    with monkeypatch.context() as patch:
        patch.setattr(building, "write_copies", interrupt)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                build_corpus(news, out, workers=1)
            results.append(finished(out))
    assert len(results[0]) > 50
    assert results[0] == results[1]
    assert not out.exists()
    build_corpus(news, out, workers=1)
    assert files(out) == expected


def test_two_builds_of_one_folder_are_refused(news, tmp_path):
    with working_beside(tmp_path / "corpus", 1, None), pytest.raises(InputError, match="another process is building"):
        build_corpus(news, tmp_path / "corpus")


@pytest.mark.slow
def test_a_killed_build_leaves_no_worker_and_resumes(news, expected, tmp_path):
    out, script = tmp_path / "corpus", tmp_path / "script.py"
    script.write_text(  # with no main guard, as users write them
        "import sys, hojae, hojae.corpus.read.parcels as parcels\n"
        "parcels.PARCEL_BYTES = 40_000\n"
        "hojae.build_corpus(*sys.argv[1:], workers=2)"
    )
    with subprocess.Popen([sys.executable, script, news, out]) as process:
        wait_until(lambda: len(finished(out)) >= 10)
        workers = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: all(not worker.is_running() or worker.status() == "zombie" for worker in workers))
    assert (process.returncode, out.exists()) == (-signal.SIGKILL, False)
    build_corpus(news, out, workers=1)
    assert files(out) == expected


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker_writes_the_same_bytes(news, expected, tmp_path):
    from distributed import Client, LocalCluster

    out = tmp_path / "corpus"
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster, Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
        workers = [subprocess.Popen([*command, "--host=127.0.0.1", "--no-nanny", "--no-dashboard"]) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            with ThreadPoolExecutor() as threads:
                running = threads.submit(build_corpus, news, out, scheduler=cluster.scheduler_address)
                wait_until(lambda: len(finished(out)) >= 10 or running.done())
                wait_until(lambda: all(client.processing().values()))
                workers[0].kill()
                running.result()
            assert len(client.nthreads()) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert files(out) == expected
