"""What must not leave this computer inside a file: its paths, and tokens."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from hojae.data.errors import InputError

_ROOT = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
_FOLDERS_IN_TEXT = re.compile(rf"""(?<![^\s"'`(\[=]){_ROOT}(?:[^\s/\\"'`|]+[/\\])+""")
_TOKEN = re.compile(r"\bhf_[A-Za-z0-9]{30,}")
_TOKEN_KEYS = ("token", "use_auth_token", "hub_token")
_PIECE_KEYS = ("added_tokens_decoder", "additional_special_tokens", "extra_special_tokens")  # a piece may start with /


def scrubbed(value: Any) -> Any:
    """Settings without their tokens, and with each absolute path cut to its last part."""
    if isinstance(value, Mapping):
        kept = {name: inner for name, inner in value.items() if name not in _TOKEN_KEYS}
        return {scrubbed(name): inner if name in _PIECE_KEYS else scrubbed(inner) for name, inner in kept.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(inner) for inner in value]
    if isinstance(value, str | os.PathLike) and re.match(_ROOT, text := str(value)):
        return PureWindowsPath(text).name or text  # it splits at either kind of slash
    return value


def without_folders(text: str) -> str:
    return _FOLDERS_IN_TEXT.sub("", text)


def check_discreet(text: str, folder: Path, name: str) -> None:
    """Refuse a file of `folder` whose text holds a token, or a path to that folder or into the user's home."""
    from huggingface_hub import get_token

    if _TOKEN.search(text) or ((token := get_token()) and token in text):
        raise InputError(f"{folder / name} holds a hub token; take it out")
    for place in (f"{folder.resolve()}", f"{Path.home()}{os.sep}"):
        if len(Path(place).parts) > 1 and re.search(rf"(?<![\w.]){re.escape(place)}", text):
            raise InputError(f"{folder / name} holds the local path {place}; take it out")
