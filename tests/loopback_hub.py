"""As much of the Hugging Face hub's HTTP API as its client uses, on loopback."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories = {}  # "models/team/name" or "datasets/team/name", to its files' contents by name
        self.asked = []
        self.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_OFFLINE": "0",
        }


def sha(content):
    return hashlib.sha1(content).hexdigest()


def entries(files):
    folders = {name.rpartition("/")[0] for name in files} - {""}
    listed = [{"type": "file", "path": name, "size": len(data), "oid": sha(data)} for name, data in files.items()]
    return listed + [{"type": "directory", "path": folder, "oid": sha(b"")} for folder in folders]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append(path := unquote(address.path))
        self.query, self.body = parse_qs(address.query), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        found = re.fullmatch(r"(?:/api)?/(?:(models|datasets)/)?([^/]+/[^/]+)(?:/([^/]+)/[^/]+/?(.*))?", path)
        kind, self.name, action, inside = found.groups() if found else ("", "", "", "")
        self.files = self.server.repositories.get(f"{kind or 'models'}/{self.name}")
        if self.files is None:
            self.reply(b"", 404, {"X-Error-Code": "RepoNotFound"})
        else:
            getattr(self, (action or "revision").replace("-", "_"))(inside)

    do_HEAD = do_POST = do_GET  # noqa: N815

    @property
    def head(self):
        return sha(json.dumps(entries(self.files or {})).encode())

    def revision(self, _):
        self.reply({"id": self.name, "sha": self.head, "siblings": [{"rfilename": name} for name in self.files]})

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

    def reply(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Length": len(body), "X-Repo-Commit": self.head, "ETag": sha(body)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
