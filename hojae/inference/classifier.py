"""Any three-class transformers folder, exported on first use and scored from the export."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from hojae import __version__
from hojae.data.cache import cache_folder, sole_writer
from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, PathLike, digest, new_folder, read_manifest, write_manifest
from hojae.data.terminal import progress, say
from hojae.data.text import LABELS, one_line
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder
from hojae.inference.runtime import Runtime, describe_machine
from hojae.inference.texts import encode_texts

_TEXTS_AT_ONCE = 8_192
_WORTH_A_BAR = 1_000  # texts


class Classifier:
    def __init__(self, model: PathLike) -> None:
        self.folder = source = model_folder(model).resolve()
        self.provenance = Provenance.of(source)
        folder = cache_folder() / "exports" / hashlib.sha256(bytes(source)).hexdigest()[:16]
        with sole_writer(folder):
            export = _current_export(source, str(model), folder)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._runtime = Runtime(folder, export["precision"])
        self.content_hash: str = export["content_hash"]
        self.precision: str = export["precision"]
        self._reads_bodies: bool = export["reads_bodies"]
        self._order = [export["labels"].index(label) for label in LABELS]

    def probabilities(self, titles: Sequence[str], bodies: Sequence[str]) -> np.ndarray:
        """A row of bullish, bearish and neutral for each text; NaN where both title and body are empty."""
        if not self._reads_bodies:
            bodies = ["" if one_line(title) else body for title, body in zip(titles, bodies, strict=True)]
        rows: dict[tuple[str, str], int] = {}  # feeds repeat themselves, and each text is scored once
        row_of_each = [rows.setdefault(text, len(rows)) for text in zip(titles, bodies, strict=True)]
        texts, probabilities = list(rows), np.empty((len(rows), len(LABELS)))
        with progress("Scoring", len(texts), show=len(texts) >= _WORTH_A_BAR) as advance:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                encodings = encode_texts(self._tokenizer, texts[start : start + _TEXTS_AT_ONCE])
                probabilities[start : start + _TEXTS_AT_ONCE] = self._runtime.probabilities(encodings, advance)
                advance(encodings.count(None))
        return probabilities[row_of_each][:, self._order]


def _current_export(source: Path, name: str, folder: Path) -> dict:
    """The manifest of the model's export, made again if the model, hojae or the machine has changed."""
    files = sorted(path for path in source.iterdir() if path.suffix in (".json", ".safetensors", ".txt", ".model"))
    files = [path for path in files if path.name != MANIFEST]
    states = [(path.name, path.stat().st_size, path.stat().st_ctime_ns, path.stat().st_mtime_ns) for path in files]
    stamp = json.dumps([__version__, describe_machine(), states])
    if (folder / MANIFEST).exists():
        manifest = read_manifest(folder, "export")
        if manifest["stamp"] == stamp and all((folder / file).exists() for file in manifest["files"]):
            return manifest

    say(f"Preparing {name} for fast scoring; this happens once")
    from hojae.inference.export import export

    shutil.rmtree(folder, ignore_errors=True)
    for other in folder.parent.glob(f"[!.]*/{MANIFEST}"):  # an export is as large as its model, so it goes with it
        with suppress(OSError, InputError):
            if not Path(read_manifest(other.parent, "export")["source"]).exists():
                shutil.rmtree(other.parent)
    with new_folder(folder, "export") as scratch:
        write_manifest(
            scratch, "export", source=source, stamp=stamp, content_hash=digest(*files), **export(source, name, scratch)
        )
    return read_manifest(folder, "export")
