"""Every `sh` and `python` block of the manual, each page from top to bottom in one folder."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import httpx
import pytest
import typer

import hojae
from hojae.cli import app

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf8"))]
LAUNCHED = ["accelerate", "launch", "-m", "hojae.pretrain"]
ADMINISTRATION = ("sudo", "sudoedit", "journalctl", "source")


def lines_of(block):
    return [words for line in block.replace("\\\n", " ").splitlines() if (words := shlex.split(line, comments=True))]


def parse(words):
    """Check a command's flags, and run nothing."""
    inner = typer.main.get_command(app)
    while hasattr(inner, "commands"):
        inner, words = inner.commands[words[0]], words[1:]
    inner.make_context("hojae", words)


@pytest.fixture
def shell(command, python, hub, page_url):
    def run(words):
        match words:
            case ["hojae", "publish", *_] | ["hojae", "score", _, "--model", "team/coin-sentiment"]:
                python("-m", *words, **hub.environment)  # the hub's client reads its address on import
            case ["hojae", *arguments]:
                command("", *arguments)
            case _ if words[:4] == LAUNCHED:
                python("-m", "accelerate.commands.launch", *words[2:], "--steps", 2, "--batch-size", 2)
            case _ if "hojae.pretrain" in words:  # on GPUs or in several processes, as tests/pretrain does
                parse(["pretrain", *words[words.index("hojae.pretrain") + 1 :]])
                return
            case ["curl", url, "--json", body]:
                url = url.replace("http://127.0.0.1:8000", page_url)
                reply = httpx.post(url, content=body, headers={"Content-Type": "application/json"}, timeout=300)
                assert reply.raise_for_status().json()
            case ["pip", "install", wanted]:
                extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
                assert set(re.fullmatch(r"(?:\.|hojae)\[(.*)]", wanted)[1].split(",")) <= set(extras)
            case ["make", target]:
                assert f"\n{target}:" in (ROOT / "Makefile").read_text()
            case _:
                assert words[0] in ADMINISTRATION, f"nothing here knows how to run {words}"
        if "--out" in words:
            assert Path(words[words.index("--out") + 1]).exists()

    return run


@pytest.mark.slow
@pytest.mark.usefixtures("shorter", "outside")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, users_files, results, shell, tmp_path):
    for folder in [users_files] if page.stem == "README" else [users_files, results]:
        shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    names = {"hojae": hojae}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\w+\.\w+)\n", block):  # a file for the reader to save
            Path(named[1]).write_text(block, "utf-8")
        elif language == "python":
            exec(block, names)
        else:
            assert language == "sh", "a file's block starts with its name"
            for words in lines_of(block):
                shell(words)
