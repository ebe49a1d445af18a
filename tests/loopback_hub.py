"""As much of the Hugging Face hub's HTTP API as its client uses, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from huggingface_hub import RepoCard

TOKEN, READ_TOKEN = "hf_madeUpForWriting", "hf_madeUpForReading"
ROLES = {f"Bearer {TOKEN}": "write", f"Bearer {READ_TOKEN}": "read"}
LARGE = (".safetensors", ".parquet", ".model")  # these go by LFS
WRITES = ("create", "delete", "preupload", "batch", "commit", "settings")
REPOSITORY = r"(?:/api)?/(?:(?P<kind>models|datasets)/)?(?P<name>[^/]+/[^/]+?)"
ROUTES = (
    r"/api/(?P<action>whoami-v2|validate-yaml)",
    r"/api/repos/(?P<action>create|delete)",
    r"/(?P<action>store)/(?P<inside>\w+)",
    REPOSITORY + r"\.git/info/lfs/objects/(?P<action>batch)",
    REPOSITORY + r"(?:/(?P<action>[^/]+)(?:/[^/]+/?(?P<inside>.*))?)?",
)


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories = {}  # "models/team/name" or "datasets/team/name", to its files' contents by name
        self.private = set()
        self.commits = []  # for each, the names that it changed
        self.blobs = {}  # LFS objects by SHA-256
        self.asked = []
        self.refused = set()  # actions that fail
        self.unanswered = set()  # actions that are carried out, and then the line drops
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_TOKEN": TOKEN,
        }


def sha(content):
    """Git's id of a file."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def entries(files):
    folders = {name.rpartition("/")[0] for name in files} - {""}
    listed = [
        {"type": "file", "path": name, "size": len(data), "oid": sha(data)}
        | ({"lfs": {"oid": sha256(data), "size": len(data), "pointerSize": 130}} if name.endswith(LARGE) else {})
        for name, data in files.items()
    ]
    return listed + [{"type": "directory", "path": folder, "oid": sha(b"")} for folder in sorted(folders)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append(path := unquote(address.path))
        self.query, self.body = parse_qs(address.query), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = next((found.groupdict() for pattern in ROUTES if (found := re.fullmatch(pattern, path))), {"name": ""})
        self.action = route.get("action") or "revision"
        if self.action in ("create", "delete"):
            route = {"kind": f"{self.json.get('type', 'model')}s", "name": "{organization}/{name}".format(**self.json)}
        self.name, self.role = route.get("name"), ROLES.get(self.headers.get("Authorization"))
        self.key = f"{route.get('kind') or 'models'}/{self.name}"
        self.files = self.server.repositories.get(self.key)
        hidden = self.files is None or (self.key in self.server.private and not self.role)
        if hidden and self.name is not None and self.action != "create":
            self.reply(b"", 404 if self.role else 401, {"X-Error-Code": "RepoNotFound"})
        elif self.action in self.server.refused or (self.action in WRITES and self.role != "write"):
            self.reply(b"", 403, {"X-Error-Message": "Refused"})
        else:
            getattr(self, self.action.replace("-", "_"))(route.get("inside") or "")

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def address(self):
        return f"{self.server.url}/{self.key.removeprefix('models/')}"

    @property
    def head(self):
        return sha(json.dumps(entries(self.files or {})).encode())

    def revision(self, _):
        siblings = [{"rfilename": name} for name in self.files]
        self.reply(
            {"id": self.name, "sha": self.head, "private": self.key in self.server.private, "siblings": siblings}
        )

    def tree(self, folder):
        below = [entry for entry in entries(self.files) if entry["path"].startswith(f"{folder}/".lstrip("/"))]
        deep = self.query.get("recursive", [""])[0].lower() == "true"
        listed = [entry for entry in below if deep or entry["path"].rpartition("/")[0] == folder]
        self.reply(listed) if listed or not folder else self.reply(b"", 404, {"X-Error-Code": "EntryNotFound"})

    def paths_info(self, _):
        self.reply([entry for entry in entries(self.files) if entry["path"] in parse_qs(self.body.decode())["paths"]])

    def resolve(self, name):
        if name not in self.files:
            self.reply(b"", 404, {"X-Error-Code": "EntryNotFound"})
        elif span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            self.reply(self.files[name][int(span[1]) : int(span[2]) + 1], 206)
        else:
            self.reply(self.files[name])

    def whoami_v2(self, _):
        account = {"name": "me", "orgs": [{"name": "team"}], "auth": {"accessToken": {"role": self.role}}}
        self.reply(account) if self.role else self.reply(b"", 401)

    def validate_yaml(self, _):
        metadata = RepoCard(self.json["content"]).data
        known = metadata.get("license") in (None, "apache-2.0", "cc-by-4.0", "mit")
        self.reply({}) if known else self.reply({"errors": [{"message": '"license" is not a known one'}]}, 400)

    def create(self, _):
        if self.files is None:
            self.server.repositories[self.key] = {".gitattributes": b"*.safetensors filter=lfs\n"}
            self.settings(_)
        else:
            self.reply({"url": self.address}, 409)

    def settings(self, _):
        private = self.json.get("private", self.json.get("visibility") == "private")
        (self.server.private.add if private else self.server.private.discard)(self.key)
        self.reply({"url": self.address})

    def delete(self, _):
        del self.server.repositories[self.key]
        self.reply({})

    def preupload(self, _):
        oids = {entry["path"]: entry.get("lfs", entry)["oid"] for entry in entries(self.files)}
        modes = {file["path"]: "lfs" if file["path"].endswith(LARGE) else "regular" for file in self.json["files"]}
        files = [
            {"path": p, "uploadMode": mode, "shouldIgnore": False, "oid": oids.get(p)} for p, mode in modes.items()
        ]
        self.reply({"files": files})

    def batch(self, _):
        objects = self.json["objects"]
        for blob in objects:
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/store/{blob['oid']}"}}
        self.reply({"transfer": "basic", "objects": objects})

    def store(self, oid):
        assert sha256(self.body) == oid
        self.server.blobs[oid] = self.body
        self.reply(b"")

    def commit(self, _):
        header, *changes = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", self.head) != self.head:
            self.reply(b"", 412, {"X-Error-Message": "A commit has happened since"})
            return
        for change in changes:
            match change:
                case {"key": "file", "value": {"path": path, "content": content}}:
                    self.files[path] = base64.b64decode(content)
                case {"key": "lfsFile", "value": {"path": path, "oid": oid}}:
                    self.files[path] = self.server.blobs[oid]
                case {"key": "deletedFile", "value": {"path": path}}:
                    del self.files[path]
        self.server.commits.append({change["value"]["path"] for change in changes})
        self.reply({"commitOid": self.head, "commitUrl": f"{self.address}/commit/{self.head}"})

    def log_message(self, *_):
        pass

    def reply(self, content, status=200, headers=None):
        if self.action in self.server.unanswered:
            return
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Length": len(body), "X-Repo-Commit": self.head, "ETag": sha(body)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
