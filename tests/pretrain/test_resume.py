import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import psutil
import pytest

from hojae import InputError, build_corpus, pretrain_encoder
from hojae.corpus.shards import read_split
from hojae.pretrain import batches
from hojae.training import loop
from tests.conftest import LOOPBACK, TWO

NODES = Path(__file__).parents[2] / "configs/accelerate/nodes.yaml"
# Three epochs or so, with dropout and accumulation, so that everything random has to be found again.
RUN = {"steps": 12, "batch_size": 2, "accumulate": 2, "length": 32, "dropout": 0.1, "vocab_size": 600, "save_every": 3}


@pytest.fixture(scope="module")
def small(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    build_corpus(pd.DataFrame({"text": next(read_split(corpus, "validation"))[:10]}), folder)
    return folder


@pytest.fixture
def stopped(small, tmp_path, monkeypatch):
    """A run that was interrupted after its report of step 9, and before that step's checkpoint."""

    def save_state(path, network, optimizer, facts, save=loop.save_state):
        if facts["step"] == 9:
            raise KeyboardInterrupt
        save(path, network, optimizer, facts)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "save_state", save_state)
        with pytest.raises(KeyboardInterrupt):
            pretrain_encoder(small, tmp_path / "out", **RUN)
    return tmp_path / "out"


def result(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    timeless = [{name: value for name, value in line.items() if "second" not in name} for line in lines]
    return timeless, (folder / "model.safetensors").read_bytes()


def test_a_stopped_run_goes_on_to_the_same_weights_without_replaying(stopped, small, tmp_path, monkeypatch):
    assert pretrain_encoder(small, tmp_path / "unbroken", **RUN)["epochs"] > 1.5
    asked, make = [], batches.Batches.__call__
    monkeypatch.setattr(batches.Batches, "__call__", lambda self, number: asked.append(number) or make(self, number))
    pretrain_encoder(small, stopped, **RUN)
    assert asked == list(range(12, 24))
    assert result(stopped) == result(tmp_path / "unbroken")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "unbroken"]


def test_another_run_does_not_take_the_checkpoint_unasked(stopped, small, corpus):
    for source, change, message in (
        (small, {"batch_size": 4}, "batch_size was 2"),
        (small, {"accumulate": 1}, "processes times accumulate was 2"),
        (corpus, {}, "the corpus's hash was"),
    ):
        with pytest.raises(InputError, match=f"{message}.*--restart"):
            pretrain_encoder(source, stopped, **RUN | change)
    assert (stopped.with_name("out.unfinished") / "checkpoint.safetensors").exists()
    pretrain_encoder(small, stopped, restart=True, **RUN | {"steps": 1})
    assert [line["step"] for line in result(stopped)[0]] == [0, 1]


def test_a_folder_in_the_checkpoints_place_is_left_alone(small, tmp_path):
    (tmp_path / "out.unfinished").mkdir()
    (tmp_path / "out.unfinished/notes.txt").touch()
    with pytest.raises(InputError, match="not a hojae unfinished run"):
        pretrain_encoder(small, tmp_path / "out", restart=True, **RUN)
    assert (tmp_path / "out.unfinished/notes.txt").exists()


@pytest.mark.slow
def test_two_processes_survive_a_kill_a_full_disk_and_a_nan(python, small, tmp_path):
    (script := tmp_path / "run.py").write_text(
        "import os, resource, runpy\n"
        "from hojae.encoder.heads import MaskedWords\n"
        "if os.environ.get('FAULT') == 'disk':\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))\n"
        "if os.environ.get('FAULT') == 'nan' and os.environ['RANK'] == '1':\n"
        "    MaskedWords.forward = lambda *inputs, forward=MaskedWords.forward: forward(*inputs) * float('nan')\n"
        "runpy.run_module('hojae.pretrain', run_name='__main__')"
    )
    (config := tmp_path / "run.yaml").write_text(json.dumps(RUN | {"corpus": str(small), "steps": 24}))
    command, work = (*TWO, script, "--config", config, "--json", "--out"), tmp_path / "out.unfinished"
    assert json.loads(python(*command, tmp_path / "unbroken", **LOOPBACK).stdout)["processes"] == 2

    with subprocess.Popen([sys.executable, *command, tmp_path / "out"], env=os.environ | LOOPBACK) as launcher:
        # In the middle of writing a checkpoint, with an earlier one in place.
        while not ((work / "checkpoint.safetensors").exists() and any(work.glob(".checkpoint*"))):
            assert launcher.poll() is None
            time.sleep(0.001)
        for process in (*psutil.Process(launcher.pid).children(recursive=True), launcher):
            process.kill()
    good = (work / "checkpoint.safetensors").read_bytes()
    for fault, message in (("disk", "error: cannot write"), ("nan", "are not finite")):
        assert message in python(*command, tmp_path / "out", status=1, FAULT=fault, **LOOPBACK).stderr
        assert (work / "checkpoint.safetensors").read_bytes() == good
        assert not (tmp_path / "out").exists()
    assert "Resuming after step" in python(*command, tmp_path / "out", **LOOPBACK).stderr
    assert result(tmp_path / "out") == result(tmp_path / "unbroken")


@pytest.mark.slow
def test_two_machines_train_as_one_that_accumulates(python, small, tmp_path):
    run = RUN | {"steps": 20, "warmup": 0.2, "dropout": 0, "precision": "fp32", "save_every": 1, "accumulate": 1}
    flags = [text for name, value in run.items() for text in (f"--{name.replace('_', '-')}", value)]
    with socket.create_server(("127.0.0.1", 0)) as free:
        first = ("--main_process_ip", "127.0.0.1", "--main_process_port", free.getsockname()[1])
    launch = ("-m", "accelerate.commands.launch", "--config_file", NODES, "--num_processes", 2, *first)
    job = ("-m", "hojae.pretrain", "--corpus", small, "--out", tmp_path / "two", *flags)
    with ThreadPoolExecutor() as machines:
        list(machines.map(lambda rank: python(*launch, "--machine_rank", rank, *job, **LOOPBACK), (0, 1)))
    pretrain_encoder(small, tmp_path / "one", **run | {"accumulate": 2})
    one, two = (pd.DataFrame(result(tmp_path / name)[0]) for name in ("one", "two"))
    assert two.learning_rate[1:6].tolist() == pytest.approx([1 / 4000, 2 / 4000, 3 / 4000, 1 / 1000, 16 / 17000])
    pd.testing.assert_frame_equal(one, two, rtol=2e-3)
