import errno
import json
import os

import numpy as np
import pytest

from firth import FirthError
from firth.folder import MANIFEST, open_folder, save_folder


def save(path, value, overwrite=False, kind="model"):
    array = np.full((3, 8), value, np.float32)[:, :5]
    save_folder(
        path, kind, {"value": value}, {"a": array, "b": array, "c": b"[]"}, overwrite=overwrite
    )


def value_in(path):
    with open_folder(path, "model") as saved:
        assert np.array_equal(saved.array("b"), np.full((3, 5), saved.manifest["value"]))
        return saved.manifest["value"]


def test_overwriting_replaces_our_files_and_no_others(tmp_path):
    save(tmp_path, 1)
    (tmp_path / "notes.npy").write_text("mine")
    with pytest.raises(FirthError, match="exists.*--overwrite"):
        save(tmp_path, 2)
    save(tmp_path, 3, overwrite=True)
    assert value_in(tmp_path) == 3
    assert (tmp_path / "notes.npy").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 4


def test_nothing_but_the_same_kind_of_folder_is_overwritten(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    save(tmp_path / "counts", 1, kind="matrix")
    for path in (
        tmp_path,
        tmp_path / "thesis.txt",
        tmp_path / "counts",
        tmp_path / "thesis.txt" / "x",
    ):
        with pytest.raises(FirthError, match="not a|Not a directory"):
            save(path, 1, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "years of work"


@pytest.mark.parametrize("failing_sync", range(3))
@pytest.mark.parametrize(
    ("failure", "seen"),
    [
        (OSError(errno.ENOSPC, "No space left"), FirthError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_save_leaves_things_as_they_were(
    tmp_path, monkeypatch, failing_sync, failure, seen
):
    save(tmp_path / "old", 1)
    before = sorted(tmp_path.rglob("*"))
    for name in "old", "new":
        turns = iter(range(9))

        def sync(_, turns=turns):
            if next(turns) == failing_sync:
                raise failure

        monkeypatch.setattr(os, "fsync", sync)
        with pytest.raises(seen):
            save(tmp_path / name, 2, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before
    assert value_in(tmp_path / "old") == 1


@pytest.mark.parametrize("damage", ["cut", "missing", "manifest", "outside", "pickle"])
def test_damage_is_reported_as_damage(tmp_path, damage):
    save(tmp_path, 1)
    array, manifest = next(tmp_path.glob("a.*")), json.loads((tmp_path / MANIFEST).read_text())
    if damage == "cut":
        array.write_bytes(array.read_bytes()[:-1])
    elif damage == "missing":
        array.unlink()
    elif damage == "pickle":
        np.save(array, np.array([print], object))
        manifest["files"]["b"]["bytes"] = array.stat().st_size
    elif damage == "outside":
        manifest["files"]["b"]["file"] = f"../{tmp_path.name}/{array.name}"
    (tmp_path / MANIFEST).write_text("{" if damage == "manifest" else json.dumps(manifest))
    with pytest.raises(FirthError, match="is damaged"):
        value_in(tmp_path)


def test_a_newer_format_is_named(tmp_path):
    (tmp_path / MANIFEST).write_text('{"format_version": 99}')
    with pytest.raises(FirthError, match="newer firth"):
        value_in(tmp_path)
