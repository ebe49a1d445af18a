import json

import pytest

from hojae import InputError
from hojae.data.storage import add_files, new_folder, read_manifest, write_manifest


def make(folder, text, kind="run", during=lambda: None):
    with new_folder(folder, kind) as scratch:
        (scratch / "result").write_text(text)
        during()
        write_manifest(scratch, kind)


def test_an_earlier_result_is_replaced_only_on_success(tmp_path):
    make(tmp_path / "out", "first")
    make(tmp_path / "out", "second")
    with pytest.raises(ZeroDivisionError):
        make(tmp_path / "out", "third", during=lambda: 1 / 0)
    assert (tmp_path / "out/result").read_text() == "second"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["notes.txt", "result"])
def test_a_users_addition_or_edit_is_never_lost(tmp_path, name):
    make(tmp_path / "out", "first")
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match="added or changed outside hojae"):
        make(tmp_path / "out", "second")
    with pytest.raises(InputError, match="added or changed outside hojae"):
        add_files(tmp_path / "out", "run", {name: b"ours"})
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_a_file_added_during_the_work_costs_neither_side(tmp_path):
    make(tmp_path / "out", "first")
    with pytest.raises(InputError, match="The new run is in"):
        make(tmp_path / "out", "second", during=(tmp_path / "out/notes").touch)
    assert sorted(path.read_text() for path in tmp_path.glob("*/result")) == ["first", "second"]


def test_a_foreign_folder_another_kind_and_a_later_format_are_refused(tmp_path):
    make(tmp_path / "out", "first")
    with pytest.raises(InputError, match="did not write"):
        make(tmp_path, "x")
    with pytest.raises(InputError, match="holds a run, not a corpus"):
        make(tmp_path / "out", "x", kind="corpus")
    (tmp_path / "out/hojae.json").write_text(json.dumps({"kind": "run", "format": 2}))
    with pytest.raises(InputError, match="later hojae"):
        read_manifest(tmp_path / "out", "run")
