"""A report's folder: bagmc replaces and removes what it wrote, and nothing else."""

import json
import os
import time

import pytest

from bagmc.errors import InputError
from bagmc.pipeline.publishing import MANIFEST, Manifest, publish


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_it_replaces_and_removes_its_own_files_only(tmp_path):
    publish({"kept.csv": "1", "gone.svg": "1", "edited.svg": "1"}, tmp_path, "first")
    (tmp_path / "edited.svg").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    publish({"kept.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == {"kept.csv": "2", "edited.svg": "mine", "notes.txt": "mine"}
    assert Manifest.read(tmp_path).is_current("second")


@pytest.mark.parametrize("name", ["old.csv", "new.csv"])
def test_a_file_that_the_user_wrote_or_edited_stops_it_before_any_change(tmp_path, name):
    publish({"first.csv": "1", "old.csv": "1"}, tmp_path, "first")
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} would be overwritten.*Move that away"):
        publish({"first.csv": "2", "old.csv": "2", "new.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == before


def test_a_link_that_leads_nowhere_is_the_users_too(tmp_path):
    (tmp_path / "a.csv").symlink_to("elsewhere")
    with pytest.raises(InputError, match="would be overwritten"):
        publish({"a.csv": "1"}, tmp_path, "first")


def test_a_damaged_file_is_not_current(tmp_path):
    publish({"a.csv": "1"}, tmp_path, "first")
    (tmp_path / "a.csv").write_text("")
    assert not Manifest.read(tmp_path).is_current("first")
    publish({"a.csv": "1"}, tmp_path, "first")
    assert contents(tmp_path) == {"a.csv": "1"}


def test_what_a_failure_leaves_is_out_of_date_and_still_ours(tmp_path):
    publish({"a.csv": "1", "c.csv": "1"}, tmp_path, "first")
    (tmp_path / "figures").touch()
    with pytest.raises(FileExistsError):
        publish({"a.csv": "2", "b.csv": "2", "figures/d.svg": "2"}, tmp_path, "second")
    (tmp_path / "figures").unlink()
    assert contents(tmp_path) == {"a.csv": "2", "b.csv": "2", "c.csv": "1"}
    assert not Manifest.read(tmp_path).is_current("first")
    publish({"a.csv": "3"}, tmp_path, "third")
    assert contents(tmp_path) == {"a.csv": "3"}


def test_a_folder_that_the_first_release_wrote_is_taken_over_but_for_later_edits(tmp_path):
    publish({"a.csv": "1", "b.csv": "1", "edited.csv": "1"}, tmp_path, "first")
    (tmp_path / MANIFEST).write_text(json.dumps(["a.csv", "b.csv", "edited.csv"]))
    (tmp_path / "edited.csv").write_text("mine")
    os.utime(tmp_path / "edited.csv", (time.time() + 60,) * 2)
    publish({"a.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == {"a.csv": "2", "edited.csv": "mine"}
