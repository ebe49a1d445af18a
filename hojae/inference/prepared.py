"""A model that is ready to run: exported and checked on first use, and opened from the cache after that."""

import hashlib
import json
import shutil
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from hojae import __version__
from hojae.data.cache import cache_folder, sole_writer
from hojae.data.errors import InputError, check_choice
from hojae.data.storage import MANIFEST, digest, new_folder, read_manifest, write_manifest
from hojae.data.terminal import say
from hojae.hub.download import module_folders
from hojae.inference.compiled import Compiled, describe_cpu
from hojae.inference.runtime import Advance, Runtime, Tokens
from hojae.inference.task import Task

DEVICES = ("auto", "cpu", "cuda")
_KIND, _LAYOUT = "export", 2


class Prepared:
    """Safe to share between threads. `name` is what the user calls the model in `source`."""

    def __init__(self, task: Task, source: Path, name: str, device: str = "auto") -> None:
        self.device = _choose(device)
        self._task, self._source, self._name = task, source, name
        self.folder = cache_folder() / "exports" / f"{_short_hash(source)}-{task.name}-{self.device}"
        self._one_caller = threading.Lock()
        with sole_writer(self.folder):
            if not (self._is_current() and self._open()):
                self._export()
                if not self._open():
                    raise InputError(f"{name} gives the same text another result each time; choose another")

    def run(self, texts: Sequence[Tokens], advance: Advance | None = None) -> np.ndarray:
        """A row for each of one or more texts."""
        with self._one_caller:
            return self._task.results(self._runtime, texts, advance)

    def warm_up(self) -> None:
        """Compile now what the first request of each kind would otherwise wait for."""
        probe = Tokens(*self.facts["probe"])
        with self._one_caller:
            for runtime in filter(None, (self._runtime, self._runtime.careful)):
                runtime.outputs([[probe]], count=1)
                runtime.outputs([[probe]], count=sys.maxsize)  # as the first batch of very many

    @property
    def arithmetic(self) -> str:
        """A hash of all but the model that can move a result: hojae, the runtime, the machine and the precision."""
        how = [__version__, _LAYOUT, _describe(self.device), self.facts["backend"], self.facts["precision"]]
        return hashlib.sha256(json.dumps(how).encode()).hexdigest()[:16]

    def _is_current(self) -> bool:
        """Whether there is an export, since which neither the model, hojae nor the machine has changed."""
        with suppress(InputError):
            facts = read_manifest(self.folder, _KIND)
            return facts["stamp"] == self._stamp() and all((self.folder / name).exists() for name in facts["files"])
        return False

    def _open(self) -> bool:
        """Whether the export still gives the stock model's result."""
        self.facts: dict[str, Any] = read_manifest(self.folder, _KIND)

        def check() -> bool:
            self._runtime = self._new_runtime()
            ours, expected = self.run([Tokens(*self.facts["probe"])]), np.array([self.facts["expected"]])
            return bool(self._task.agreement(ours, expected, self.facts["precision"])["passed"])

        with ThreadPoolExecutor(1) as pool:  # a large vocabulary takes as long to load as its network
            checked = pool.submit(check)
            self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
            return checked.result()

    def _new_runtime(self) -> Runtime:
        """The backend is openvino, or torch's name for a device."""
        backend, precision = self.facts["backend"], self.facts["precision"]
        if backend == "openvino":
            return Compiled(self.folder, precision, self.facts["spreads"])
        from hojae.inference.eager import Eager

        return Eager(self._task.load(self._source, self._name, None), backend, precision)

    def _export(self) -> None:
        say(f"Preparing {self._name} to run fast; this happens once")
        from hojae.inference.export import export

        shutil.rmtree(self.folder, ignore_errors=True)
        _remove_orphans(self.folder.parent)
        identity = {"source": self._source, "stamp": self._stamp(), "content_hash": digest(*_files(self._source))}
        with new_folder(self.folder, _KIND) as scratch:
            facts = export(self._task, self._source, self._name, scratch, self.device)
            write_manifest(scratch, _KIND, **identity, **facts)

    def _stamp(self) -> str:
        return json.dumps([__version__, _LAYOUT, _describe(self.device), state_of(self._source)])


def state_of(source: Path) -> dict[str, tuple[int, int, int]]:
    """What changes whenever a model's files do."""
    states = {str(path.relative_to(source)): path.stat() for path in _files(source)}
    return {name: (state.st_size, state.st_ctime_ns, state.st_mtime_ns) for name, state in states.items()}


def _choose(device: str) -> str:
    check_choice("device", device, DEVICES)
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):  # and torch is not imported
        return "cpu"
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; leave the device at auto")
    return "cuda" if torch.cuda.is_available() else "cpu"


def _describe(device: str) -> str:
    """What an export's check holds for."""
    if device == "cpu":
        return describe_cpu()
    import torch

    return f"{torch.cuda.get_device_name()}, {torch.__version__}"


def _short_hash(path: Path) -> str:
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def _files(source: Path) -> list[Path]:
    """Those on which the model's results depend."""
    paths = (path for folder in (source, *module_folders(source)) for path in folder.iterdir())
    kept = (".json", ".safetensors", ".txt", ".model")
    return sorted(path for path in paths if path.suffix in kept and path.name != MANIFEST)


def _remove_orphans(exports: Path) -> None:
    """An export is as large as its model, so it goes when that does."""
    for manifest in exports.glob(f"[!.]*/{MANIFEST}"):
        with suppress(OSError, InputError):
            if not Path(read_manifest(manifest.parent, _KIND)["source"]).exists():
                shutil.rmtree(manifest.parent)
