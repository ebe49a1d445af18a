"""What kind of thing a folder holds, and which of its files may be published."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hojae.data.errors import InputError
from hojae.data.storage import FORMAT, MANIFEST, digest, read_json, read_manifest
from hojae.hub.cards import CARD, KINDS, Provenance, has_head
from hojae.hub.download import missing_part

PAPERS = (CARD, "LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE")  # the user's to write, whatever the manifest says
_TOKENIZER = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "probes.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "spm.model", "spiece.model", "sentencepiece.bpe.model"),
    "tokenizer.model",
)
_MODEL = (
    *_TOKENIZER,
    *("config.json", "model.safetensors", "model-[0-9]*-of-*[0-9].safetensors", "model.safetensors.index.json"),
    *("metrics.jsonl", "trained_on.json"),
)
ALLOWED = {
    "encoder": _MODEL,
    "classifier": _MODEL,
    "embedder": (*_MODEL, "modules.json", "config_sentence_transformers.json", "sentence_*_config.json"),
    "tokenizer": _TOKENIZER,
    # Not report.json or duplicates.jsonl, which tell of excluded and dropped text.
    "corpus": ("train-[0-9]*.parquet", "validation-[0-9]*.parquet"),
}


@dataclass(frozen=True)
class Contents:
    folder: Path
    manifest: dict[str, Any]  # for a stock folder, one that lists no files
    names: list[str]  # of the files that may go
    left_out: list[str]

    @property
    def kind(self) -> str:
        return self.manifest["kind"]


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.rpartition("/")[2], pattern) for pattern in patterns)


def open_contents(folder: Path) -> Contents:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder of a model or a corpus")
    manifest = read_manifest(folder, *KINDS) if (folder / MANIFEST).exists() else _stock_manifest(folder)
    kind, hashes = manifest["kind"], manifest.get("files", {})
    present = _listing(folder, _modules(folder) if kind == "embedder" else set())
    names = [name for name in hashes or present if matches(name, ALLOWED[kind])]
    names += [name for name in PAPERS if name in present or name in hashes]
    for name in names:
        path = folder / name
        if name in present and not (target := path.resolve()).is_relative_to(folder.resolve()):
            raise InputError(f"{path} is a link that leads out of the folder; put the file itself there")
        if name not in present or not path.is_file():
            raise InputError(f"{path} is missing; restore it or make the {kind} again")
        if not matches(target.name, (*ALLOWED[kind], *PAPERS)):
            raise InputError(f"{path} is a link to {target.name}, which is never published; remove the link")
        if hashes and name not in PAPERS and digest(path) != hashes[name]:
            raise InputError(f"{path} has changed since hojae wrote it; restore it or make the {kind} again")
    return Contents(folder, manifest, sorted(names), sorted(present - {*names, MANIFEST}))


def _stock_manifest(folder: Path) -> dict[str, Any]:
    if (folder / "modules.json").is_file():
        kind = "embedder"
    elif missing := missing_part(folder):
        raise InputError(f"{folder} is not one of hojae's folders, and has no {missing}")
    else:
        kind = "classifier" if has_head(read_json(folder / "config.json"), "SequenceClassification") else "encoder"
    summary = f"This {kind} was trained outside hojae, so its data, last training date and quality are unknown."
    return {"kind": kind, "format": FORMAT, "summary": summary, "provenance": asdict(Provenance(undated=True))}


def _modules(folder: Path) -> set[str]:
    """The subfolders that belong to an embedder, as a trainer's checkpoints do not."""
    try:
        return {module["path"] for module in read_json(folder / "modules.json")}
    except (KeyError, TypeError):
        raise InputError(f"{folder / 'modules.json'} is not a list of modules; save the embedder again") from None


def _listing(folder: Path, subfolders: set[str]) -> set[str]:
    entries = (path.iterdir() if path.name in subfolders and path.is_dir() else [path] for path in folder.iterdir())
    return {path.relative_to(folder).as_posix() for paths in entries for path in paths}
