import doctest
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hojae.finetune.starter import STARTER_FILES

pytestmark = pytest.mark.slow
README = Path(__file__).parents[2] / "README.md"

# The real builder on a small base, so that a build takes seconds.
FIRST_USE = """
import sys, hojae, hojae.workflows.default_model as module
module.DEFAULT_BASE, module.STARTER_FILES = sys.argv[1], module.STARTER_FILES[-1:]
print(hojae.Sentiment.load()("비트코인 급등"))
"""


def test_a_killed_build_goes_on_and_two_at_once_build_once(pretrained, tmp_path):
    def start():
        command, home = [sys.executable, "-c", FIRST_USE, pretrained("bert")], {"HOJAE_HOME": str(tmp_path)}
        return subprocess.Popen(command, env=os.environ | home, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    with start() as killed:
        while not list(tmp_path.glob("cache/models/*.unfinished/checkpoint.safetensors")):
            assert killed.poll() is None
            time.sleep(0.05)
        killed.kill()

    processes = [start(), start()]
    (first, first_log), (second, second_log) = (process.communicate(timeout=600) for process in processes)
    assert first.startswith(b"Score(")
    assert first == second
    assert b"Resuming" in first_log + second_log
    assert (first_log + second_log).count(b"Building the default model") == 1
    assert len([path for path in (tmp_path / "cache/models").iterdir() if path.is_dir()]) == 1


def assert_as_the_readme_says(python, home):
    """Builds differ a little between machines."""
    *earlier, last = doctest.DocTestParser().get_examples(README.read_text("utf-8").replace("```", ""))
    script = "".join(example.source for example in earlier) + f"print(repr({last.source}))"
    shapes, numbers = [], []
    for text in (python("-c", script, HOJAE_HOME=str(home)).stdout, last.want):
        shapes.append(re.sub(r"[\d.]+", "", text))
        numbers.append([float(number) for number in re.findall(r"[\d.]+", text)])
    assert shapes[0] == shapes[1]
    assert numbers[0] == pytest.approx(numbers[1], abs=0.15)


def test_the_demo_from_nothing(python, tmp_path):
    """Downloads the default model's base from the hub."""
    result = json.loads(
        python("-m", "hojae", "demo", "--out", tmp_path / "demo", "--json", HOJAE_HOME=str(tmp_path)).stdout
    )
    learned = python("-m", "hojae", "evaluate", STARTER_FILES[-1], "--json", HOJAE_HOME=str(tmp_path))
    assert json.loads(learned.stdout)["accuracy"] > 0.8
    assert "Building" not in learned.stderr
    assert len(result["headlines"]) == 4
    assert_as_the_readme_says(python, tmp_path)
    article = "비트코인이 연일 급등하며 사상 최고가를 새로 썼다. 기관 자금이 몰리고 있다. " * 60
    script = "import sys, hojae; print(hojae.Sentiment.load()(*sys.argv[1:]).label)"
    assert python("-c", script, "비트코인 사상 최고가 돌파", article, HOJAE_HOME=str(tmp_path)).stdout == "bullish\n"
    assert result["pretrain"]["held_out_loss"] < result["pretrain"]["unigram_loss"] - 0.5  # about where it starts
    assert result["forecast"]["bars_with_news"] == 9800
    assert result["simulated"]
    assert "simulated market" in (tmp_path / "demo/run/report.html").read_text("utf-8")


def test_launched_processes_do_not_wait_on_each_other_for_the_first_build(python, tmp_path):
    refused = python("-m", "hojae", "score", "급등", status=2, HOJAE_HOME=str(tmp_path), WORLD_SIZE="2")
    assert "not built yet" in refused.stderr
