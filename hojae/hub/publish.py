"""From a folder to a hub repository: choose the files, write the card, test them, commit once."""

import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub.utils import validate_repo_id

from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST, PathLike, as_path
from hojae.data.terminal import say
from hojae.hub.cards import CARD
from hojae.hub.contents import open_contents
from hojae.hub.download import forget
from hojae.hub.repository import Repository
from hojae.hub.staging import check_loads, stage


def publish(
    folder: PathLike, repo: str, *, public: bool = False, license: str | None = None, dry_run: bool = False
) -> dict[str, Any]:
    """Publish an encoder, classifier, embedder, tokenizer or corpus as `repo`, privately unless `public`.

    `license` is the hub's name for one, such as apache-2.0; without it, that of the last publish stays.
    A `dry_run` tests and lists the files, and contacts nothing. The folder is never changed.
    """
    _check_name(repo)
    if license is not None and not re.fullmatch(r"[a-z0-9][a-z0-9._+-]*", license := license.lower()):
        raise InputError(f"license is {license!r}; give the hub's name for one, such as apache-2.0 or cc-by-4.0")
    contents = open_contents(as_path(folder))
    target = None if dry_run else Repository(repo, contents.kind, public)
    terms = license or (target.license if target else None) or contents.manifest.get("published", {}).get("license")

    with TemporaryDirectory(prefix="hojae-publish-") as scratch:
        staged = Path(scratch)
        card = stage(contents, staged, repo, terms, target.own_card if target else None)
        say(f"Testing that the {contents.kind} loads")
        check_loads(contents, staged)
        files = sorted({*contents.names, CARD, MANIFEST})
        result = {
            "repo": repo,
            "kind": contents.kind,
            "private": not public,
            "dry_run": dry_run,
            "card": card,
            "bytes": sum((staged / name).stat().st_size for name in files),
            "files": files,
            "left_out": contents.left_out,
            "notes": _notes(card, license, terms),
        }
        if target:
            say(f"Uploading to {target.url}")
            commit, changed = target.commit(staged, f"Publish the {contents.kind} with hojae")
            forget(repo)
            result |= {"url": target.url, "commit": commit, "changed": changed}
    return result


def check_can_publish(repo: str) -> None:
    """Refuse, before training, a name, a token or a repository on which a private publish would fail after it."""
    _check_name(repo)
    Repository(repo, "encoder", public=False)


def push_trained(folder: PathLike, repo: str) -> dict[str, Any]:
    """Publish a finished training's folder, and return what to add to its figures."""
    try:
        return {"url": publish(folder, repo)["url"]}
    except (InputError, OSError) as error:
        retry = shlex.join(["hojae", "publish", str(folder), repo])
        raise InputError(f"{error}. The trained model is whole in {folder}; to publish it, run: {retry}") from None


def _check_name(repo: str) -> None:
    try:
        validate_repo_id(repo)
        _owner, _name = repo.split("/")
    except ValueError:
        raise InputError(f"the repository is {repo!r}; write it as OWNER/NAME, in letters, digits and -_.") from None


def _notes(card: str, given: str | None, terms: str | None) -> list[str]:
    if card == "generated":
        return [] if terms else ["No licence was given; name one with --license."]
    remark = f" For the hub to show the licence, put `license: {given}` in its metadata." if given else ""
    return [f"The card is {card} own {CARD}, kept as it is.{remark}"]
