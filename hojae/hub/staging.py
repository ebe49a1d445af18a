"""A folder that holds exactly what the hub will get."""

import os
import shutil
from pathlib import Path

from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, digest, read_json, write_json
from hojae.hub.cards import CARD, NO_ID, addressed, model_card
from hojae.hub.contents import Contents
from hojae.hub.load_test import fault_of
from hojae.hub.privacy import check_discreet, scrubbed

_BINARY = (".safetensors", ".parquet", ".model")
_LIBRARY_ID = "sentence_transformers_model_id"  # stands for the id in the card that sentence-transformers writes


def stage(contents: Contents, staged: Path, repo: str, license: str | None, hub_card: bytes | None) -> str:
    """Fill `staged`, and return whose card it has. `hub_card` is a hand-written one that the repository holds."""
    for name in contents.names:
        (staged / name).parent.mkdir(exist_ok=True)
        _place(contents.folder / name, staged / name)
    card = _generated_card(contents, staged, repo, license)
    author = "the folder's" if card is None else "the hub's" if hub_card else "generated"
    if card is not None:
        (staged / CARD).write_bytes(hub_card or card.encode())

    # A card is hojae's to replace only if a manifest has its hash, so a hand-written one is not listed.
    listed = {*contents.names, CARD} - (set() if author == "generated" else {CARD})
    checked = {name: sha for name, sha in contents.manifest.get("files", {}).items() if name.endswith(_BINARY)}
    files = {name: checked.get(name) or digest(staged / name) for name in sorted(listed)}
    facts = scrubbed(contents.manifest) | {"published": {"repo": repo, "license": license}, "files": files}
    write_json(staged / MANIFEST, facts)
    for name in {*contents.names, CARD, MANIFEST} - ({CARD} if author == "the hub's" else set()):
        if not name.endswith(_BINARY):
            check_discreet((staged / name).read_text("utf-8", "replace"), contents.folder, name)
    return author


def _place(source: Path, target: Path) -> None:
    if source.suffix in _BINARY and os.name == "posix":  # a corpus may not fit in the temporary folder
        target.symlink_to(source.resolve())
    elif source.name.endswith(("config.json", "_map.json")) and scrubbed(settings := read_json(source)) != settings:
        write_json(target, scrubbed(settings))
    else:  # byte for byte, so that the model keeps its content hash
        shutil.copyfile(source, target)


def _generated_card(contents: Contents, staged: Path, repo: str, license: str | None) -> str | None:
    """None if the folder has a card that somebody wrote."""
    from huggingface_hub import RepoCard

    manifest, path = contents.manifest, staged / CARD
    if not path.exists():
        return addressed(model_card(staged, contents.kind, manifest), repo, license)
    try:
        card = RepoCard(text := path.read_text("utf-8"))
    except Exception as error:  # of the codec, of YAML or of the hub's client
        problem = " ".join(str(error).split())
        raise InputError(f"{contents.folder / CARD} is not UTF-8 with valid metadata ({problem}); mend it") from None
    if digest(path) == manifest.get("files", {}).get(CARD):
        return addressed(text, repo, license, manifest.get("published", {}).get("repo", NO_ID))
    if _LIBRARY_ID in text:  # the library's, though perhaps added to, so it is kept whole below ours
        ours = RepoCard(model_card(staged, contents.kind, manifest))
        ours.data = type(ours.data)(**card.data.to_dict() | ours.data.to_dict())
        ours.text += card.text.replace(_LIBRARY_ID, repo)
        return addressed(ours.content, repo, license or card.data.get("license"))
    return None


def check_loads(contents: Contents, staged: Path) -> None:
    if fault := fault_of(contents.kind, staged):
        reason = fault.replace(str(staged), ".")
        raise InputError(f"{contents.folder} fails the load test, so nothing was uploaded: {reason}")
