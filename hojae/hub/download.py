"""From a folder or a hub id to a folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from hojae.data.errors import InputError
from hojae.data.storage import PathLike, as_path

_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]  # no pickles and no code
_OTHER_FOLDERS = "[!0-9]*/*"  # an embedder's modules are numbered, as 1_Pooling is; the rest are exports


def model_folder(model: PathLike) -> Path:
    """The model's files on this machine. A hub model is downloaded once, and the hub is not asked again."""
    folder = as_path(model)
    if not folder.is_dir():
        if not isinstance(model, str) or folder.exists() or folder.is_absolute() or model.startswith((".", "~")):
            raise InputError(f"{model} is not a folder; give a model's folder or its hub id")
        folder = _snapshot(model)
    if missing := missing_part(folder):
        raise InputError(f"{model} has no {missing}")
    return folder


def missing_part(folder: Path) -> str | None:
    if not (folder / "config.json").is_file():
        return "config.json; give a model saved by hojae or transformers"
    if not any(folder.glob("*.safetensors")):
        return "safetensors weights, and hojae never unpickles; save it again with transformers"
    if not any(any(folder.glob(pattern)) for pattern in _VOCABULARIES):
        return "tokenizer; save one beside the weights"
    return None


def module_folders(folder: Path) -> list[Path]:
    """Where an embedder keeps the parts that follow its encoder; none for any other model."""
    return sorted(path for path in folder.glob("[0-9]*_*") if path.is_dir())


def forget(repo: str) -> None:
    """Make the next `model_folder(repo)` ask the hub, which now holds a newer model than the cache does."""
    from huggingface_hub import constants

    Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "refs", "main").unlink(missing_ok=True)


def _snapshot(model: str) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(offline: bool) -> Path:
        wanted: dict[str, Any] = {"allow_patterns": _FILES, "ignore_patterns": _OTHER_FOLDERS}
        return Path(snapshot_download(model, local_files_only=offline, **wanted))

    with suppress(OSError, ValueError):
        folder = fetch(offline=True)
        lacks_pooling = (folder / "modules.json").exists() and not any(folder.glob("[0-9]*_*/config.json"))
        if not missing_part(folder) and not lacks_pooling:
            return folder
    try:
        return fetch(offline=False)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"{model} is no folder here, and the hub did not give it ({reason}); check the name") from None
