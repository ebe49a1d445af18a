"""The real hub client against a hub on loopback."""

import pytest

from hojae import InputError
from hojae.hub.download import model_folder

FILES = {
    "config.json": b"{}",
    "model.safetensors": b"weights",
    "tokenizer.json": b"[]",
    "pytorch_model.bin": b"pickle",
}


def test_a_model_is_fetched_once_without_its_pickle_and_a_broken_fetch_is_finished(python, hub, tmp_path):
    hub.repositories["models/team/model"] = FILES

    def fetch():
        hub.asked.clear()
        python("-c", "from hojae.hub.download import model_folder; model_folder('team/model')", **hub.environment)
        return sorted(path.name for path in tmp_path.glob("hf/hub/*/snapshots/*/*"))

    assert fetch() == fetch() == ["config.json", "model.safetensors", "tokenizer.json"]
    assert hub.asked == []
    next(tmp_path.glob("hf/hub/*/snapshots/*/model.safetensors")).unlink()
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
