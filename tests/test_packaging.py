import ast
import re
import shutil
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from benchmarks.loopback.server import only_loopback

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Each command with the extra that it needs, and one module of that extra.
EXTRAS = [
    ("corpus crawl http://127.0.0.1:1/ --out pages", "crawl", "protego"),
    ("corpus build news.csv --scheduler tcp://127.0.0.1:1 --out corpus", "cluster", "distributed"),
    ("serve", "serve", "fastapi"),
    ("download bars --out bars.parquet", "trade", "ccxt"),
    ("download book --out book", "trade", "aiohttp"),
    ("trade run", "trade", "apprise"),
]


def normal(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


@pytest.mark.slow
def test_the_wheel_holds_every_file_of_the_package(python, tmp_path):
    shutil.copytree(ROOT / "hojae", tmp_path / "hojae", ignore=shutil.ignore_patterns("__pycache__", ".*", "*.lock"))
    wanted = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", tmp_path)
    [wheel] = (tmp_path / "dist").iterdir()
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == wanted


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for path in (ROOT / "hojae").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    extras = [wanted for extra, wanted in PROJECT["optional-dependencies"].items() if extra != "dev"]
    declared = {normal(requirement) for wanted in (PROJECT["dependencies"], *extras) for requirement in wanted}
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - {"hojae"}
    assert not {module for module in libraries if not declared & set(map(normal, providers[module]))}


@pytest.mark.parametrize(("line", "extra", "module"), EXTRAS)
def test_a_missing_extra_gives_its_install_command(command, monkeypatch, line, extra, module):
    assert module in map(normal, PROJECT["optional-dependencies"][extra])
    Path("news.csv").write_text("title\n비트코인이 다시 올랐다\n", "utf-8")
    monkeypatch.setitem(sys.modules, module, None)
    with only_loopback():
        assert f'pip install "hojae[{extra}]"' in command(line, status=2)
