"""A repository on the hub: what it holds, whether hojae may change that, and the one commit that does."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, get_token
from huggingface_hub.errors import RepositoryNotFoundError

from hojae.data.errors import InputError
from hojae.data.storage import MANIFEST
from hojae.data.terminal import say
from hojae.hub.cards import CARD
from hojae.hub.contents import ALLOWED, PAPERS, matches

_LOGIN = "run `hf auth login`, or set HF_TOKEN, with a token that may write"
_MODEL_OR_DATA = (
    *(".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".h5", ".keras", ".msgpack", ".onnx", ".gguf", ".pkl", ".joblib"),
    *(".parquet", ".arrow", ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".npy", ".npz", ".gz", ".zst", ".zip", ".tar"),
)


@contextmanager
def _asking(failure: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the client, its HTTP library and its uploader each have their own
        reason = " ".join(
            str(error.__cause__ if isinstance(error, RuntimeError) and error.__cause__ else error).split()
        )
        raise InputError(f"{failure} ({reason[:300]}); {remedy}") from None


class Repository:
    """One that hojae may publish to, as it stands now. It need not exist yet."""

    def __init__(self, name: str, kind: str, public: bool) -> None:
        self.name, self.public, self._api = name, public, HfApi()
        self._address: dict[str, Any] = {"repo_id": name, "repo_type": "dataset" if kind == "corpus" else "model"}
        self.url = f"{self._api.endpoint}/{'datasets/' if kind == 'corpus' else ''}{name}"
        self.license: str | None = None  # of the last publish
        self.own_card: bytes | None = None  # one that hojae did not generate
        self._ours: set[str] = set()  # files that are still as the last publish left them
        if not get_token():
            raise InputError(f"publishing needs a hub token; {_LOGIN}")
        with _asking("the hub did not accept the token", f"check the connection, and {_LOGIN}"):
            account = self._api.whoami()
        with _asking(f"the hub did not show {name}", "check the connection and try again"):
            self._info = self._look()
            self._check_rights(account)
            if self._info and self._info.sha:
                self._survey()

    def commit(self, staged: Path, message: str) -> tuple[str, bool]:
        """Make the repository hold the staged files. Returns its head, and whether that is a new commit."""
        paths = {path.relative_to(staged).as_posix(): path for path in sorted(staged.rglob("*")) if path.is_file()}
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, path) for name, path in paths.items()),
            *(CommitOperationDelete(name) for name in sorted(self._ours - paths.keys())),
        ]
        with _asking(f"publishing to {self.name} did not finish", "running it again is safe"):
            with self._existing() as info:
                # The client leaves out unchanged files, and makes no commit if none remain.
                head = self._api.create_commit(
                    **self._address, operations=operations, commit_message=message, parent_commit=info.sha
                ).oid
            if self.public and info.private:  # last, so that nobody sees it unfinished
                say(f"Making {self.name} public, with its history")
                self._api.update_repo_settings(**self._address, private=False)
        return head, head != info.sha

    def _look(self) -> Any:
        with suppress(RepositoryNotFoundError):
            return self._api.repo_info(**self._address)
        return None

    def _check_rights(self, account: dict[str, Any]) -> None:
        role = account.get("auth", {}).get("accessToken", {}).get("role")
        if role == "read":
            raise InputError(f"the hub token may only read; {_LOGIN}")
        owners = [owner["name"] for owner in (account, *account.get("orgs", ()))]
        # A fine-grained token can reach what its account does not list, so there the hub decides.
        if role != "fineGrained" and self.name.partition("/")[0].lower() not in map(str.lower, owners):
            raise InputError(f"the hub token cannot write to {self.name}; its owner must be {' or '.join(owners)}")
        if self._info and not self._info.private and not self.public:
            raise InputError(f"{self.name} is public; name another repository, or use `hojae publish --public`")

    def _survey(self) -> None:
        tree = self._api.list_repo_tree(**self._address, revision=self._info.sha, recursive=True)
        files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
        hashes = {}
        with suppress(KeyError, TypeError, ValueError):  # no manifest, or none that a publish wrote
            manifest = json.loads(self._read(files[MANIFEST]))
            self.license, hashes = manifest["published"]["license"], manifest["files"]
            self._ours = {MANIFEST}
        self._ours |= {name for name in hashes if name in files and self._has_hash(files[name], hashes[name])}
        if CARD in files.keys() - self._ours:
            self.own_card = self._read(files[CARD])

        for name in sorted(files.keys() - self._ours - {*PAPERS, ".gitattributes"}):
            in_the_way = name in hashes or ("/" not in name and matches(name, chain(*ALLOWED.values())))
            if in_the_way or (not self._ours and name.endswith(_MODEL_OR_DATA)):
                raise InputError(f"{self.name} holds {name}, which hojae did not publish; name another repository")
            if self.public and self._info.private:
                raise InputError(f"--public would expose {name} in {self.name} too; make it public on the hub instead")

    def _has_hash(self, file: RepoFile, sha256: str) -> bool:
        return sha256 == (file.lfs.sha256 if file.lfs else hashlib.sha256(self._read(file)).hexdigest())

    def _read(self, file: RepoFile) -> bytes:
        with TemporaryDirectory() as cache:
            path = self._api.hf_hub_download(
                **self._address, filename=file.path, revision=self._info.sha, cache_dir=cache
            )
            return Path(path).read_bytes()

    @contextmanager
    def _existing(self) -> Iterator[Any]:
        """Create the repository if need be. One made here goes again if a failure leaves it empty."""
        if self._info:
            yield self._info
            return
        self._api.create_repo(**self._address, private=True)
        created = self._look()
        try:
            yield created
        except BaseException:
            with suppress(Exception):  # the first error is the one to tell
                if self._look().sha == created.sha:  # a commit can land though its answer is lost
                    self._api.delete_repo(**self._address)
            raise
