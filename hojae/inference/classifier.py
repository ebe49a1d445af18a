"""Any three-class transformers folder, scored by the fastest path that proves right on this machine."""

import hashlib
import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from hojae.data.cache import sole_writer
from hojae.data.errors import InputError, check_choice
from hojae.data.labels import EXAMPLE_MAP, LABELS, LabelMap, label_order
from hojae.data.storage import PathLike
from hojae.data.terminal import progress
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder
from hojae.inference.prepared import place_of, prepare, prepared_before
from hojae.inference.probes import agreement
from hojae.inference.runtime import Runtime, Tokens, open_runtime, probabilities_of
from hojae.inference.texts import Pair, Reader

DEVICES = ("auto", "cpu", "cuda")
_TEXTS_AT_ONCE = 8_192
_WORTH_A_BAR = 1_000  # texts


class Reading(NamedTuple):
    """Each has a row for each text."""

    probabilities: np.ndarray  # of bullish, bearish and neutral; NaN where both title and body are empty
    shortened: np.ndarray  # it did not fit, and was read in part
    uncovered: np.ndarray  # much of it is outside the model's vocabulary


class Classifier:
    def __init__(self, model: PathLike, labels: LabelMap | None = None, device: str = "auto") -> None:
        self.device = _choose(device)
        self.folder = source = model_folder(model).resolve()
        self.provenance = Provenance.of(source)
        folder = place_of(source, self.device)
        with sole_writer(folder):
            facts = prepared_before(source, folder)
            if not (facts and self._open(folder, facts)):
                facts = prepare(source, str(model), folder, self.device)
                if not self._open(folder, facts):
                    raise InputError(f"{model} scores the same text differently each time; choose another")
        self.precision: str = facts["precision"]
        self.agreement: dict[str, float] = facts["agreement"]  # with the stock fp32 model, on the probes
        self.label_map = labels
        self._order = _order_of(facts["labels"], labels, str(model))
        self.content_hash: str = facts["content_hash"]
        if labels is not None:  # the same weights under another map are another model
            self.content_hash = hashlib.sha256(f"{self.content_hash} {self._order}".encode()).hexdigest()
        self._one_caller = threading.Lock()

    def read(self, pairs: Sequence[Pair], show: bool = True) -> Reading:
        rows: dict[Pair, int] = {}  # feeds repeat themselves, and each text is scored once
        row_of_each = [rows.setdefault(pair, len(rows)) for pair in pairs]
        distinct = list(rows)
        probabilities, flags = np.empty((len(rows), len(LABELS))), np.empty((len(rows), 2), bool)
        with progress("Scoring", len(rows), show=show and len(rows) > _WORTH_A_BAR) as advance:
            for start in range(0, len(rows), _TEXTS_AT_ONCE):
                texts = self.reader.read(distinct[start : start + _TEXTS_AT_ONCE])
                tokens = [Tokens.of(text.encoding) if text.title else None for text in texts]
                with self._one_caller:
                    found = probabilities_of(self._runtime, tokens, advance)
                probabilities[start : start + len(texts)] = found[:, self._order]
                flags[start : start + len(texts)] = [(text.shortened, self.reader.misses(text)) for text in texts]
        return Reading(probabilities[row_of_each], *flags[row_of_each].T)

    def _open(self, folder: Path, facts: dict[str, Any]) -> bool:
        """Whether what was prepared still gives the stock model's scores."""

        def check() -> bool:
            self._runtime: Runtime = open_runtime(self.folder, folder, facts)
            ours = probabilities_of(self._runtime, [Tokens(*facts["probe"])])
            return bool(agreement(ours, np.array([facts["expected"]]), facts["precision"])["passed"])

        with ThreadPoolExecutor(1) as pool:  # a large vocabulary takes as long to load as its network
            checked = pool.submit(check)
            self.reader = Reader(Tokenizer.from_file(str(folder / "tokenizer.json")), facts["reads_bodies"])
            return checked.result()


def _choose(device: str) -> str:
    check_choice("device", device, DEVICES)
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):  # and torch is not imported
        return "cpu"
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; leave the device at auto")
    return "cuda" if torch.cuda.is_available() else "cpu"


def _order_of(names: list[str], labels: LabelMap | None, model: str) -> list[int]:
    if order := label_order(names, labels):
        return order
    raise InputError(
        f"{model} has the labels {names}; say which is which, as with --model-labels {EXAMPLE_MAP} or "
        "Sentiment.load(model, labels=...), or set id2label in its config.json"
    )
