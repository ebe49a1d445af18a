"""The real hub client against a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hojae import InputError
from hojae.hub.download import model_folder

COMMIT = "a" * 40
FILES = {
    "config.json": b"{}",
    "model.safetensors": b"weights",
    "tokenizer.json": b"[]",
    "pytorch_model.bin": b"pickle",
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(path := self.path.split("?")[0])
        if "/team/model" not in path:
            body, status = b"", 404
        elif "/resolve/" in path:
            body, status = FILES[path.split("/")[-1]], 200
        elif "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": etag(data)} for name, data in FILES.items()
            ]
            body, status = json.dumps(tree).encode(), 200
        else:
            info = {"id": "team/model", "sha": COMMIT, "siblings": [{"rfilename": name} for name in FILES]}
            body, status = json.dumps(info).encode(), 200
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, "ETag": etag(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()


def etag(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        server.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_model_is_fetched_once_without_its_pickle_and_a_broken_fetch_is_finished(python, hub, tmp_path):
    def fetch():
        hub.asked.clear()
        python("-c", "from hojae.hub.download import model_folder; model_folder('team/model')", **hub.environment)
        return sorted(path.name for path in tmp_path.glob("*/snapshots/*/*"))

    assert fetch() == fetch() == ["config.json", "model.safetensors", "tokenizer.json"]
    assert hub.asked == []
    next(tmp_path.glob("*/snapshots/*/model.safetensors")).unlink()
    assert "model.safetensors" in fetch()


def test_an_unknown_id_is_one_line(python, hub):
    done = python("-m", "hojae", "score", "x", "--model", "team/other", status=2, **hub.environment)
    assert done.stderr.startswith("error: team/other is no folder here")
    assert done.stderr.count("\n") == 1


def test_a_folder_of_pickles_and_a_wrong_path_are_refused(tmp_path):
    for name in ("config.json", "tokenizer.json", "pytorch_model.bin"):
        (tmp_path / name).write_bytes(FILES[name])
    with pytest.raises(InputError, match="never unpickles"):
        model_folder(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        model_folder("./nowhere")
