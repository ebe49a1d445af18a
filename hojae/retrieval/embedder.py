"""News as unit vectors, from any sentence-transformers model or plain encoder."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, PathLike, digest
from hojae.data.terminal import progress
from hojae.data.text import one_line
from hojae.encoder.checkpoints import _quietly
from hojae.hub.cards import Provenance
from hojae.hub.download import model_folder, module_folders
from hojae.retrieval.settings import DEFAULT_EMBEDDER
from hojae.training.machine import best_precision, reusing_memory

_LONGEST = 4_000  # characters; more than 512 tokens hold
_TEXTS_AT_ONCE, _TOKENS_AT_ONCE = 4_096, 1_024
_FEWEST_TOKENS = 16  # a product of fewer rows takes another kernel, which rounds otherwise
_WORTH_A_BAR = 1_000  # texts


def load_model(folder: Path) -> SentenceTransformer:
    """A plain encoder gets mean pooling."""
    for module in module_folders(folder):
        if any(module.glob("*.bin")) and not any(module.glob("*.safetensors")):
            raise InputError(f"{module} has no safetensors weights, and hojae never unpickles; save the model again")
    try:
        with _quietly():
            return SentenceTransformer(
                str(folder),
                device="cpu",
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            )
    except Exception as error:  # each of the libraries under it has its own errors for a damaged file
        raise InputError(f"sentence-transformers cannot load {folder}: {str(error)[:200]}") from error


def prompt_for(model: SentenceTransformer, role: str) -> str:
    """What the model wants before a "query" or a "document"; mostly nothing."""
    names = ("query",) if role == "query" else ("document", "passage", "corpus")
    return next(filter(None, map(model.prompts.get, (*names, model.default_prompt_name))), "")


class Embedder:
    """Safe to share between threads."""

    def __init__(self, model: PathLike | None = None) -> None:
        named = DEFAULT_EMBEDDER if model is None else model
        folder = model_folder(named)
        self.name = str(folder.resolve()) if Path(named).expanduser().is_dir() else str(named)  # loads it again
        self.provenance = Provenance.of(folder)
        self.content_hash = digest(*_files(folder))
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.precision = best_precision(self.device)
        dtype = torch.bfloat16 if self.precision == "bf16" else torch.float32
        self._model = load_model(folder).to(self.device, dtype).eval()
        self.width: int = self._model.get_embedding_dimension()
        self._one_caller = threading.Lock()

    @classmethod
    def load(cls, model: "PathLike | Self | None" = None) -> Self:
        return model if isinstance(model, Embedder) else cls(model)

    def embed(self, titles: Iterable[str], bodies: Iterable[str] | None = None, role: str = "document") -> np.ndarray:
        """A unit row for each text, or zeros for an empty one. A model that has prompts gets the one for `role`."""
        texts = titles if bodies is None else map(" ".join, zip(titles, bodies, strict=True))
        rows: dict[str, int] = {"": 0}  # feeds repeat themselves, and each text is embedded once
        row_of_each = [rows.setdefault(one_line(text[:_LONGEST]), len(rows)) for text in texts]
        distinct, vectors = list(rows), np.zeros((len(rows), self.width), np.float32)
        with (
            self._one_caller,
            torch.inference_mode(),
            progress("Embedding", len(rows) - 1, show=len(rows) > _WORTH_A_BAR) as advance,
            reusing_memory(self.device) if len(rows) > _WORTH_A_BAR else nullcontext(),
        ):
            for start in range(1, len(distinct), _TEXTS_AT_ONCE):
                prompt = prompt_for(self._model, role) or None
                features = self._model.preprocess(distinct[start : start + _TEXTS_AT_ONCE], prompt=prompt)
                for places, batch in _unpadded(features, self.device):
                    pooled = self._model(batch)["sentence_embedding"].float().cpu().numpy()
                    vectors[start + places] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-12)
                    advance(len(set(places)))
        return vectors[row_of_each]


def _unpadded(features: dict[str, Any], device: torch.device) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """Batches of texts of one length. With no padding, a text's vector does not depend on its neighbours."""
    real = features["attention_mask"].bool()
    lengths = real.sum(1).numpy()
    for length in np.unique(lengths[lengths > 0]):
        alike = np.flatnonzero(lengths == length)
        for places in np.array_split(alike, min(len(alike), -(-len(alike) * length // _TOKENS_AT_ONCE))):
            places = places.repeat(-(-_FEWEST_TOKENS // (len(places) * length)))
            by_token = {
                name: value[places][real[places]].view(-1, length).to(device)
                for name, value in features.items()
                if isinstance(value, torch.Tensor) and value.shape == real.shape
            }
            yield places, {**features, **by_token}


def _files(folder: Path) -> list[Path]:
    paths = {path for place in (folder, *module_folders(folder)) for path in place.glob("*")}
    kept = (".json", ".safetensors", ".txt", ".model")
    return sorted(path for path in paths if path.suffix in kept and path.name != MANIFEST)
