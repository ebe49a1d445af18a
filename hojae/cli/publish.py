"""`hojae publish`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hojae
from hojae.data.command import AsJson, show


def publish(
    folder: Annotated[Path, Argument(help="An encoder, classifier, embedder, tokenizer or corpus.")],
    repo: Annotated[str, Argument(help="The repository, as OWNER/NAME.")],
    public: Annotated[bool, Option("--public", help="Let everyone see it.  [default: private]")] = False,
    license: Annotated[str | None, Option(help="The hub's name for its licence, such as apache-2.0.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Test and list the files, and contact nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Put a model or a corpus on the Hugging Face hub, in one commit.

    \b
    Example: hojae publish classifier team/coin-sentiment --license apache-2.0
    """
    show(hojae.publish(folder, repo, public=public, license=license, dry_run=dry_run), as_json)
